/// <reference lib="esnext.disposable" preserve="true" />

/** The gate. Each method is one call to the binary. */

import { Call, type Waiting } from "./call.js";
import { absolute, type ContractSource, type Path, refuseOthers, source, values, type Vars } from "./contract.js";
import { CancelledError, UsageError } from "./errors.js";
import { Process, type Settings } from "./process.js";
import { type Progress, readStatus, readTick, type Status, type StatusJson, type Tick, type TickJson } from "./results.js";

export interface GateOptions {
  /** The state folder, in place of `$DONEGATE_HOME`. The ledger is then in it too. */
  readonly home?: Path;
  /** The `postgres://` URL of a team's ledger. */
  readonly ledger?: string;
  /** Whose key signs. */
  readonly identity?: string;
  /** Capabilities to deny, whatever a contract grants. */
  readonly deny?: readonly ("read" | "http" | "git" | "sql" | "run")[];
  /** Run a command only if it is confined in full. */
  readonly confined?: boolean;
  /** What the checks get, in place of `process.env` as it is now. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

export interface RemoteOptions {
  /** The server's bearer token, in place of `$DONEGATE_TOKEN`. */
  readonly token?: string;
  /** The contract to ask for, in place of the local one, which must otherwise be the server's. */
  readonly name?: string;
}

export interface CallOptions {
  readonly vars?: Vars;
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
}

export interface TickOptions extends CallOptions {
  /** Run these checks alone, or those with `tags`. A subset is never done. */
  readonly only?: readonly string[];
  readonly tags?: readonly string[];
  /** Text to bind into the verdict, which `verify` can ask for. */
  readonly nonce?: string;
  /** Run only if the contract and its protected files are as they were approved. */
  readonly approved?: boolean;
  readonly onProgress?: (progress: Progress) => void;
}

/** As for `donegate verify`. One that is there and `undefined` is an error, and not a demand that is dropped. */
export interface VerifyOptions {
  /** Public keys as PEM, or files with those. The default is the keys that this gate trusts. */
  readonly keys?: readonly Path[];
  readonly contract?: ContractSource;
  readonly vars?: Vars;
  readonly nonce?: string;
  readonly maxAgeMs?: number;
  readonly commit?: string;
  readonly subjects?: readonly Path[];
  readonly confined?: "partial" | "full";
  readonly approved?: boolean;
}

const unclosed = new FinalizationRegistry((process: Process) => void process.release());

/**
 * Runs ticks, signs them and records them, in one child process that starts at the first call.
 * The process ends with `close`, or with this program, which it does not keep from ending.
 */
export class Gate {
  #settings: Settings;
  #process: Process | undefined;
  readonly #calls = new Set<Call>();

  constructor({ home, ledger, identity, deny = [], confined, env = process.env, ...others }: GateOptions = {}) {
    refuseOthers(others);
    const flags = [deny].flat().map((kind) => `--deny=${kind}`);
    if (identity !== undefined) flags.push(`--as=${identity}`);
    if (confined) flags.push("--confined");
    const own = { ...env };
    if (home !== undefined) Object.assign(own, { DONEGATE_HOME: absolute(home), DONEGATE_LEDGER: "" });
    if (ledger !== undefined) own.DONEGATE_LEDGER = ledger;
    this.#settings = { flags, env: own };
  }

  /**
   * A gate that has `donegate serve` run its ticks, and believes only a fresh receipt under `key`.
   * @param url The server's URL, or `unix:` and a path.
   * @param key Its public key as PEM, or a file with that.
   */
  static remote(url: string, key: Path, { token, name, ...others }: RemoteOptions = {}): Gate {
    refuseOthers(others);
    const gate = new Gate();
    const flags = [`--server=${url}`, `--key=${keyOf(key)}`, ...(name === undefined ? [] : [`--name=${name}`])];
    gate.#settings = { flags, env: { ...process.env, DONEGATE_TOKEN: token ?? process.env.DONEGATE_TOKEN } };
    return gate;
  }

  /**
   * Runs every check once, and records a signed verdict. A check that fails is no error.
   * @param contract The default is the nearest done.toml upwards.
   */
  async tick(contract?: ContractSource, options: TickOptions = {}): Promise<Tick> {
    const { vars, only, tags, nonce, approved, signal, timeoutMs, onProgress, ...others } = options;
    refuseOthers(others);
    const params = { contract: source(contract), vars: values(vars), only, tags, nonce, approved };
    return readTick((await this.call("tick", params, { signal, timeoutMs, onProgress })) as TickJson);
  }

  /** Says whether the last verdict still holds, without running a check. */
  async status(contract?: ContractSource, options: CallOptions = {}): Promise<Status> {
    return readStatus((await this.#callOn("status", contract, options)) as StatusJson);
  }

  /**
   * Gives a receipt's tick if that is authentic, as expected and done. Else it throws `RefusedError`.
   * @param receipt Its text, or the URL of its file.
   */
  async verify(receipt: string | URL, options: VerifyOptions = {}): Promise<Tick> {
    const { keys, contract, vars, nonce, maxAgeMs, commit, subjects, confined, approved, ...others } = options;
    refuseOthers(others);
    if (typeof receipt !== "string" && !(receipt instanceof URL)) throw new UsageError("`verify` takes a receipt, such as `tick.receipt`");
    for (const [name, value] of Object.entries(options)) {
      if (value === undefined || value === null || (typeof value === "number" && !Number.isFinite(value))) {
        throw new UsageError(`\`${name}\` is ${value}; give it a value, or leave it out`);
      }
    }
    const params = {
      receipt: receipt instanceof URL ? { path: absolute(receipt) } : { text: receipt },
      keys: keys && [keys].flat().map(keyOf),
      contract: approved || contract !== undefined ? source(contract) : undefined,
      vars: values(vars),
      max_age_ms: maxAgeMs && Math.round(maxAgeMs),
      subjects: subjects && [subjects].flat().map(absolute),
      nonce,
      commit,
      confined,
      approved,
    };
    return readTick((await this.call("verify", params)) as TickJson);
  }

  /**
   * Pins a contract and the tests as they are now, as `donegate approve --yes` does.
   * Call it only on work that you trust: after an agent has been there, it accepts what that did.
   */
  async approve(contract?: Path, options: CallOptions = {}): Promise<void> {
    await this.#callOn("approve", contract, options);
  }

  /** The key that this gate's receipts verify against, as PEM. */
  async publicKey(): Promise<string> {
    return (await this.call("key", {})) as string;
  }

  /** Cancels the calls that are under way, and ends the process. A later call starts another. */
  async close(): Promise<void> {
    const calls = [...this.#calls];
    const process = this.#process;
    this.#process = undefined;
    unclosed.unregister(this);
    for (const call of calls) call.abandon(new CancelledError("the gate was closed"));
    await Promise.allSettled(calls.map((call) => call.result));
    await process?.release();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  /** @internal */
  async call(method: string, params: object, waiting: Waiting = {}): Promise<unknown> {
    if (!this.#process?.isUsable) {
      this.#process = Process.acquire(this.#settings);
      unclosed.register(this, this.#process, this);
    }
    const call = new Call(this.#process, method, params, waiting);
    this.#calls.add(call);
    try {
      return await call.result;
    } finally {
      this.#calls.delete(call);
    }
  }

  #callOn(method: string, contract: ContractSource | undefined, options: CallOptions): Promise<unknown> {
    const { vars, signal, timeoutMs, ...others } = options;
    refuseOthers(others);
    return this.call(method, { contract: source(contract), vars: values(vars) }, { signal, timeoutMs });
  }
}

function keyOf(key: Path): string {
  return typeof key === "string" && key.includes("-----BEGIN") ? key.trim() : absolute(key);
}
