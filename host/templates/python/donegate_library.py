"""The probe's own files, after the build: the standard library, its packages and its project.

A component is a snapshot of Python at build time, and none of those files are there when it runs. So
`keep` takes them into the snapshot, and `serve` answers from that. They are no evidence.
"""

import _io
import builtins
import contextlib
import dataclasses
import errno
import io
import os
import posix
import re
import stat
import sys
import tokenize
import zlib
import zoneinfo
from collections.abc import Callable, Iterator
from typing import IO, Any

_STANDARD_LIBRARY = "/python"
_PROJECT = "/0"
_OWN = re.compile(r"/(python|world|bundled|\d)(/|$)")
_USELESS = re.compile(
    r"/\.|/__pycache__$|\.(pyc|pyi|so|a|wasm)$"
    r"|^/python/(config-.*|curses|ensurepip|idlelib|pydoc_data|tkinter|turtle.*|venv)$"
    r"|^/0/(build|tests|wit|node_modules|done\.(toml|lock))$"
)
_IMPORT = re.compile(rb"^[ \t]*(?:from|import)[ \t]+(\w[\w., \t]*)", re.MULTILINE)

_files: dict[str, bytes] = {}
_folders: dict[str, set[str]] = {}


def keep() -> None:
    """Takes the standard library, the project, and each package that an import may lead to."""
    # The system's zones are not the probe's to read. It has the `tzdata` package.
    zoneinfo.reset_tzpath([])
    for path in _walk(_STANDARD_LIBRARY):
        _take(path)
    wanted = {name.partition(".")[0] for name in sys.modules} | {"tzdata"} | _take_all(_walk(_PROJECT))
    places = [folder for folder in sys.path if folder != _PROJECT and not folder.startswith(_STANDARD_LIBRARY)]
    seen = set(sys.stdlib_module_names)
    while names := wanted - seen:
        seen |= names
        wanted |= _take_all(_files_of(names, places))


def serve() -> None:
    """Has imports, `open` and `os` look among the kept files for a path of the probe's own."""
    sys.dont_write_bytecode = True
    sys.path_importer_cache.clear()
    replacements: list[tuple[tuple[object, ...], str, Callable[..., Any]]] = [
        ((os, posix), "stat", _stat),
        ((os, posix), "lstat", _stat),
        ((os, posix), "listdir", _list),
        ((os, posix), "scandir", _Scan),
        ((builtins, io, _io), "open", _open),
        ((tokenize,), "_builtin_open", _open),
        ((io, _io), "open_code", lambda path: _open(path, "rb")),
    ]
    for modules, name, replacement in replacements:
        for module in modules:
            setattr(module, name, _diverted(getattr(module, name), replacement))


def is_own(path: str) -> bool:
    """Whether it lies where the build had Python's files."""
    return _OWN.match(path) is not None


def _files_of(names: set[str], places: list[str]) -> Iterator[str]:
    for place in places:
        for entry in os.listdir(place):
            # `yaml`, `six.py`, and `six-1.17.0.dist-info` for its version.
            if re.split(r"[-.]", entry)[0] in names:
                yield from _walk(f"{place}/{entry}")


def _take_all(paths: Iterator[str]) -> set[str]:
    """Gives the names that they import."""
    contents = [(path, _take(path)) for path in paths]
    return {name for path, content in contents if path.endswith(".py") for name in _imports(content)}


def _walk(path: str) -> Iterator[str]:
    if _USELESS.search(path) or os.path.exists(f"{path}/pyvenv.cfg"):
        return
    if os.path.isdir(path):
        for name in os.listdir(path):
            yield from _walk(f"{path}/{name}")
    elif os.path.isfile(path):
        yield path


def _imports(source: bytes) -> Iterator[str]:
    for names in _IMPORT.findall(source):
        for name in names.decode().partition(" import")[0].split(","):
            yield re.split(r"\W", name.strip())[0]


def _take(path: str) -> bytes:
    with open(path, "rb") as file:
        content = file.read()
    _files[path] = zlib.compress(content)
    while path:
        path, _, name = path.rpartition("/")
        _folders.setdefault(path, set()).add(name)
    return content


def _diverted(original: Callable[..., Any], replacement: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*args: Any, **kwargs: Any) -> Any:
        path = os.fsdecode(args[0]) if args and isinstance(args[0], str | os.PathLike) else ""
        if is_own(path):
            return replacement(os.path.normpath(path), *args[1:], **kwargs)
        return original(*args, **kwargs)

    return choose


def _absent(path: str) -> OSError:
    return FileNotFoundError(errno.ENOENT, "The probe was built without this file", path)


def _content(path: str) -> bytes:
    if path not in _files:
        raise _absent(path)
    return zlib.decompress(_files[path])


def _stat(path: str, **_: Any) -> os.stat_result:
    mode, size = (stat.S_IFDIR, 0) if path in _folders else (stat.S_IFREG, len(_content(path)))
    return os.stat_result((mode | 0o555, 0, 0, 1, 0, 0, size, 0, 0, 0))


def _list(path: str) -> list[str]:
    if path not in _folders:
        raise _absent(path)
    return sorted(_folders[path])


@dataclasses.dataclass
class _Entry:
    """As `os.DirEntry`."""

    name: str
    path: str

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, **_: bool) -> bool:
        return self.path in _folders

    def is_file(self, **_: bool) -> bool:
        return not self.is_dir()

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, **_: bool) -> os.stat_result:
        return _stat(self.path)


class _Scan(contextlib.ExitStack):
    """As what `os.scandir` gives."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._entries = iter([_Entry(name, f"{folder}/{name}") for name in _list(folder)])

    def __iter__(self) -> "_Scan":
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)


def _open(
    path: str,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
) -> IO[Any]:
    del buffering
    if set(mode) - set("rbt"):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), path)
    file = io.BytesIO(_content(path))
    return file if "b" in mode else io.TextIOWrapper(file, encoding, errors, newline)
