"""Holding an agent to a contract, turn by turn, as the stop hook does. The rules are the binary's."""

import uuid
from collections.abc import Callable
from typing import Literal

from . import _results
from ._call import Call, OnProgress
from ._contract import Contract, StrPath, Vars, absolute, source, values
from ._errors import NotDoneError
from ._gate import Gate
from ._results import Json, Tick

Outcome = Literal["done", "unchanged", "no-claim", "block", "give-up"]


class Guard:
    """Keeps an agent going until a contract is done. Any number of turns may share it."""

    def __init__(
        self,
        contract: StrPath | Contract | None = None,
        *,
        vars: Vars | None = None,
        budget: int = 5,
        gate: Gate | None = None,
        timeout: float | None = None,
        skip_unchanged: bool = False,
        on_tick: Callable[[Tick], object] | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        """
        :param contract: As for `Gate.tick`. A file must be approved.
        :param budget: How many stops in a row to block.
        :param timeout: For each tick, in seconds.
        :param skip_unchanged: Let a turn that changed nothing end with no tick, if the contract has
            `skip_unchanged_turns`. An agent's return then no longer means that the work is done.
        :param on_tick: Gets each tick, with its receipt.
        """
        self.gate = gate or Gate()
        self.timeout = timeout
        self.on_tick = on_tick
        self.on_progress = on_progress
        self._params = {
            "contract": source(contract),
            "vars": values(vars),
            "budget": budget,
            "skip_unchanged": skip_unchanged,
        }

    def begin(self, conversation: str | None = None) -> "Turn":
        """Notes the work as it is, before the agent starts."""
        turn = Turn(self, conversation)
        turn.begin()
        return turn

    async def begin_async(self, conversation: str | None = None) -> "Turn":
        turn = Turn(self, conversation)
        await turn.begin_async()
        return turn


class Turn:
    """From a prompt to the stop that is let through.

    Its notes are in the state folder, so one of the same guard and conversation goes on with it, in any process.
    """

    def __init__(self, guard: Guard, conversation: str | None = None, *, harness: str = "python") -> None:
        self.guard = guard
        self.harness = harness
        self.conversation = conversation or uuid.uuid4().hex
        #: How its last stop was answered, and with which tick.
        self.outcome: Outcome | None = None
        self.tick: Tick | None = None

    def begin(self, *, resume: bool = False) -> None:
        """
        :param resume: The agent was only paused, so its turn and its budget go on as they were.
        """
        self.guard.gate._run(self._begin(resume))

    async def begin_async(self, *, resume: bool = False, payload: Json | None = None) -> None:
        await self.guard.gate._run_async(self._begin(resume, payload))

    def stop(self, answer: str | None = None, *, log: StrPath | None = None, last: bool = False) -> str | None:
        """Judges the agent's claim to have finished. Gives its next prompt, or `None` if it may stop.

        It raises `NotDoneError` when the budget is spent.

        :param answer: The agent's final words, for `${turn.answer}`.
        :param log: Its transcript, for `${turn.log}`.
        :param last: The agent cannot go on, so spend no more of the budget.
        """
        return self.guard.gate._run(self._stop(answer, log, last))

    async def stop_async(
        self, answer: str | None = None, *, log: StrPath | None = None, last: bool = False, payload: Json | None = None
    ) -> str | None:
        """
        :param payload: What a harness would send the hook. If that is no claim, the turn has not ended.
        """
        return await self.guard.gate._run_async(self._stop(answer, log, last, payload))

    def _begin(self, resume: bool, payload: Json | None = None) -> Call[None]:
        self.outcome = None
        params = self._params(payload) | {"resume": resume}
        return Call("begin", params, lambda _: None, self.guard.timeout, self.guard.on_progress)

    def _stop(
        self, answer: str | None, log: StrPath | None, last: bool, payload: Json | None = None
    ) -> Call[str | None]:
        self.outcome = None
        params = self._params(payload) | {"answer": answer, "log": log and absolute(log)}
        if last:
            params["budget"] = 0
        return Call(
            "stop", params, lambda decision: self._heed(decision, answer), self.guard.timeout, self.guard.on_progress
        )

    def _params(self, payload: Json | None) -> dict[str, object]:
        return self.guard._params | {"conversation": self.conversation, "harness": self.harness, "payload": payload}

    def _heed(self, decision: Json, answer: str | None) -> str | None:
        self.outcome = decision["outcome"]
        self.tick = decision["tick"] and _results.tick(decision["tick"])
        if self.tick is not None and self.guard.on_tick:
            self.guard.on_tick(self.tick)
        if self.outcome in ("done", "unchanged", "no-claim"):
            return None
        if self.outcome == "block":
            return str(decision["feedback"])
        error = NotDoneError(f"the agent stopped, and the work is not done.\n{decision['feedback']}")
        error.tick = self.tick
        error.answer = answer
        raise error
