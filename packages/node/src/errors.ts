/** Why there is no verdict. A check that fails is a result, and none of these. */

import type { Tick } from "./results.js";

/** The work is not known to be done. */
export class DonegateError extends Error {
  override name = this.constructor.name;
}

/** The contract cannot run as it is written. */
export class ContractError extends DonegateError {
  constructor(
    message: string,
    readonly path: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

/** An argument is wrong. */
export class UsageError extends DonegateError {}

/** A receipt, an approval, a server's answer or the ledger does not hold up. */
export class RefusedError extends DonegateError {}

/** The machine, the binary or the server failed, so nothing could be run or recorded. */
export class UnavailableError extends DonegateError {}

/** The call's signal was aborted, with the `cause`, or its gate was closed. */
export class CancelledError extends DonegateError {}

/** The call did not finish within its `timeoutMs`. */
export class TimedOutError extends DonegateError {}

/** An agent has stopped for good under a guard, and the work is not done. */
export class NotDoneError extends DonegateError {
  constructor(
    message: string,
    /** The last tick, if the contract could run. */
    readonly tick?: Tick,
    /** The agent's last words. */
    readonly answer?: string,
  ) {
    super(message);
  }
}
