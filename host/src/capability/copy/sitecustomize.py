"""Python runs this as it starts in a copy. It leads editable installs to the copy's code."""

import importlib.machinery
import importlib.util
import json
import os
import sys

# Annotations are quoted or plain, so that any Python 3 can read this.
ORIGINALS, COPY = json.loads(os.environ.get("DONEGATE_COPY", '[[], ""]'))
HERE = os.path.dirname(__file__)


def moved(path: str) -> str:
    real = os.path.realpath(path)
    if not os.path.isabs(path) or "site-packages" in real or real.startswith(COPY + os.sep):
        return path
    for original in ORIGINALS:
        if (real + os.sep).startswith(original + os.sep) and not real.startswith(sys.base_prefix + os.sep + "lib"):
            return str(COPY + real[len(original) :])
    return path


class Redirected:
    """An editable install's own finder, with its answers moved."""

    def __init__(self, finder: object) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> object:
        return getattr(self.finder, name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        spec = self.finder.find_spec(name, path, target)  # type: ignore[attr-defined]
        if spec is None or not spec.origin or moved(spec.origin) == spec.origin:
            return spec
        origin = moved(spec.origin)
        return importlib.util.spec_from_file_location(name, origin) if os.path.exists(origin) else None


def run(name: str, folders: "list[str]") -> None:
    spec = importlib.machinery.PathFinder.find_spec(name, folders)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


sys.path[:] = [moved(entry) for entry in sys.path]
for index, finder in enumerate(sys.meta_path):
    if "editable" in getattr(finder, "__module__", ""):
        sys.meta_path[index] = Redirected(finder)  # type: ignore[call-overload]
# This file hides the installation's own.
run("sitecustomize", [entry for entry in sys.path if entry != HERE])
run("donegate_preload", [HERE])
