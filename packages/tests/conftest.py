"""Tests of what packages/build has put in target/dist. CONTRIBUTING.md says how to run them."""

import json
import os
import shutil
import sys
from datetime import datetime
from pathlib import Path

import pytest
from support import CHECKOUT, Machine, environment, published_blog, run

REPORT = """name = "report"

[check.report]
probe = "file-parse"
path = "report.json"
expect = { "$.total" = { min = 1 } }
"""


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def blog(machine):
    with published_blog(machine) as published:
        yield published


@pytest.fixture(scope="session")
def node_modules(tmp_path_factory):
    """A folder in which Node finds the installed package, and the frameworks from the one above."""
    machine = Machine(tmp_path_factory.mktemp("node"))
    machine.install_npm()
    (machine.home / "node_modules").symlink_to(CHECKOUT / "packages/node/node_modules")
    (machine.home / "app/package.json").write_text('{"type": "module"}')
    return machine.home / "app"


class Project:
    """The current folder, with a contract that is done once report.json has a total."""

    def __init__(self, folder):
        self.folder = folder
        self.write("done.toml", REPORT)

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def donegate(self, *arguments, **options):
        return run("donegate", *arguments, **options).stdout

    def log(self):
        """The verdicts and events, the oldest first."""
        lists = [json.loads(self.donegate("log", "--format", "json", *flags)) for flags in ([], ["--events"])]
        entries = sorted(lists[0] + lists[1], key=lambda entry: datetime.fromisoformat(entry["time"]))
        return [entry.get("verdict") or entry["event"] for entry in entries]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The wheel must be installed beside pytest."""
    scripts = Path(sys.executable).parent
    assert shutil.which("donegate", path=scripts), f"install the wheel in {sys.prefix}"
    path = f"{scripts}:{os.environ['PATH']}"
    for name in list(os.environ):
        if name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    for name, value in environment(tmp_path, path).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "prój ect").mkdir()
    monkeypatch.chdir(tmp_path / "prój ect")
    return Project(tmp_path / "prój ect")
