"""Keeps an agent of pydantic-ai going until the work is done."""

from __future__ import annotations

import dataclasses
from typing import Any

from pydantic_ai import (
    AgentRunResult,
    CallToolsNode,
    DeferredToolRequests,
    ModelMessage,
    ModelRequest,
    ModelRequestNode,
    RunContext,
    ToolCallPart,
)
from pydantic_ai.capabilities import AbstractCapability, AgentNode, NodeResult, WrapNodeRunHandler
from pydantic_graph import End

from ._errors import UsageError
from ._guard import Guard, Turn

__all__ = ["UntilDone"]


@dataclasses.dataclass
class _Run:
    turn: Turn
    is_in_a_node: bool = False
    has_a_response: bool = False

    def is_claim(self, output: object) -> bool:
        """A run that only compacts the history asks no model, and has no output."""
        return not isinstance(output, DeferredToolRequests) and (self.has_a_response or output is not None)


@dataclasses.dataclass
class UntilDone(AbstractCapability[Any]):
    """A run gives its output only if the work is done, or asks for deferred tools. Else it raises.

    An output validator would spend the agent's own retries, and would not see the turn begin.
    """

    guard: Guard
    _state: _Run | None = dataclasses.field(default=None, repr=False)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> UntilDone:
        return dataclasses.replace(self, _state=_Run(Turn(self.guard, ctx.conversation_id, harness="pydantic-ai")))

    @property
    def _run(self) -> _Run:
        assert self._state, "each run has a copy of its own, from `for_run`"
        return self._state

    async def before_node_run(self, ctx: RunContext[Any], *, node: AgentNode[Any]) -> AgentNode[Any]:
        # Only `run_stream` calls this outside `wrap_node_run`, and it calls no hook at its end.
        if not self._run.is_in_a_node:
            raise UsageError(
                "`run_stream` gives its output before donegate can judge the work; "
                "use `run_stream_events`, or `run` with an `event_stream_handler`"
            )
        return node

    async def before_run(self, ctx: RunContext[Any]) -> None:
        await self._run.turn.begin_async(resume=_has_open_calls(ctx.messages))

    async def wrap_node_run(
        self, ctx: RunContext[Any], *, node: AgentNode[Any], handler: WrapNodeRunHandler[Any]
    ) -> NodeResult[Any]:
        run = self._run
        # If another capability has sent the agent on, any verdict is of earlier work.
        run.turn.outcome = None
        run.is_in_a_node = True
        if isinstance(node, CallToolsNode):
            run.has_a_response = True
        try:
            result = await handler(node)
        finally:
            run.is_in_a_node = False
        if not isinstance(result, End) or not run.is_claim(result.data.output):
            return result
        feedback = await run.turn.stop_async(str(result.data.output))
        return ModelRequestNode(ModelRequest.user_text_prompt(feedback)) if feedback else result

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        # Another capability may have made the output up, as after an error.
        if self._run.turn.outcome not in ("done", "unchanged") and self._run.is_claim(result.output):
            await self._run.turn.stop_async(str(result.output), last=True)
        return result


def _has_open_calls(history: list[ModelMessage]) -> bool:
    """Whether the last run was paused, for deferred tools."""
    open_calls: set[str | None] = set()
    for part in (part for message in history for part in message.parts):
        if isinstance(part, ToolCallPart):
            open_calls.add(part.tool_call_id)
        else:
            open_calls.discard(getattr(part, "tool_call_id", None))
    return bool(open_calls)
