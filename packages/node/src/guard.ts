/** Holding an agent to a contract, turn by turn, as the stop hook does. The rules are the binary's. */

import { randomUUID } from "node:crypto";

import { absolute, type ContractSource, type Path, refuseOthers, source, values, type Vars } from "./contract.js";
import { NotDoneError } from "./errors.js";
import { Gate } from "./gate.js";
import { type Progress, readTick, type Tick, type TickJson } from "./results.js";

export type Outcome = "done" | "unchanged" | "no-claim" | "block" | "give-up";

export interface GuardOptions {
  readonly vars?: Vars;
  /** How many stops in a row to block. The default is 5. */
  readonly budget?: number;
  readonly gate?: Gate;
  /** For each tick. */
  readonly timeoutMs?: number;
  /**
   * Let a turn that changed nothing end with no tick, if the contract has `skip_unchanged_turns`.
   * An agent's return then no longer means that the work is done.
   */
  readonly skipUnchanged?: boolean;
  /** Gets each tick, with its receipt. */
  readonly onTick?: (tick: Tick) => unknown;
  readonly onProgress?: (progress: Progress) => void;
}

export interface TurnOptions {
  readonly signal?: AbortSignal | undefined;
  /** What a harness would send the hook. If that is no claim, the turn has not ended. */
  readonly payload?: object;
}

export interface BeginOptions extends TurnOptions {
  /** The agent was only paused, so its turn and its budget go on as they were. */
  readonly resume?: boolean;
}

export interface StopOptions extends TurnOptions {
  /** The agent's transcript, for `${turn.log}`. */
  readonly log?: Path;
  /** The agent cannot go on, so spend no more of the budget. */
  readonly last?: boolean;
}

interface Decision {
  outcome: Outcome;
  feedback: string | null;
  tick: TickJson | null;
}

/** Keeps an agent going until a contract is done. Any number of turns may share it. */
export class Guard {
  readonly gate: Gate;
  /** @internal */
  readonly options: GuardOptions;
  /** @internal */
  readonly params: object;

  /** @param contract As for `Gate.tick`. A file must be approved. */
  constructor(contract?: ContractSource, options: GuardOptions = {}) {
    const { vars, budget, gate = new Gate(), skipUnchanged, timeoutMs, onTick, onProgress, ...others } = options;
    refuseOthers(others);
    this.gate = gate;
    this.options = { timeoutMs, onTick, onProgress };
    this.params = { contract: source(contract), vars: values(vars), budget, skip_unchanged: skipUnchanged };
  }

  /** Notes the work as it is, before the agent starts. */
  async begin(conversation?: string): Promise<Turn> {
    const turn = new Turn(this, conversation);
    await turn.begin();
    return turn;
  }
}

/**
 * From a prompt to the stop that is let through.
 * Its notes are in the state folder, so one of the same guard and conversation goes on with it, in any process.
 */
export class Turn {
  /** How its last stop was answered, and with which tick. */
  outcome: Outcome | undefined;
  tick: Tick | undefined;

  constructor(
    readonly guard: Guard,
    readonly conversation: string = randomUUID(),
    readonly harness: string = "node",
  ) {}

  async begin({ resume, signal, payload, ...others }: BeginOptions = {}): Promise<void> {
    refuseOthers(others);
    await this.#call("begin", { resume, payload }, signal);
  }

  /**
   * Judges the agent's claim to have finished. Gives its next prompt, or `undefined` if it may stop.
   * It throws `NotDoneError` when the budget is spent.
   * @param answer The agent's final words, for `${turn.answer}`.
   */
  async stop(answer?: string, { log, last, signal, payload, ...others }: StopOptions = {}): Promise<string | undefined> {
    refuseOthers(others);
    const params = { answer, payload, log: log && absolute(log), ...(last && { budget: 0 }) };
    const { outcome, feedback, tick } = (await this.#call("stop", params, signal)) as Decision;
    this.outcome = outcome;
    this.tick = tick ? readTick(tick) : undefined;
    if (this.tick) await this.guard.options.onTick?.(this.tick);
    if (outcome === "done" || outcome === "unchanged" || outcome === "no-claim") return undefined;
    if (outcome === "block" && feedback) return feedback;
    throw new NotDoneError(`the agent stopped, and the work is not done.\n${feedback}`, this.tick, answer);
  }

  #call(method: string, params: object, signal: AbortSignal | undefined): Promise<unknown> {
    const { guard, conversation, harness } = this;
    const { timeoutMs, onProgress } = guard.options;
    this.outcome = undefined;
    return guard.gate.call(method, { ...guard.params, conversation, harness, ...params }, { signal, timeoutMs, onProgress });
  }
}
