"""Prints the seconds that Extism takes for a fresh plugin and an empty call, from code that is compiled already."""

import time

from extism.extism import CompiledPlugin, Plugin

ROUNDS = 500
compiled = CompiledPlugin(b'(module (func (export "run") (result i32) (i32.const 0)))', functions=[])
started = time.perf_counter()
for _ in range(ROUNDS):
    Plugin(compiled).call("run", b"")
print((time.perf_counter() - started) / ROUNDS)
