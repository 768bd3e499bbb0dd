"""Keeps an agent of LangChain going until the work is done."""

import zlib
from typing import Annotated, Any

from langchain.agents.middleware import AgentMiddleware, AgentState, hook_config
from langchain.agents.middleware.types import PrivateStateAttr
from langchain.messages import AIMessage, HumanMessage
from langgraph.runtime import Runtime
from typing_extensions import NotRequired

from ._guard import Guard, Turn

__all__ = ["UntilDone"]


class _State(AgentState[Any]):
    donegate_conversation: NotRequired[Annotated[str, PrivateStateAttr]]
    #: Another middleware may end a run before that, as a guardrail does, and must not be overruled.
    donegate_has_asked_model: NotRequired[Annotated[bool, PrivateStateAttr]]


class UntilDone(AgentMiddleware[_State, Any, Any]):
    """A run ends only if the work is done. Else it raises."""

    state_schema = _State

    def __init__(self, guard: Guard) -> None:
        super().__init__()
        self.guard = guard

    @property
    def name(self) -> str:
        """An agent may have several, and a checkpoint knows each by this."""
        return f"UntilDone-{zlib.crc32(repr(self.guard._params).encode()):x}"

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        turn = self._turn(state)
        turn.begin()
        return {"donegate_conversation": turn.conversation, "donegate_has_asked_model": False}

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        turn = self._turn(state)
        await turn.begin_async()
        return {"donegate_conversation": turn.conversation, "donegate_has_asked_model": False}

    def before_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return {"donegate_has_asked_model": "donegate_conversation" in state}

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return _go_on(self._turn(state).stop(_answer(state), last=not state.get("donegate_has_asked_model")))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return _go_on(
            await self._turn(state).stop_async(_answer(state), last=not state.get("donegate_has_asked_model"))
        )

    def _turn(self, state: _State) -> Turn:
        """The state has all that names it, so a run can be resumed from a checkpoint."""
        return Turn(self.guard, state.get("donegate_conversation"), harness="langchain")


def _answer(state: _State) -> str | None:
    if state.get("structured_response") is not None:
        return str(state["structured_response"])
    return next((message.text for message in reversed(state["messages"]) if isinstance(message, AIMessage)), None)


def _go_on(feedback: str | None) -> dict[str, Any] | None:
    return {"messages": [HumanMessage(feedback)], "jump_to": "model"} if feedback else None
