"""Stands in for the probe helper, so that python3 can run a probe's logic directly."""

import json  # noqa: F401  (A probe imports it too.)
from collections import namedtuple

Path = str
Finding = namedtuple("Finding", "name passed expected observed path line", defaults=(None, None))


def export(name, version):
    return lambda function: function


def read_text(path):
    with open(path, encoding="utf-8") as file:
        return file.read()
