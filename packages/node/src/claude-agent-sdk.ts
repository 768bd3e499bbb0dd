/** Keeps an agent of the Claude Agent SDK going until the work is done. */

import * as sdk from "@anthropic-ai/claude-agent-sdk";

import { UsageError } from "./errors.js";
import { type Guard, Turn } from "./guard.js";

/** The SDK lets the agent stop when a hook is late, so the guard's own timeout must come first. */
const HOOK_TIMEOUT_SECONDS = 7 * 24 * 3600;

/** As the SDK's `query`. Where the work is not done, it throws in place of a successful result. */
export function query(guard: Guard, params: Parameters<typeof sdk.query>[0]): AsyncGenerator<sdk.SDKMessage, void> {
  const untilDone = new UntilDone(guard);
  return untilDone.watch(sdk.query({ ...params, options: untilDone.options(params.options) }));
}

/** The two halves of `query`, for one `Query` that you keep. A hook cannot throw to you, so both are needed. */
export class UntilDone {
  readonly #guard: Guard;
  #turn: Turn | undefined;
  #errors: unknown[] = [];

  constructor(guard: Guard) {
    this.#guard = guard;
  }

  /** A copy, with hooks for each turn's start and end. */
  options(options: sdk.Options = {}): sdk.Options {
    const hooks = { ...options.hooks };
    for (const event of ["UserPromptSubmit", "Stop"] as const) {
      hooks[event] = [...(hooks[event] ?? []), { hooks: [this.#hook], timeout: HOOK_TIMEOUT_SECONDS }];
    }
    return { ...options, hooks };
  }

  /** Passes the messages on, and a successful result only once the work is done. */
  async *watch(messages: AsyncIterable<sdk.SDKMessage>): AsyncGenerator<sdk.SDKMessage, void> {
    let held: sdk.SDKResultSuccess | undefined;
    for await (const message of messages) {
      if (message.type !== "result" || message.subtype !== "success" || message.is_error) {
        yield message;
      } else if (this.#turn?.outcome === "no-claim") {
        held = message;
      } else {
        held = undefined;
        await this.#settle(message.result);
        yield message;
      }
    }
    await this.#settle(held?.result);
    if (held) yield held;
  }

  async #settle(answer: string | undefined): Promise<void> {
    const errors = this.#errors.splice(0);
    if (errors.length > 0) throw errors[0];
    if (!this.#turn) throw new UsageError("donegate's hooks did not run; give `query` the `options` of this UntilDone");
    // Claude Code overrules a hook that blocks too often, and calls none at `maxTurns`.
    if (this.#turn.outcome !== "done" && this.#turn.outcome !== "unchanged") await this.#turn.stop(answer, { last: true });
  }

  readonly #hook: sdk.HookCallback = async (payload, _toolUse, { signal }) => {
    const turn = new Turn(this.#guard, payload.session_id, "claude-agent-sdk");
    this.#turn = turn;
    try {
      if (payload.hook_event_name !== "Stop") {
        await turn.begin({ payload, signal });
        return {};
      }
      const feedback = await turn.stop(payload.last_assistant_message, { payload, signal });
      return feedback ? { decision: "block", reason: feedback } : {};
    } catch (error) {
      this.#errors.push(error);
      return { continue: false, stopReason: String(error) };
    }
  };
}
