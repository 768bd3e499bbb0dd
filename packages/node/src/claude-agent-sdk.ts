/** Keeps an agent of the Claude Agent SDK going until the work is done. */

import * as sdk from "@anthropic-ai/claude-agent-sdk";

import { type Guard, type Outcome, Turn } from "./guard.js";

/** The SDK lets the agent stop when a hook is late, so the guard's own timeout must come first. */
const HOOK_TIMEOUT_SECONDS = 7 * 24 * 3600;

interface Prompt {
  outcome?: Outcome | undefined;
}

/** As the SDK's `query`. Where the work is not done, it throws in place of a successful result. */
export function query(guard: Guard, params: Parameters<typeof sdk.query>[0]): AsyncGenerator<sdk.SDKMessage, void> {
  const untilDone = new UntilDone(guard);
  return untilDone.watch(sdk.query({ ...params, options: untilDone.options(params.options) }));
}

/** The two halves of `query`, for one `Query` that you keep. A hook cannot throw to you, so both are needed. */
export class UntilDone {
  readonly #guard: Guard;
  #session: string | undefined;
  /** For each prompt whose result has not been read. The hooks may be a prompt ahead of the reader. */
  readonly #prompts: Prompt[] = [];
  readonly #errors: unknown[] = [];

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
    let isSettled = false;
    for await (const message of messages) {
      if (message.type !== "result") {
        yield message;
        continue;
      }
      const outcome = this.#prompts.shift()?.outcome;
      held = undefined;
      isSettled = false;
      if (message.subtype !== "success" || message.is_error) {
        yield message;
      } else if (outcome === "no-claim") {
        held = message;
      } else {
        // A run that ends in another way may have gone on after its last stop.
        const endedAtAStop = (message.terminal_reason ?? "completed") === "completed";
        await this.#settle(message, (outcome === "done" || outcome === "unchanged") && endedAtAStop);
        isSettled = true;
        yield message;
      }
    }
    if (!isSettled) await this.#settle(held, false);
    if (held) yield held;
  }

  async #settle(result: sdk.SDKResultSuccess | undefined, isJudged: boolean): Promise<void> {
    const errors = this.#errors.splice(0);
    if (errors.length > 0) throw errors[0];
    if (!isJudged) await this.#turn().stop(result?.result, { last: true });
  }

  readonly #hook: sdk.HookCallback = async (payload, _toolUse, { signal }) => {
    this.#session = payload.session_id;
    // A prompt that comes in the middle of a run has no result of its own.
    const isUnderWay = (this.#prompts.at(-1)?.outcome ?? "block") === "block";
    if (payload.hook_event_name === "Stop" || isUnderWay) this.#prompts.pop();
    const prompt: Prompt = {};
    const turn = this.#turn();
    this.#prompts.push(prompt);
    try {
      if (payload.hook_event_name !== "Stop") {
        await turn.begin({ payload, signal });
        return {};
      }
      const feedback = await turn.stop(payload.last_assistant_message, { payload, signal });
      prompt.outcome = turn.outcome;
      return feedback ? { decision: "block", reason: feedback } : {};
    } catch (error) {
      // An interrupt aborts the hook, and is no fault of the next run's.
      if (!signal.aborted) this.#errors.push(error);
      return { continue: false, stopReason: String(error) };
    }
  };

  #turn(): Turn {
    return new Turn(this.#guard, this.#session, "claude-agent-sdk");
  }
}
