"""Checks that each service in a YAML file answers. It is ordinary Python: `open`, PyYAML and `urllib`.

Before the first build: `python3 -m venv .venv && .venv/bin/pip install -r requirements.txt`
"""

import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import yaml
from donegate_probe import Finding, InvalidError, Path, export


@dataclass
class Options:
    """Each service in a YAML file answers at its URL, with the text that it should."""

    path: Annotated[Path, "A mapping from each service's name to its `url`, and perhaps `says`."]


@export(name="services-up", version="0.1.0", needs={"read": "${path}"})
def check(options: Options) -> Iterator[Finding]:
    for name, service in services(options.path).items():
        status, body = get(service["url"])
        yield Finding(f"{name}.status", status == 200, "200", str(status), options.path)
        if "says" in service:
            says = str(service["says"])
            yield Finding(f"{name}.body", says in body, f"text with {says}", body[:200], options.path)


def services(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            listed = yaml.safe_load(file)
    except yaml.YAMLError as error:
        raise InvalidError(f"{path} is not YAML: {error}") from None
    if not isinstance(listed, dict) or not all(isinstance(one, dict) and "url" in one for one in listed.values()):
        raise InvalidError(f"{path} must map each service's name to a table with its `url`")
    return listed


def get(url: str) -> tuple[int, str]:
    try:
        with urllib.request.urlopen(url) as response:
            return response.status, response.read().decode(errors="replace")
    except urllib.error.HTTPError as error:
        return error.code, ""
