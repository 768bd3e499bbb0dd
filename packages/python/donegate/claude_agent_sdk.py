"""Keeps an agent of the Claude Agent SDK going until the work is done."""

import contextlib
import dataclasses
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

import claude_agent_sdk
from claude_agent_sdk import (
    ClaudeAgentOptions,
    HookContext,
    HookInput,
    HookJSONOutput,
    HookMatcher,
    Message,
    ResultMessage,
)

from ._errors import Error
from ._guard import Guard, Outcome, Turn

__all__ = ["UntilDone", "query"]

#: In seconds. The SDK lets the agent stop when a hook is late, so the guard's own timeout must come first.
_HOOK_TIMEOUT = 7 * 24 * 3600
_PASSED = ("done", "unchanged")


async def query(
    guard: Guard, *, prompt: str | AsyncIterable[dict[str, Any]], options: ClaudeAgentOptions | None = None
) -> AsyncIterator[Message]:
    """As the SDK's `query`. Where the work is not done, it raises in place of a successful `ResultMessage`."""
    until_done = UntilDone(guard)
    messages = claude_agent_sdk.query(prompt=prompt, options=until_done.options(options))
    try:
        async for message in until_done.watch(messages):
            yield message
    except Error:
        # The SDK ends Claude Code only at the end of its stream, which one prompt has all but reached.
        if isinstance(prompt, str):
            with contextlib.suppress(claude_agent_sdk.ClaudeSDKError):
                async for _ in messages:
                    pass
        raise


class UntilDone:
    """The two halves of `query`, for one `ClaudeSDKClient`. A hook cannot raise to you, so both are needed."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._session: str | None = None
        #: For each prompt whose result has not been read. The hooks may be a prompt ahead of the reader.
        self._outcomes: deque[Outcome | None] = deque()
        self._error: Exception | None = None

    def options(self, options: ClaudeAgentOptions | None = None) -> ClaudeAgentOptions:
        """A copy, with hooks for each turn's start and end."""
        options = options or ClaudeAgentOptions()
        hooks = dict(options.hooks or {})
        ours = HookMatcher(hooks=[self._hook], timeout=_HOOK_TIMEOUT)
        hooks["UserPromptSubmit"] = [*hooks.get("UserPromptSubmit", []), ours]
        hooks["Stop"] = [*hooks.get("Stop", []), ours]
        return dataclasses.replace(options, hooks=hooks)

    async def watch(self, messages: AsyncIterable[Message]) -> AsyncIterator[Message]:
        """Passes the messages on, and a successful result only once the work is done."""
        held: ResultMessage | None = None
        is_settled = False
        async for message in messages:
            if not isinstance(message, ResultMessage):
                yield message
                continue
            outcome = self._outcomes.popleft() if self._outcomes else None
            held, is_settled = None, False
            if message.is_error:
                yield message
            elif outcome == "no-claim":
                held = message
            else:
                # A run that ends in another way may have gone on after its last stop.
                ended_at_a_stop = message.terminal_reason in (None, "completed")
                await self._settle(message, is_judged=outcome in _PASSED and ended_at_a_stop)
                is_settled = True
                yield message
        if not is_settled:
            await self._settle(held, is_judged=False)
        if held:
            yield held

    async def _settle(self, result: ResultMessage | None, *, is_judged: bool) -> None:
        error, self._error = self._error, None
        if error:
            raise error
        if not is_judged:
            await self._turn().stop_async(result.result if result else None, last=True)

    async def _hook(self, event: HookInput, _tool_use: str | None, _context: HookContext) -> HookJSONOutput:
        self._session = event["session_id"]
        is_stop = event["hook_event_name"] == "Stop"
        # A prompt that comes in the middle of a run has no result of its own.
        if self._outcomes and (is_stop or self._outcomes[-1] in (None, "block")):
            self._outcomes.pop()
        self._outcomes.append(None)
        turn = self._turn()
        try:
            if event["hook_event_name"] != "Stop":
                await turn.begin_async(payload=event)
                return {}
            feedback = await turn.stop_async(event.get("last_assistant_message"), payload=event)
        except Exception as error:
            self._error = error
            return {"continue_": False, "stopReason": str(error)}
        if self._outcomes:
            self._outcomes[-1] = turn.outcome
        return {"decision": "block", "reason": feedback} if feedback else {}

    def _turn(self) -> Turn:
        return Turn(self._guard, self._session, harness="claude-agent-sdk")
