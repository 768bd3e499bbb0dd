"""Keeps an agent of the Claude Agent SDK going until the work is done."""

import contextlib
import dataclasses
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

from ._errors import Error, UsageError
from ._guard import Guard, Turn

__all__ = ["UntilDone", "query"]

#: In seconds. The SDK lets the agent stop when a hook is late, so the guard's own timeout must come first.
_HOOK_TIMEOUT = 7 * 24 * 3600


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
        self._turn: Turn | None = None
        self._error: Exception | None = None

    def options(self, options: ClaudeAgentOptions | None = None) -> ClaudeAgentOptions:
        """A copy, with hooks for each turn's start and end."""
        options = options or ClaudeAgentOptions()
        hooks, ours = dict(options.hooks or {}), HookMatcher(hooks=[self._hook], timeout=_HOOK_TIMEOUT)
        hooks["UserPromptSubmit"] = [*hooks.get("UserPromptSubmit", []), ours]
        hooks["Stop"] = [*hooks.get("Stop", []), ours]
        return dataclasses.replace(options, hooks=hooks)

    async def watch(self, messages: AsyncIterable[Message]) -> AsyncIterator[Message]:
        """Passes the messages on, and a successful result only once the work is done."""
        held: ResultMessage | None = None
        async for message in messages:
            if not isinstance(message, ResultMessage) or message.is_error:
                yield message
            elif self._turn and self._turn.outcome == "no-claim":
                held = message
            else:
                held = None
                await self._settle(message.result)
                yield message
        await self._settle(held.result if held else None)
        if held:
            yield held

    async def _settle(self, answer: str | None) -> None:
        error, self._error = self._error, None
        if error:
            raise error
        if not self._turn:
            raise UsageError("donegate's hooks did not run; give the client the `options` of this UntilDone")
        # Claude Code overrules a hook that blocks too often, and calls none at `max_turns`.
        if self._turn.outcome not in ("done", "unchanged"):
            await self._turn.stop_async(answer, last=True)

    async def _hook(self, event: HookInput, _tool_use: str | None, _context: HookContext) -> HookJSONOutput:
        self._turn = turn = Turn(self._guard, event["session_id"], harness="claude-agent-sdk")
        try:
            if event["hook_event_name"] != "Stop":
                await turn.begin_async(payload=event)
            elif feedback := await turn.stop_async(event.get("last_assistant_message"), payload=event):
                return {"decision": "block", "reason": feedback}
        except Exception as error:
            self._error = error
            return {"continue_": False, "stopReason": str(error)}
        return {}
