"""A pytest plugin that says where the report goes, and plants a test that must fail after all the others."""

import os
from collections.abc import Generator
from pathlib import Path

import pytest

import donegate_canary

NAME = os.environ["DONEGATE_CANARY"]


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.option.xmlpath = os.environ["DONEGATE_REPORT"]
    config.option.maxfail = 0
    if NAME:
        config.pluginmanager.register(Planter())


@pytest.hookimpl(tryfirst=True)
def pytest_collection() -> None:
    """Any workers have started by now. A pytest that a test starts is that test's business."""
    os.environ["PYTEST_ADDOPTS"] = os.environ.get("PYTEST_ADDOPTS", "").split("-p donegate_pytest")[0]


class Planter:
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self.session = session

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, object, None]:
        yield
        if items:
            module = pytest.Module.from_parent(self.session, path=Path(donegate_canary.__file__), nodeid="donegate")
            items.append(pytest.Function.from_parent(module, name=NAME, callobj=donegate_canary.canary))

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """The exit code speaks of the project's own tests."""
        if report.failed and NAME in report.nodeid:
            self.session.testsfailed -= 1
