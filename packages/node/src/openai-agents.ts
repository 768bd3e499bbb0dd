/**
 * Keeps an agent of the OpenAI Agents SDK going until the work is done.
 * Its guardrails can only abort a run, so this is a loop around runs.
 */

import * as sdk from "@openai/agents";

import { NotDoneError, UsageError } from "./errors.js";
import { type Guard, Turn } from "./guard.js";

// The SDK's own bound, which any narrower one would not fit.
type AnyAgent = sdk.Agent<any, any>;

export type RunOptions<TContext, TAgent extends AnyAgent> = sdk.NonStreamRunOptions<TContext, TAgent> & {
  /** In place of the SDK's default one. */
  readonly runner?: sdk.Runner;
  /** From a `PausedError`. */
  readonly conversation?: string;
};

/** The run waits, as for a tool's approval. To go on, pass `result.state` and `conversation` back. */
export class PausedError<TContext = unknown, TAgent extends AnyAgent = AnyAgent> extends NotDoneError {
  constructor(
    readonly result: sdk.RunResult<TContext, TAgent>,
    readonly conversation: string,
  ) {
    super("the run is paused, so the work is not done");
  }
}

/** As the SDK's `run`. It returns only if the work is done, and `maxTurns` is for each attempt. */
export async function runUntilDone<TAgent extends AnyAgent, TContext = undefined>(
  guard: Guard,
  agent: TAgent,
  input: string | sdk.AgentInputItem[] | sdk.RunState<TContext, TAgent>,
  { runner, conversation, ...options }: RunOptions<TContext, TAgent> = {},
): Promise<sdk.RunResult<TContext, TAgent>> {
  const resume = input instanceof sdk.RunState;
  if (resume && !conversation) throw new UsageError("to go on with a paused run, pass the `conversation` of its PausedError too");
  const turn = new Turn(guard, conversation, "openai-agents");
  await turn.begin({ resume, signal: options.signal });
  for (;;) {
    const result = await (runner ? runner.run(agent, input, options) : sdk.run(agent, input, options));
    if (result.interruptions.length > 0) throw new PausedError(result, turn.conversation);
    const output: unknown = result.finalOutput;
    const answer = typeof output === "string" ? output : JSON.stringify(output);
    const feedback = await turn.stop(answer, { signal: options.signal });
    if (!feedback) return result;

    agent = result.lastAgent ?? agent;
    options.context = result.runContext;
    if (options.previousResponseId) options.previousResponseId = result.lastResponseId;
    const isRemembered = options.session ?? options.conversationId ?? options.previousResponseId;
    input = isRemembered ? feedback : [...result.history, sdk.user(feedback)];
  }
}
