"""Says whether an agent's work is done, by running the checks of a contract.

    tick = donegate.Gate().tick("done.toml", vars={"slug": slug})
    if not tick.done:
        agent.tell(tick.feedback)

The checks run in the donegate binary, so neither the signing key nor a probe is in this process.
"""

from ._call import Cancel
from ._contract import Contract
from ._errors import (
    CancelledError,
    ContractError,
    Error,
    NotDoneError,
    RefusedError,
    TimedOutError,
    UnavailableError,
    UsageError,
)
from ._gate import Gate
from ._guard import Guard, Turn
from ._results import Check, Finding, Location, Progress, Status, Tick

__all__ = [
    "Cancel",
    "CancelledError",
    "Check",
    "Contract",
    "ContractError",
    "Error",
    "Finding",
    "Gate",
    "Guard",
    "Location",
    "NotDoneError",
    "Progress",
    "RefusedError",
    "Status",
    "Tick",
    "TimedOutError",
    "Turn",
    "UnavailableError",
    "UsageError",
]
