"""The fake host, as a probe's author uses it."""

import unittest
import urllib.error
import urllib.request
from pathlib import Path

from donegate_fake import FakeHost

# isort: split
import donegate_probe as probe


class Fake(unittest.TestCase):
    def test_ordinary_code_sees_its_files_and_pages(self):
        pages = {"https://a.example/": (302, "", {"Location": "/b"}), "https://a.example/b": "there"}
        with FakeHost(files={"docs/a.md": "one"}, http=pages):
            self.assertEqual((Path("docs/a.md").read_text(), probe.glob("**/*.md")), ("one", ["docs/a.md"]))
            self.assertEqual(urllib.request.urlopen("https://a.example/").read(), b"there")
            self.assertRaises(probe.NotFoundError, probe.read_text, "b.md")

    def test_each_kind_of_request_gets_its_answer(self):
        down = {"https://a.example/": probe.UnavailableError("refused")}
        calls = {"git.remote_ref": "abc"}
        with FakeHost(http=down, sql={"SELECT 1": [[1]]}, run={"make test": (2, "no rule")}, calls=calls) as host:
            self.assertEqual(probe.query("a.db", "SELECT 1"), [[1]])
            self.assertEqual(probe.run(["make", "test"]), (2, "no rule"))
            self.assertRaises(urllib.error.URLError, urllib.request.urlopen, "https://a.example/")
            self.assertEqual(probe.git_remote_ref(".", "origin", "refs/heads/main"), "abc")
        self.assertEqual(host.seen[-1], ("git.remote_ref", ".", "origin", "refs/heads/main"))

    def test_a_request_with_no_answer_fails_the_test_even_if_it_is_caught(self):
        with self.assertRaisesRegex(AssertionError, "GET https://a.example/"), FakeHost():
            self.assertRaises(AssertionError, probe.fetch, "https://a.example/")
