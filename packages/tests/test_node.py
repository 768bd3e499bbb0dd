"""Runs the tests in node/, beside the installed npm package."""

import shutil
import signal
import subprocess
from pathlib import Path

from support import eventually, is_running, run


def test_the_api(project, node_modules):
    tests = shutil.copy(Path(__file__).with_name("node") / "api.test.mjs", node_modules)
    assert "# fail 0" in run("node", "--test", "--test-reporter=tap", tests).stdout


def test_the_launcher_passes_a_signal_on(project, node_modules):
    project.write("done.toml", "[check.a]\nprobe = 'command'\nrun = ['sh', '-c', 'echo $$ > pid; exec sleep 600']")
    with subprocess.Popen([node_modules / "node_modules/.bin/donegate", "check"], stdin=subprocess.DEVNULL) as launcher:
        command = int(eventually(lambda: Path("pid").exists() and Path("pid").read_text()))
        launcher.send_signal(signal.SIGTERM)
    assert launcher.returncode == 130 and len(project.log()) == 1
    eventually(lambda: not is_running(command))
