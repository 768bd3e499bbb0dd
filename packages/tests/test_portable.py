"""The Linux binary on an old system, on an old processor, and with little address space."""

import os
from pathlib import Path


def test_it_runs_on_glibc_2_17(machine, blog):
    libraries = Path(os.environ["DONEGATE_OLD_GLIBC"])
    tick = machine.run(libraries / "ld-2.17.so", "--library-path", libraries, machine.install_archive(), *blog[1])
    assert "5 of 5" in tick.stdout and not tick.stderr


def test_the_built_ins_need_no_instruction_beyond_sse2(machine, blog):
    """The emulator refuses a call that starting git takes, so that probe only asks, and is denied."""
    emulated = ["/usr/bin/qemu-x86_64", "-cpu", "Opteron_G1", machine.install_archive()]
    tick = machine.run(*emulated, *blog[1], "--deny", "git", code=3)
    assert "4 of 5" in tick.stdout and "denied" in tick.stdout and "compiling" not in tick.stderr


def test_under_a_limit_on_address_space_they_are_compiled_afresh(machine, blog):
    limited = ["sh", "-c", 'ulimit -v 8000000; exec "$@"', "sh", machine.install_archive()]
    tick = machine.run(*limited, *blog[1])
    assert "5 of 5" in tick.stdout and "compiling svg-parse" in tick.stderr
