"""Contracts and variables, as the binary takes them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ._errors import UsageError
from ._results import Json

StrPath = str | os.PathLike[str]
Vars = Mapping[str, StrPath]


@dataclass(frozen=True)
class Contract:
    """A contract that is built in code, and so is out of an agent's reach.

    Each of `checks` has the keys of a `[check.NAME]` table. Strings are templates, as in a file, so pass
    text from outside as a variable.
    """

    name: str
    checks: Mapping[str, Mapping[str, object]]
    #: The folder that its paths start from.
    root: StrPath = field(default=".", kw_only=True)
    #: The defaults of its variables.
    vars: Vars = field(default_factory=dict, kw_only=True)


def absolute(path: StrPath) -> str:
    """The binary keeps the folder that it started in, and this process may not."""
    return str(Path(path).absolute())


def source(contract: StrPath | Contract | None) -> Json:
    if contract is None:
        return {"nearest": os.getcwd()}
    if isinstance(contract, Contract):
        root, defaults = absolute(contract.root), values(contract.vars)
        return {"inline": {"name": contract.name, "root": root, "vars": defaults, "checks": contract.checks}}
    if not isinstance(contract, str | os.PathLike) or contract == "":
        raise UsageError(f"a contract is a path or a donegate.Contract, not {contract!r}")
    return {"path": absolute(contract)}


def values(vars: Vars | None) -> dict[str, str]:
    for name, value in (vars or {}).items():
        if not isinstance(value, str | os.PathLike):
            raise UsageError(f"the variable `{name}` must be a str, not {value!r}")
    return {name: os.fspath(value) for name, value in (vars or {}).items()}
