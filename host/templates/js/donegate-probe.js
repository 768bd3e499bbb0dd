// Write a donegate probe: declare its options, and return findings.
//
// A host call that has no answer throws a ProbeError. Let it through, and the
// check fails or is blocked as it should. The global fetch() works too, under
// the `http` grant.

import * as files from "donegate:probe/files@1.1.0";
import * as git from "donegate:probe/git@1.1.0";
import * as process from "donegate:probe/process@1.1.0";
import * as sql from "donegate:probe/sql@1.1.0";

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

/**
 * @template {unknown[]} A
 * @template R
 * @param {(...args: A) => R} call
 * @returns {(...args: A) => R}
 */
function throwing(call) {
  return (...args) => {
    try {
      return call(...args);
    } catch (error) {
      const { payload } = /** @type {ProbeError} */ (error);
      throw payload ? new ProbeError(payload.tag, payload.val) : error;
    }
  };
}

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
};

export const readBytes = throwing(files.read);
export const readRange = throwing(files.readRange);
export const stat = throwing(files.stat);
export const gitResolve = throwing(git.resolve);
export const gitRemoteUrl = throwing(git.remoteUrl);
export const gitRemoteRef = throwing(git.remoteRef);
export const gitRemoteContains = throwing(git.remoteContains);
export const gitChanges = throwing(git.changes);
export const gitCompare = throwing(git.compare);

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
  return throwing(files.glob)(pattern, { exclude: [], skipHidden: true, skipIgnored: false, filesOnly: true });
}

/**
 * Runs one read-only statement, and returns its rows. Integers come as bigints.
 * @param {string} database
 * @param {string} statement
 * @param {(string | number | bigint | boolean | Uint8Array | null)[]} parameters
 */
export function query(database, statement, parameters = []) {
  /** @type {Record<string, string>} */
  const tags = { string: "text", number: "real", bigint: "integer", boolean: "boolean", object: "blob" };
  const bound = parameters.map((given) => {
    const val = typeof given === "number" && Number.isSafeInteger(given) ? BigInt(given) : given;
    return { value: /** @type {sql.Value} */ ({ tag: val === null ? "null" : tags[typeof val], val }) };
  });
  const { rows } = throwing(sql.query)(database, statement, bound);
  return rows.map((row) => row.map((value) => (value.tag === "null" ? null : value.val)));
}

/**
 * Runs a granted command. The code is negative for a signal.
 * @param {string[]} argv
 */
export function run(argv) {
  const { exit, merged } = throwing(process.run)({ argv, dir: ".", env: [] });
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
        if (error instanceof ProbeError) throw error.payload;
        console.error(`${error instanceof Error ? error.stack : ""}${error}`);
        throw error instanceof Error ? error : new Error(String(error));
      }
    },
  };
}
