/** What a gate answers. */

export type CheckStatus = "pass" | "fail" | "blocked" | "not-run" | "skipped";

/** One thing that a probe looked at. Its words are the probe's, so give an agent `Tick.feedback` instead. */
export interface Finding {
  readonly name: string;
  readonly passed: boolean;
  readonly expected: string;
  readonly observed: string;
  readonly location?: { readonly path: string; readonly line: number | null; readonly column: number | null };
}

export interface Check {
  readonly name: string;
  readonly probe: string;
  readonly status: CheckStatus;
  /** Why it is blocked, such as "denied", "time" or "review". */
  readonly reason: string | null;
  readonly message: string | null;
  readonly description: string | null;
  readonly required: boolean;
  readonly findings: readonly Finding[];
  readonly durationMs: number;
}

/** One run of a contract, which is in the ledger. */
export interface Tick {
  readonly id: string;
  readonly contract: string;
  readonly verdict: "done" | "not-done" | "blocked";
  readonly done: boolean;
  /** What is left to do, for an agent. A probe's words in it are quoted as data. */
  readonly feedback: string;
  readonly vars: Readonly<Record<string, string>>;
  readonly checks: readonly Check[];
  /** The signed record, for `Gate.verify` or `donegate verify`. */
  readonly receipt: string;
  /** All that `donegate check --format json` prints. */
  readonly report: Readonly<Record<string, unknown>>;
}

/** Whether the last verdict still holds. */
export interface Status {
  readonly contract: string;
  readonly status: "done" | "stale" | "not-done" | "blocked" | "never-run";
  readonly done: boolean;
  /** The id of the last tick. */
  readonly tick: string | null;
  readonly ageSeconds: number | null;
  /** What has changed since then, in words. */
  readonly changed: readonly string[];
  /** What that tick looked at and a status cannot, such as URLs. */
  readonly unseen: readonly string[];
  /** All that `donegate status --format json` prints. */
  readonly report: Readonly<Record<string, unknown>>;
}

/** Something that happened during a tick. None of it is a verdict. */
export type Progress =
  | { readonly event: "compiling" | "compiled"; readonly probe: string }
  | { readonly event: "started"; readonly check: string }
  | { readonly event: "retrying"; readonly check: string; readonly runs: number; readonly why: string }
  | { readonly event: "finished"; readonly check: string; readonly status: CheckStatus };

/** @internal */
export type TickJson = Pick<Tick, "contract" | "verdict" | "feedback" | "vars" | "receipt"> & {
  tick: string;
  checks: (Omit<Check, "durationMs"> & { duration_ms: number })[];
};

/** @internal */
export type StatusJson = Omit<Status, "done" | "ageSeconds" | "report"> & { age_seconds: number | null };

/** @internal */
export function readTick({ receipt, ...report }: TickJson): Tick {
  const { tick: id, contract, verdict, feedback, vars } = report;
  const checks = report.checks.map(({ duration_ms, ...check }) => ({ ...check, durationMs: duration_ms }));
  return { id, contract, verdict, done: verdict === "done", feedback, vars, checks, receipt, report };
}

/** @internal */
export function readStatus(report: StatusJson): Status {
  const { contract, status, tick, age_seconds: ageSeconds, changed, unseen } = report;
  return { contract, status, done: status === "done", tick, ageSeconds, changed, unseen, report };
}
