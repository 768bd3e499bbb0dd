// Write a donegate probe: declare its options, and return findings.
//
// A host call that has no answer throws a ProbeError. Let it through, and the
// check fails or is blocked as it should. The global fetch() works too, under
// the `http` grant.

import { fetchOver } from "./donegate-fetch.js";

/**
 * The interfaces of wit/probe.wit. `donegate probe build` writes their types to build/types.
 * @typedef {object} Host
 * @property {typeof import("donegate:probe/console@1.1.0")} console
 * @property {typeof import("donegate:probe/files@1.1.0")} files
 * @property {typeof import("donegate:probe/git@1.1.0")} git
 * @property {typeof import("donegate:probe/http@1.1.0")} http
 * @property {typeof import("donegate:probe/process@1.1.0")} process
 * @property {typeof import("donegate:probe/review@1.1.0")} review
 * @property {typeof import("donegate:probe/sql@1.1.0")} sql
 * @property {typeof import("donegate:probe/workspace@1.1.0")} workspace
 */

/** @typedef {string | number | bigint | boolean | Uint8Array | null} SqlValue */

/**
 * One comparison. Lines and columns count from 1.
 * @typedef {object} Finding
 * @property {string} name
 * @property {boolean} passed
 * @property {string} expected
 * @property {string} observed
 * @property {string} [path]
 * @property {number} [line]
 * @property {number} [column]
 */

/**
 * @template T
 * @typedef {{ schema: object, required: boolean, fallback?: T }} Option
 */

/** `not-found` and `invalid` fail the check. The others block it. */
export class ProbeError extends Error {
  /**
   * @param {"denied" | "not-found" | "invalid" | "unavailable" | "too-large"} kind
   * @param {string} message
   */
  constructor(kind, message) {
    super(message);
    this.kind = kind;
    // The bindings read this.
    this.payload = { tag: kind, val: message };
  }
}

/** @type {Host | undefined} */
let connected;

/**
 * Sends host calls and fetch() to the real host, or to a fake.
 * @param {Host} host
 * @returns {() => void} Undoes that.
 */
export function connect(host) {
  const { fetch } = globalThis;
  connected = host;
  globalThis.fetch = fetchOver((requests) =>
    http.sendAll(requests).map(({ tag, val }) => (tag === "ok" ? val : new ProbeError(val.tag, val.val))),
  );
  return () => {
    connected = undefined;
    globalThis.fetch = fetch;
  };
}

/**
 * An interface whose functions throw a ProbeError.
 * @template {keyof Host} Name
 * @param {Name} name
 * @returns {Host[Name]}
 */
function throwing(name) {
  /** @type {(target: object, key: string) => Function} */
  const get =
    (_, key) =>
    (/** @type {unknown[]} */ ...args) => {
      if (!connected) throw new Error(`${name}.${key} needs a host; in a test, use runFake() of donegate-fake.js`);
      try {
        return /** @type {Function} */ (Reflect.get(connected[name], key))(...args);
      } catch (error) {
        const { payload } = /** @type {ProbeError} */ (error);
        throw payload ? new ProbeError(payload.tag, payload.val) : error;
      }
    };
  return /** @type {Host[Name]} */ (new Proxy({}, { get }));
}

export const files = throwing("files");
export const git = throwing("git");
export const http = throwing("http");
export const process = throwing("process");
export const review = throwing("review");
export const sql = throwing("sql");
export const workspace = throwing("workspace");

/**
 * @template T
 * @param {object} schema
 * @returns {(description: string, fallback?: T) => Option<T>}
 */
function optionOf(schema) {
  return (description, fallback) => ({
    schema: { ...schema, description, default: fallback },
    required: fallback === undefined,
    fallback,
  });
}

/** @typedef {(description: string, fallback?: string) => Option<string>} TextOption */

/** Each takes a description, and a default if the option may be left out. */
export const option = {
  text: /** @type {TextOption} */ (optionOf({ type: "string" })),
  path: /** @type {TextOption} */ (optionOf({ type: "string", format: "path", minLength: 1 })),
  glob: /** @type {TextOption} */ (optionOf({ type: "string", format: "glob", minLength: 1 })),
  url: /** @type {TextOption} */ (optionOf({ type: "string", format: "url" })),
  /** @type {(description: string, fallback?: string[]) => Option<string[]>} */
  texts: optionOf({ type: "array", items: { type: "string" } }),
  /** @type {(description: string, fallback?: number) => Option<number>} */
  integer: optionOf({ type: "integer" }),
  /** @type {(description: string, fallback?: number) => Option<number>} */
  number: optionOf({ type: "number" }),
  /** @type {(description: string, fallback?: boolean) => Option<boolean>} */
  flag: optionOf({ type: "boolean" }),
  /** @type {(description: string, fallback?: Record<string, string>) => Option<Record<string, string>>} */
  table: optionOf({ type: "object", additionalProperties: { type: "string" } }),
};

export const readBytes = files.read;
export const readRange = files.readRange;
export const stat = files.stat;
export const gitResolve = git.resolve;
export const gitRemoteUrl = git.remoteUrl;
export const gitRemoteRef = git.remoteRef;
export const gitRemoteContains = git.remoteContains;
export const gitChanges = git.changes;
export const gitCompare = git.compare;

/**
 * Hands a value to the checks that need this one. The probe needs a `capture` option for that.
 * @param {string} name
 * @param {string | number | boolean} value
 * @returns {Finding}
 */
export function captured(name, value) {
  return { name: `capture.${name}`, passed: true, expected: "a value", observed: String(value) };
}

/**
 * Reads UTF-8 or UTF-16, with or without a byte order mark. CRLF becomes LF.
 * @param {string} path
 */
export function readText(path) {
  const bytes = readBytes(path);
  const encoding = { 0xfffe: "utf-16le", 0xfeff: "utf-16be" }[(bytes[0] << 8) | bytes[1]] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replaceAll("\r\n", "\n");
  } catch {
    throw new ProbeError("invalid", `${path} is not text; save it as UTF-8`);
  }
}

/**
 * Lists the files that match. As in a shell, `*` leaves out hidden files.
 * @param {string} pattern
 */
export function glob(pattern) {
  return files.glob(pattern, { exclude: [], skipHidden: true, skipIgnored: false, filesOnly: true });
}

/**
 * As the WIT has it.
 * @param {SqlValue} given
 */
export function sqlValue(given) {
  /** @type {Record<string, string>} */
  const tags = { string: "text", number: "real", bigint: "integer", boolean: "boolean", object: "blob" };
  const val = typeof given === "number" && Number.isSafeInteger(given) ? BigInt(given) : given;
  return /** @type {import("donegate:probe/sql@1.1.0").Value} */ ({ tag: val === null ? "null" : tags[typeof val], val });
}

/**
 * Runs one read-only statement, and returns its rows. Integers come as bigints.
 * @param {string} database
 * @param {string} statement
 * @param {SqlValue[]} parameters
 */
export function query(database, statement, parameters = []) {
  const bound = parameters.map((given) => ({ value: sqlValue(given) }));
  const { rows } = sql.query(database, statement, bound);
  return rows.map((row) => row.map((value) => (value.tag === "null" ? null : value.val)));
}

/**
 * Runs a granted command. The code is negative for a signal.
 * @param {string[]} argv
 */
export function run(argv) {
  const { exit, merged } = process.run({ argv, dir: ".", env: [] });
  return { code: exit.tag === "code" ? exit.val : -exit.val, output: new TextDecoder().decode(merged) };
}

/**
 * Gives the two exports of a probe.
 * @template {Record<string, Option<unknown>>} O
 * @param {object} probe
 * @param {string} probe.name
 * @param {string} probe.version
 * @param {string} probe.summary
 * @param {O} probe.options
 * @param {object} [probe.needs] Like a contract's `allow`, with `${name}` for an option. It is shown, and grants nothing.
 * @param {(options: { [K in keyof O]: NonNullable<O[K]["fallback"]> }) => Finding[] | Promise<Finding[]>} probe.check
 */
export function defineProbe({ name, version, summary, options, needs, check }) {
  const entries = Object.entries(options);
  const optionsSchema = JSON.stringify({
    type: "object",
    properties: Object.fromEntries(entries.map(([key, { schema }]) => [key, schema])),
    required: entries.filter(([, { required }]) => required).map(([key]) => key),
    additionalProperties: false,
    "x-needs": needs,
  });
  const defaults = Object.fromEntries(entries.map(([key, { fallback }]) => [key, fallback]));

  /** @param {Finding} finding */
  const lower = ({ name, passed, expected, observed, path, line, column }) => {
    // A truthy value that is not true, such as a promise, is more likely a slip than a pass.
    if (typeof passed !== "boolean") throw new TypeError(`\`passed\` of finding "${name}" is not a boolean`);
    const location = path === undefined ? undefined : { path, line, column };
    return { name, passed, expected: String(expected), observed: String(observed), location };
  };
  return {
    describe: () => ({ name, version, summary, optionsSchema }),
    check: async (/** @type {string} */ json) => {
      try {
        return (await check({ ...defaults, ...JSON.parse(json) })).map(lower);
      } catch (error) {
        throw report(error);
      }
    },
  };
}

/**
 * Gives what the bindings take for an error, unless it is a crash.
 * @param {unknown} error
 */
function report(error) {
  // fetch() throws a TypeError, with the host's as its cause.
  for (let cause = error, depth = 0; cause instanceof Error && depth < 10; cause = cause.cause, depth++) {
    if (cause instanceof ProbeError) return cause.payload;
  }
  const { name } = Object(error);
  if (name === "TimeoutError" || name === "AbortError") return { tag: "unavailable", val: String(error) };
  if (error instanceof Error) console.error(error.stack);
  connected?.console.crash(error instanceof Error ? String(error) : `it threw ${JSON.stringify(error)}`);
  return error;
}
