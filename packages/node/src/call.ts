/**
 * Waiting for one call: its progress, its deadline and its cancellation.
 * A caller that gives up, in whatever way, has the checks stopped and the tick recorded before it goes on.
 */

import { CancelledError, TimedOutError, UsageError } from "./errors.js";
import { type Process, WIND_DOWN_MS } from "./process.js";
import type { Progress } from "./results.js";

/** `setTimeout` fires at once for more. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export interface Waiting {
  readonly signal?: AbortSignal | undefined;
  readonly timeoutMs?: number | undefined;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

export class Call {
  readonly result: Promise<unknown>;
  readonly #giveUp = new AbortController();

  constructor(process: Process, method: string, params: object, waiting: Waiting) {
    this.result = this.#wait(process, method, params, waiting);
  }

  /** The call is rejected with this, whatever the binary answers. */
  abandon(error: unknown): void {
    this.#giveUp.abort(error);
  }

  async #wait(process: Process, method: string, params: object, waiting: Waiting): Promise<unknown> {
    const { signal, timeoutMs, onProgress } = waiting;
    if (timeoutMs !== undefined && !(timeoutMs >= 0)) throw new UsageError(`\`timeoutMs\` cannot be ${timeoutMs}`);
    const cancelled = (): Error => new CancelledError("the call was cancelled", { cause: signal?.reason });
    if (signal?.aborted) throw cancelled();

    const givenUp = this.#giveUp.signal;
    const request = process.send(method, params, (progress) => {
      try {
        if (!givenUp.aborted) onProgress?.(progress);
      } catch (error) {
        this.abandon(error);
      }
    });
    const timers: NodeJS.Timeout[] = [];
    const woundDown = new Promise((resolve) => {
      givenUp.addEventListener("abort", () => {
        request.cancel();
        timers.push(setTimeout(resolve, WIND_DOWN_MS));
      });
    });
    if (timeoutMs !== undefined) {
      const late = new TimedOutError(`\`${method}\` did not finish within its timeout of ${timeoutMs} ms`);
      timers.push(setTimeout(() => this.abandon(late), Math.min(timeoutMs, MAX_TIMEOUT_MS)));
    }
    const cancel = (): void => this.abandon(cancelled());
    signal?.addEventListener("abort", cancel);

    await Promise.race([Promise.allSettled([request.answer]), woundDown]);
    signal?.removeEventListener("abort", cancel);
    timers.forEach(clearTimeout);
    request.forget();
    givenUp.throwIfAborted();
    return request.answer;
  }
}
