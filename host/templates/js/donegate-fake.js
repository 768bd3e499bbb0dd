// A fake host, to test a probe's logic in Node, with no build:
//
//     const { findings } = await runFake(check, { path: "a.md" }, { files: { "a.md": "# Title" } });
//
// It has no grants and no limits: `donegate probe test` tries those.

import { ProbeError, connect, sqlValue } from "./donegate-probe.js";

/** @import { Finding, Host, SqlValue } from "./donegate-probe.js" */
/** @import { Request as HttpRequest } from "donegate:probe/http@1.1.0" */
/** @typedef {string | Uint8Array} Content */

/**
 * What the host answers. A ProbeError in place of an answer is thrown.
 * @typedef {object} Answers
 * @property {Record<string, Content>} [files] By path.
 * @property {Record<string, Content | { status?: number, headers?: Record<string, string>, body?: Content } | ProbeError>} [http]
 *   By URL, or by "POST URL".
 * @property {Record<string, SqlValue[][] | ProbeError>} [sql] The rows for each statement.
 * @property {Record<string, { code?: number, output?: Content } | ProbeError>} [run] By the words of the command.
 * @property {Record<string, unknown>} [calls] For any function of the WIT, such as "git.remoteRef": a value or a function.
 */

/**
 * Runs a probe's `check`. It throws what the probe throws, and also if a request had no answer. Run one at a time.
 * @param {(options: string) => Promise<(Finding & { location?: object })[]>} check
 * @param {object} options
 * @param {Answers} answers
 * @returns {Promise<{ findings: Finding[], seen: unknown[][] }>} `seen` has each call's name and arguments.
 */
export async function runFake(check, options, answers = {}) {
  const fake = new Fake(answers);
  const disconnect = connect(fake.host());
  try {
    const findings = (await check(JSON.stringify(options))).map(({ location, ...rest }) => ({ ...rest, ...location }));
    if (fake.unanswered) throw fake.unanswered;
    return { findings, seen: fake.seen };
  } catch (error) {
    const { tag, val } = /** @type {ProbeError["payload"]} */ (error);
    throw fake.unanswered ?? (tag ? new ProbeError(tag, val) : error);
  } finally {
    disconnect();
  }
}

class Fake {
  /** @type {unknown[][]} */
  seen = [];
  /** @type {Error | undefined} */
  unanswered;

  /** @param {Answers} answers */
  constructor(answers) {
    this.answers = answers;
  }

  /** @returns {Host} */
  host() {
    /** @type {Record<string, unknown>} */
    const calls = {
      "files.read": this.read,
      "files.readRange": this.readRange,
      "files.stat": this.stat,
      "files.glob": this.glob,
      "http.send": this.send,
      "http.sendAll": this.sendAll,
      "http.allowed": true,
      "sql.query": this.query,
      "process.run": this.output,
      "process.runInCopy": this.output,
      "process.runScript": (/** @type {{ argv: string[] }} */ command) => [this.output(command), []],
      "review.request": undefined,
      "console.log": console.log,
      "console.crash": undefined,
      ...this.answers.calls,
    };
    /** @param {string} name */
    const call =
      (name) =>
      (/** @type {unknown[]} */ ...args) => {
        this.seen.push([name, ...args]);
        const answer = this.find(calls, name);
        return typeof answer === "function" ? answer.apply(this, args) : answer;
      };
    /** @param {string} group */
    const functions = (group) => new Proxy({}, { get: (_, name) => call(`${group}.${String(name)}`) });
    return new Proxy(/** @type {Host} */ ({}), { get: (_, group) => functions(String(group)) });
  }

  /**
   * @template T
   * @param {Record<string, T | ProbeError> | undefined} answers
   * @param {string[]} keys
   * @returns {T}
   */
  find(answers = {}, ...keys) {
    const key = keys.find((key) => Object.hasOwn(answers, key));
    if (key === undefined) throw (this.unanswered ??= new Error(`the fake host has no answer to \`${keys[0]}\``));
    const answer = answers[key];
    if (answer instanceof ProbeError) throw answer;
    return answer;
  }

  /** @param {string} path */
  stat(path) {
    const { files = {} } = this.answers;
    if (Object.hasOwn(files, plain(path))) return { kind: "file", size: BigInt(bytes(files[plain(path)]).length) };
    const isFolder = path === "." || Object.keys(files).some((file) => file.startsWith(`${plain(path)}/`));
    if (!isFolder) throw new ProbeError("not-found", `${path} does not exist`);
    return { kind: "folder", size: 0n };
  }

  /** @param {string} path */
  read(path) {
    if (this.stat(path).kind !== "file") throw new ProbeError("invalid", `${path} is a folder, not a file`);
    return bytes(this.find(this.answers.files, plain(path)));
  }

  /**
   * @param {string} path
   * @param {bigint} offset
   * @param {bigint} length
   */
  readRange(path, offset, length) {
    return this.read(path).slice(Number(offset), Number(offset + length));
  }

  /**
   * @param {string} pattern
   * @param {{ skipHidden: boolean }} filter
   */
  glob(pattern, { skipHidden }) {
    /** @type {Record<string, string>} */
    const wildcards = { "**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(", ",": "|", "}": ")" };
    const source = plain(pattern).replace(/\*\*\/?|[^\w/[\]-]/gu, (token) => wildcards[token] ?? `\\${token}`);
    const isHidden = (/** @type {string} */ path) => /(^|\/)\./.test(path);
    const paths = Object.keys(this.answers.files ?? {}).filter((path) => new RegExp(`^${source}$`).test(path));
    return paths.filter((path) => !skipHidden || !isHidden(path) || isHidden(plain(pattern))).sort();
  }

  /** @param {HttpRequest} request */
  send({ method, url }) {
    const reply = this.find(this.answers.http, `${method} ${url}`, url);
    const { status = 200, headers = {}, body = "" } = typeof reply === "string" || "length" in reply ? { body: reply } : reply;
    const listed = Object.entries(headers).map(([name, value]) => ({ name: name.toLowerCase(), value }));
    return { status, headers: listed, body: bytes(body) };
  }

  /** @param {HttpRequest[]} requests */
  sendAll(requests) {
    return requests.map((request) => {
      try {
        return { tag: "ok", val: this.send(request) };
      } catch (error) {
        return { tag: "err", val: error instanceof ProbeError ? error.payload : { tag: "unavailable", val: String(error) } };
      }
    });
  }

  /**
   * @param {string} _database
   * @param {string} statement
   */
  query(_database, statement) {
    return { columns: [], rows: this.find(this.answers.sql, statement).map((row) => row.map(sqlValue)) };
  }

  /** @param {{ argv: string[] }} command */
  output({ argv }) {
    const { code = 0, output = "" } = this.find(this.answers.run, argv.join(" "));
    const exit = code < 0 ? { tag: "signal", val: -code } : { tag: "code", val: code };
    return { exit, stdout: bytes(output), stderr: bytes(""), merged: bytes(output), truncated: false };
  }
}

/** @param {Content} content */
function bytes(content) {
  return typeof content === "string" ? new TextEncoder().encode(content) : content;
}

/** @param {string} path */
function plain(path) {
  return path.replace(/^(\.\/)+/, "");
}
