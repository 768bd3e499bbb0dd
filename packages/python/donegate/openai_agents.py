"""Keeps an agent of the OpenAI Agents SDK going until the work is done.

Its guardrails can only abort a run, so this is a loop around runs.
"""

from typing import Any

from agents import Agent, Runner, RunResult, RunState, TResponseInputItem
from agents.run import RunOptions
from typing_extensions import Unpack

from ._errors import NotDoneError, UsageError
from ._guard import Guard, Turn

__all__ = ["PausedError", "run_until_done"]


class PausedError(NotDoneError):
    """The run waits, as for a tool's approval. To go on, pass `result.to_state()` and `conversation` back."""

    result: RunResult
    conversation: str


async def run_until_done(
    guard: Guard,
    agent: Agent[Any],
    input: str | list[TResponseInputItem] | RunState[Any],
    *,
    conversation: str | None = None,
    **options: Unpack[RunOptions[Any]],
) -> RunResult:
    """As `Runner.run`. It returns only if the work is done, and `max_turns` is for each attempt."""
    is_resumed = isinstance(input, RunState)
    if is_resumed and not conversation:
        raise UsageError("to go on with a paused run, pass the `conversation` of its PausedError too")
    turn = Turn(guard, conversation, harness="openai-agents")
    await turn.begin_async(resume=is_resumed)
    while True:
        result = await Runner.run(agent, input, **options)
        if result.interruptions or result.checkpoint_reason:
            paused = PausedError("the run is paused, so the work is not done")
            paused.result = result
            paused.conversation = turn.conversation
            raise paused
        feedback = await turn.stop_async(str(result.final_output))
        if not feedback:
            return result
        agent = result.last_agent
        options["context"] = result.context_wrapper.context
        if options.get("previous_response_id") or options.get("auto_previous_response_id"):
            input = feedback
            options["previous_response_id"] = result.last_response_id
        elif options.get("session") is not None or options.get("conversation_id"):
            input = feedback
        else:
            input = [*result.to_input_list(), {"role": "user", "content": feedback}]
