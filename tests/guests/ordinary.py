"""Does what ordinary Python does. `does` names a function below, and its answer is the one finding."""

import os
import pathlib
import urllib.request
from dataclasses import dataclass
from typing import Any

import donegate_probe as probe


@dataclass
class Options:
    """It does an ordinary thing."""

    does: str
    to: str = ""


def exists(path: str) -> bool:
    return pathlib.Path(path).exists()


def read(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


def listing(path: str) -> str:
    return " ".join(sorted(os.listdir(path)))


def walk(path: str) -> str:
    return " ".join(sorted(os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names))


def write(path: str) -> str:
    try:
        pathlib.Path(path).write_text("changed")
    except OSError:
        return f"refused, and has {read(path)}"
    return "written"


def get(url: str) -> str:
    with urllib.request.urlopen(url) as response:
        return f"{response.status} {response.url} {response.read().decode()}"


def post(url: str) -> str:
    request = urllib.request.Request(url, b'{"a": 1}', {"Content-Type": "application/json"})
    with urllib.request.urlopen(request) as response:
        return str(response.status)


def lazy(path: str) -> str:
    import csv
    import mimetypes
    from datetime import datetime
    from zoneinfo import ZoneInfo

    day = datetime.strptime(next(csv.reader([read(path)]))[0], "%d %B %Y").replace(tzinfo=ZoneInfo("Europe/Berlin"))
    codes = "é".encode("cp1252").hex() + "あ".encode("shift_jis").hex() + "bücher".encode("idna").decode()
    return f"{day.isoformat()} {codes} {mimetypes.guess_type('a.png')[0]}"


def modified(path: str) -> int:
    return int(os.path.getmtime(path))


def hurried(url: str) -> str:
    try:
        return str(urllib.request.urlopen(url, timeout=0.1).status)
    except TimeoutError:
        return "timed out"


def own_files(path: str) -> str:
    exists(path)
    own = pathlib.Path(__file__).parent
    return f"{[rule.read_text() for rule in own.glob('rules/*.txt')]} {'probe.py' in next(os.walk(own))[2]}"


def capabilities(database: str) -> str:
    branch = probe.git_resolve(".", "HEAD").current_branch
    return f"{branch} {probe.query(database, 'SELECT ?', [7])} {probe.run(['echo', 'hi'])}"


def nothing(_: str) -> str:
    return "nothing"


def crash(words: str) -> str:
    raise KeyError(words)


@probe.export(name="ordinary", version="0.1.0")
def check(options: Options) -> list[probe.Finding]:
    answer: Any = globals()[options.does](options.to)
    return [probe.Finding(options.does, True, "", f"<{str(answer).lower() if isinstance(answer, bool) else answer}>")]
