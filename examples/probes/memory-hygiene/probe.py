"""Checks an agent's notes file. Each top-level list item is an entry:

- The staging database is read-only. (verified: 2026-11-02)
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from donegate_probe import Finding, Path, export, read_text

ENTRY = re.compile(r"^[-*] +(.*(?:\n +\S.*)*)", re.MULTILINE)
VERIFIED = re.compile(r"verified:? *(\d{4}-\d\d-\d\d)", re.IGNORECASE)


@dataclass
class Options:
    """No entry in a notes file is a duplicate, or has gone unverified for long."""

    path: Annotated[Path, "The notes file."]
    max_age_days: Annotated[int, "How long a verification lasts."] = 90
    today: Annotated[str | None, "The date to count from. Default: today, in UTC."] = None


@export(name="memory-hygiene", version="0.1.0")
def check(options: Options) -> Iterator[Finding]:
    notes = read_text(options.path)
    today = date.fromisoformat(options.today) if options.today else date.today()
    first_lines: dict[str, int] = {}
    line, counted = 1, 0
    for entry in ENTRY.finditer(notes):
        line, counted = line + notes.count("\n", counted, entry.start()), entry.start()
        words = " ".join(re.findall(r"\w+", VERIFIED.sub("", entry[1]).casefold()))
        if (first := first_lines.setdefault(words, line)) != line:
            yield Finding("duplicate", False, "each fact once", f"repeats line {first}", options.path, line)
        if problem := staleness(entry[1], today, options.max_age_days):
            yield Finding("verified", False, f"within {options.max_age_days} days", problem, options.path, line)
    yield Finding("entries", bool(first_lines), "at least 1", str(len(first_lines)), options.path)


def staleness(entry: str, today: date, max_age_days: int) -> str | None:
    stamp = max(VERIFIED.findall(entry), default=None)
    if stamp is None:
        return "never verified"
    try:
        age = (today - date.fromisoformat(stamp)).days
    except ValueError:
        return f"{stamp} is no date"
    # One day of slack, for a writer whose day began before UTC's.
    if age < -1:
        return f"{stamp} is in the future"
    return f"{age} days ago" if age > max_age_days else None
