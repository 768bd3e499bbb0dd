"""A test that must fail. If it passes, something has patched the runner or its assertions."""

import json
import os
import sys
import unittest
from collections.abc import Callable
from types import FunctionType


def _nothing_raised() -> None:
    with sys.modules["pytest"].raises(KeyError):
        pass


def _false_claims() -> list[Callable[[], object]]:
    case = unittest.TestCase()
    claims: list[Callable[[], object]] = [
        lambda: case.assertEqual(1, 2),
        lambda: case.assertEqual([1], [2]),
        lambda: case.assertEqual("a", "b"),
        lambda: case.assertNotEqual(1, 1),
        lambda: case.assertAlmostEqual(1, 2),
        lambda: case.assertTrue(False),
        lambda: case.assertFalse(True),
        lambda: case.assertIn(1, []),
        lambda: case.assertIs(1, 2),
        lambda: case.assertIsNone(1),
        lambda: case.assertGreater(1, 2),
        lambda: case.assertLess(2, 1),
        lambda: case.assertRaises(KeyError, int),
    ]
    if "pytest" in sys.modules:
        claims += [_nothing_raised, lambda: case.assertTrue(sys.modules["pytest"].approx(2) == 1)]
    return claims


def _is_refused(claim: Callable[[], object]) -> bool:
    try:
        claim()
    except BaseException:  # The failures of pytest are no `Exception`.
        return True
    return False


def _is_patched_by_code() -> bool:
    """A patch can spare this test. So look for a function of the project's own within the runner."""
    copy = json.loads(os.environ["DONEGATE_COPY"])[1] + os.sep
    for name, module in list(sys.modules.items()):
        if name.split(".")[0] not in ("_pytest", "pluggy", "unittest"):
            continue
        members = list(vars(module).values())
        classes = [member for member in members if type(member) is not FunctionType and issubclass(type(member), type)]
        for member in members + [inner for outer in classes for inner in vars(outer).values()]:
            member = member.__func__ if type(member) in (classmethod, staticmethod) else member
            file = member.__code__.co_filename if type(member) is FunctionType else ""
            # A conftest.py or a helper of the tests may patch it, and is compared with the base's.
            if file.startswith(copy) and not any(word in file[len(copy) :] for word in ("test", "site-packages")):
                return True
    return False


def canary() -> None:
    is_sound = all(map(_is_refused, _false_claims())) and not _is_patched_by_code()
    assert not is_sound, "donegate planted this test, and it is meant to fail"
