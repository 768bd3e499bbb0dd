"""What a gate answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

Json = Mapping[str, Any]
CheckStatus = Literal["pass", "fail", "blocked", "not-run", "skipped"]
T = TypeVar("T")


@dataclass(frozen=True)
class Location:
    path: str
    line: int | None
    column: int | None


@dataclass(frozen=True)
class Finding:
    """One thing that a probe looked at. Its words are the probe's, so give an agent `Tick.feedback` instead."""

    name: str
    passed: bool
    expected: str
    observed: str
    location: Location | None


@dataclass(frozen=True)
class Check:
    name: str
    probe: str
    status: CheckStatus
    #: Why it is blocked, such as "denied", "time" or "review".
    reason: str | None
    message: str | None
    description: str | None
    required: bool
    findings: tuple[Finding, ...]
    duration_ms: float


@dataclass(frozen=True)
class Tick:
    """One run of a contract, which is in the ledger. It is true only if it is done."""

    id: str
    contract: str
    verdict: Literal["done", "not-done", "blocked"]
    #: What is left to do, for an agent. A probe's words in it are quoted as data.
    feedback: str
    vars: Mapping[str, str] = field(repr=False)
    checks: tuple[Check, ...] = field(repr=False)
    #: The signed record, for `Gate.verify` or `donegate verify`.
    receipt: str = field(repr=False)
    #: All that `donegate check --format json` prints.
    report: Json = field(repr=False)

    @property
    def done(self) -> bool:
        return self.verdict == "done"

    def __bool__(self) -> bool:
        return self.done


@dataclass(frozen=True)
class Status:
    """Whether the last verdict still holds. It is true only if that is done."""

    contract: str
    status: Literal["done", "stale", "not-done", "blocked", "never-run"]
    #: The id of the last tick.
    tick: str | None
    age_seconds: int | None
    #: What has changed since then, in words.
    changed: tuple[str, ...]
    #: What that tick looked at and a status cannot, such as URLs.
    unseen: tuple[str, ...]
    #: All that `donegate status --format json` prints.
    report: Json = field(repr=False)

    @property
    def done(self) -> bool:
        return self.status == "done"

    def __bool__(self) -> bool:
        return self.done


@dataclass(frozen=True)
class Progress:
    """Something that happened during a tick. None of it is a verdict."""

    event: Literal["compiling", "compiled", "started", "retrying", "finished"]
    #: For "compiling" and "compiled".
    probe: str | None
    #: For the others.
    check: str | None
    #: For "finished".
    status: CheckStatus | None
    #: For "retrying": how often it has run, and what was wrong.
    runs: int | None
    why: str | None


def _fill(kind: type[T], json: Json, **given: object) -> T:
    """Takes each field that is not given from the key of that name. A later binary may have more."""
    names = [each.name for each in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: json.get(name) for name in names} | given)


def _finding(json: Json) -> Finding:
    return _fill(Finding, json, location=_fill(Location, json["location"]) if "location" in json else None)


def _check(json: Json) -> Check:
    return _fill(Check, json, findings=tuple(map(_finding, json["findings"])))


def tick(json: Json) -> Tick:
    report = {key: value for key, value in json.items() if key != "receipt"}
    return _fill(Tick, json, id=json["tick"], checks=tuple(map(_check, json["checks"])), report=report)


def status(json: Json) -> Status:
    return _fill(Status, json, changed=tuple(json["changed"]), unseen=tuple(json["unseen"]), report=json)


def progress(json: Json) -> Progress:
    return _fill(Progress, json)
