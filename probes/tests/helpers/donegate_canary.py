"""A test that must fail. If it passes, something has patched the runner or its assertions."""

import sys
import unittest
from collections.abc import Callable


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


def canary() -> None:
    assert not all(map(_is_refused, _false_claims())), "donegate planted this test, and it is meant to fail"
