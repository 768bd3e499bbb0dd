/** `donegate rpc`: one child process, which answers any number of calls side by side. */

import { type ChildProcessByStdio, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";

import { findBinary } from "./binary.js";
import { CancelledError, ContractError, type DonegateError, RefusedError, UnavailableError, UsageError } from "./errors.js";
import type { Progress } from "./results.js";

/** The binary takes at most 5 seconds to stop its checks and record their ticks. */
export const WIND_DOWN_MS = 7000;

export interface Settings {
  readonly flags: readonly string[];
  readonly env: Readonly<Record<string, string | undefined>>;
}

interface Failure {
  kind: string;
  error: string;
  path?: string;
  line?: number;
}

type Message =
  | { method: string; params: Progress & { id: string } }
  | { id: string | null; result?: unknown; error?: { data: Failure } };

interface Pending {
  resolve(result: unknown): void;
  reject(error: DonegateError): void;
  onProgress(progress: Progress): void;
}

export interface Request {
  readonly answer: Promise<unknown>;
  cancel(): void;
  /** It no longer keeps this program from ending. */
  forget(): void;
}

/** Gates with the same settings share a process, since nothing says when a `new Gate()` is out of use. */
const shared = new Map<string, Process>();

export class Process {
  readonly #key: string;
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #closed: Promise<void>;
  readonly #pending = new Map<string, Pending>();
  #users = 0;
  #ending: DonegateError | undefined;

  /** Each call needs one of `release`. */
  static acquire(settings: Settings): Process {
    const key = JSON.stringify(settings);
    const found = shared.get(key) ?? new Process(key, settings);
    shared.set(key, found);
    found.#users += 1;
    return found;
  }

  private constructor(key: string, { flags, env }: Settings) {
    const binary = env.DONEGATE_BINARY || findBinary();
    const cannotStart = (cause: unknown): DonegateError =>
      new UnavailableError(`cannot start ${binary}: ${String(cause)}`, { cause });
    this.#key = key;
    try {
      // In a session of its own, so that Ctrl-C is this program's to answer.
      this.#child = spawn(binary, ["rpc", ...flags], { env, stdio: ["pipe", "pipe", "inherit"], detached: true });
    } catch (error) {
      throw cannotStart(error);
    }
    this.#child.on("error", (error) => this.#end(cannotStart(error)));
    this.#closed = new Promise((resolve) => {
      this.#child.on("close", (code, signal) => {
        this.#end(new UnavailableError(`the donegate binary has ended, with status ${code ?? signal}`));
        resolve();
      });
    });
    // If it has ended, "close" says why.
    this.#child.stdin.on("error", () => {});
    createInterface(this.#child.stdout).on("line", (line) => this.#receive(line));
    this.#keepAlive(false);
  }

  get isUsable(): boolean {
    return !this.#ending;
  }

  send(method: string, params: object, onProgress: (progress: Progress) => void): Request {
    // No command of the agent's can guess it, and so answer in the binary's place.
    const id = randomUUID();
    const answer = new Promise((resolve, reject) => {
      this.#write({ id, method, params });
      this.#pending.set(id, { resolve, reject, onProgress });
      this.#keepAlive(true);
    });
    return { answer, cancel: () => this.#write({ method: "cancel", params: { id } }), forget: () => this.#take(id) };
  }

  async release(): Promise<void> {
    this.#users -= 1;
    if (this.#users > 0) return;
    this.#end(new CancelledError("the gate was closed"));
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), WIND_DOWN_MS);
    await this.#closed;
    clearTimeout(timer);
  }

  #write(message: object): void {
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  #receive(line: string): void {
    try {
      this.#route(JSON.parse(line) as Message);
    } catch (cause) {
      this.#end(new UnavailableError("the donegate binary does not speak donegate's protocol", { cause }));
    }
  }

  #route(message: Message): void {
    if ("method" in message) {
      const { id, ...progress } = message.params;
      if (message.method === "progress") this.#pending.get(id)?.onProgress(progress);
      return;
    }
    const error = message.error && errorOf(message.error.data);
    if (message.id === null) this.#end(error ?? new UnavailableError("the donegate binary answered no call"));
    else if (error) this.#take(message.id)?.reject(error);
    else this.#take(message.id)?.resolve(message.result);
  }

  #take(id: string): Pending | undefined {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    this.#keepAlive(this.#pending.size > 0);
    return pending;
  }

  /** An idle process does not keep this program from ending, and ends with it. */
  #keepAlive(isBusy: boolean): void {
    for (const handle of [this.#child, this.#child.stdin as Socket, this.#child.stdout as Socket]) {
      if (isBusy) handle.ref();
      else handle.unref();
    }
  }

  #end(error: DonegateError): void {
    if (shared.get(this.#key) === this) shared.delete(this.#key);
    this.#ending ??= error;
    this.#child.stdin.end();
    for (const id of this.#pending.keys()) this.#take(id)?.reject(this.#ending);
  }
}

function errorOf({ kind, error, path = "", line }: Failure): DonegateError {
  switch (kind) {
    case "contract":
      return new ContractError(error, path, line);
    case "usage":
      return new UsageError(error);
    case "refused":
      return new RefusedError(error);
    case "cancelled":
      return new CancelledError(error);
    default:
      return new UnavailableError(error);
  }
}
