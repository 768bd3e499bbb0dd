"""Has unittest's runner report on each test, in the shape of jest's JSON, and run a test that must fail."""

import json
import os
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import donegate_canary

_run = unittest.TextTestRunner.run


class Canary(unittest.TestCase):
    def id(self) -> str:
        return os.environ["DONEGATE_CANARY"]

    def runTest(self) -> None:
        donegate_canary.canary()


def _cases(result: unittest.TestResult, started: list[str]) -> Iterator[dict[str, Any]]:
    outcomes = dict.fromkeys(started, ("passed", ""))
    for status, entries in [
        ("skipped", result.skipped + result.expectedFailures),
        ("failed", result.failures + result.errors + [(test, "it passed") for test in result.unexpectedSuccesses]),
    ]:
        for test, why in entries:
            # A subtest speaks for its test.
            outcomes[getattr(test, "test_case", test).id()] = (status, why)
    for name, (status, why) in outcomes.items():
        *classes, title = name.split(".")
        lines = why.strip().splitlines()
        yield {"ancestorTitles": classes, "title": title, "status": status, "failureMessages": lines[-1:]}


def run(self: unittest.TextTestRunner, test: unittest.TestSuite | unittest.TestCase) -> Any:
    # Only the outermost run is the suite's.
    report = os.environ.pop("DONEGATE_REPORT", None)
    if not report:
        return _run(self, test)
    started: list[str] = []
    make_result = self._makeResult

    def recording_result() -> Any:
        result: Any = make_result()
        start = result.startTest

        def start_test(case: unittest.TestCase) -> None:
            started.append(case.id())
            start(case)

        result.startTest = start_test
        return result

    self._makeResult = recording_result  # type: ignore[method-assign]
    self.failfast = False
    canaries = [Canary()] if os.environ["DONEGATE_CANARY"] else []
    result = _run(self, unittest.TestSuite([test, *canaries]))
    Path(report).write_text(json.dumps({"testResults": [{"assertionResults": list(_cases(result, started))}]}))
    # The exit code speaks of the project's own tests.
    result.failures = [entry for entry in result.failures if entry[0] not in canaries]
    return result


unittest.TextTestRunner.run = run  # type: ignore[method-assign]
