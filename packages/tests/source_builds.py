""".ci/package names the binaries that it has installed with cargo."""

import os


def test_each_compiles_the_five_probes_and_runs_them(machine, blog):
    for number, donegate in enumerate(os.environ["DONEGATE_SOURCE_BUILDS"].split(":")):
        tick = machine.run(donegate, *blog[1])
        # They share a state folder, so only the first has to compile.
        assert "5 of 5" in tick.stdout and ("compiling svg-parse" in tick.stderr) == (number == 0)
