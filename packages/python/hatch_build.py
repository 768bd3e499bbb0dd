"""Puts the binary into the wheel. `packages/build` says where that is, and for which platform."""

import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class WithBinary(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if "DONEGATE_WHEEL_BINARY" not in os.environ:
            raise RuntimeError("this wheel holds the donegate binary, so build it with packages/build")
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{os.environ['DONEGATE_WHEEL_PLATFORM']}"
        # As a script, it lands on PATH itself, with no Python in front of it.
        build_data["shared_scripts"] = {os.environ["DONEGATE_WHEEL_BINARY"]: "donegate"}
        licences = Path(self.root, "../..").glob("LICENSE-*")
        build_data["extra_metadata"] = {str(file.resolve()): file.name for file in licences}
