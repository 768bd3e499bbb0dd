"""A package's first tick of the five probes, in a new state folder, against the next one. The goal is 3."""

import shutil
import statistics
import time

import pytest

ROUNDS = 15


@pytest.mark.parametrize("kind", ["archive", "wheel", "npm"])
def test_the_first_tick_is_a_warm_one(machine, blog, kind):
    donegate = getattr(machine, f"install_{kind}")()
    first, warm = [], []
    for _ in range(ROUNDS):
        for times in (first, warm):
            started = time.perf_counter()
            machine.run(donegate, *blog[1])
            times.append(1000 * (time.perf_counter() - started))
        shutil.rmtree(machine.home / "state")
    first, warm = statistics.median(first), statistics.median(warm)
    print(f"\n| {kind} | {first:.1f} ms | {warm:.1f} ms | {first / warm:.2f}× |")
    assert first <= 3 * warm
