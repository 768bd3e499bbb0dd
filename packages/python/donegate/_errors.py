"""Why there is no verdict. A check that fails is a result, and none of these."""

from ._results import Json, Tick


class Error(Exception):
    """The work is not known to be done."""


class ContractError(Error):
    """The contract cannot run as it is written."""

    path: str = ""
    line: int | None = None


class UsageError(Error):
    """An argument is wrong."""


class RefusedError(Error):
    """A receipt, an approval, a server's answer or the ledger does not hold up."""


class UnavailableError(Error):
    """The machine, the binary or the server failed, so nothing could be run or recorded."""


class CancelledError(Error):
    """The call was cancelled, or its gate was closed."""


class TimedOutError(Error, TimeoutError):
    """The call did not finish within its `timeout`."""


class NotDoneError(Error):
    """An agent has stopped for good under a guard, and the work is not done."""

    #: The last tick, if the contract could run.
    tick: Tick | None = None
    #: The agent's last words.
    answer: str | None = None


_BY_KIND: dict[str, type[Error]] = {"usage": UsageError, "refused": RefusedError, "cancelled": CancelledError}


def from_json(error: Json) -> Error:
    if error["kind"] != "contract":
        return _BY_KIND.get(error["kind"], UnavailableError)(error["error"])
    mistake = ContractError(error["error"])
    mistake.path = error["path"]
    mistake.line = error.get("line")
    return mistake
