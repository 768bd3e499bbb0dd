"""Run with `python -m unittest tests/test_probe.py`. It needs no build."""

import unittest

from donegate_fake import FakeHost
from probe import Options, check


class Heading(unittest.TestCase):
    def test_a_first_line_without_a_hash_fails(self) -> None:
        with FakeHost(files={"a.md": "Just some text.\n# Title"}):
            [finding] = check(Options(path="a.md"))
        self.assertEqual((finding.passed, finding.observed), (False, "Just some text."))
