/** Contracts and variables, as the binary takes them. */

import { isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";

import { UsageError } from "./errors.js";

export type Path = string | URL;
export type Vars = Readonly<Record<string, string>>;
export type Value = string | number | boolean | readonly Value[] | { readonly [key: string]: Value };

/**
 * A contract that is built in code, and so is out of an agent's reach.
 * Strings are templates, as in a file, so pass text from outside as a variable.
 */
export interface Contract {
  readonly name: string;
  /** Each has the keys of a `[check.NAME]` table. */
  readonly checks: Readonly<Record<string, { readonly probe: string; readonly [key: string]: Value }>>;
  /** The folder that its paths start from. The default is the current one. */
  readonly root?: Path;
  /** The defaults of its variables. */
  readonly vars?: Vars;
}

/** A file, its folder, or a contract in code. */
export type ContractSource = Path | Contract;

/**
 * The binary keeps the folder that it started in, and this process may not.
 * @internal
 */
export function absolute(path: Path): string {
  if (path instanceof URL) return fileURLToPath(path);
  if (typeof path !== "string" || !path) throw new UsageError(`a path is a string or a URL, not ${JSON.stringify(path)}`);
  // `resolve` would take ".." off before a link is followed.
  return isAbsolute(path) ? path : `${process.cwd()}/${path}`;
}

/** @internal */
export function source(contract: ContractSource | undefined): object {
  if (contract === undefined) return { nearest: process.cwd() };
  if (contract === null || contract instanceof URL || typeof contract !== "object") return { path: absolute(contract) };
  if (!contract.checks) throw new UsageError("the contract comes first, as a path or `{ name, checks }`, and then the options");
  requirePlain(contract.checks, "checks");
  return { inline: { ...contract, root: absolute(contract.root ?? "."), vars: values(contract.vars) } };
}

/** @internal */
export function values(vars: Vars = {}): Vars {
  requirePlain(vars, "vars");
  for (const [name, value] of Object.entries(vars)) {
    if (typeof value !== "string") throw new UsageError(`\`vars.${name}\` must be a string, not ${JSON.stringify(value)}`);
  }
  return { ...vars };
}

/** JSON drops an `undefined`, and makes `{}` of a Map or a RegExp. A criterion would go with it. */
function requirePlain(value: unknown, place: string): void {
  if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return;
  const kind = Object.prototype.toString.call(value);
  if (kind !== "[object Object]" && kind !== "[object Array]") {
    throw new UsageError(`\`${place}\` is ${String(value)}; use a string, a number, a boolean, a list or a plain object`);
  }
  for (const [key, inner] of Object.entries(value as object)) requirePlain(inner, `${place}.${key}`);
}

/**
 * A misspelt `nonce` would otherwise be a demand that is never made.
 * @internal
 */
export function refuseOthers(others: object): void {
  const [name] = Object.keys(others);
  if (name === undefined) return;
  if (name === "0") throw new UsageError("options are an object, such as `{ vars }`, and a contract is given to `tick`");
  const hint = name === "timeout" || name === "maxAge" ? `; a time is in milliseconds, as \`${name}Ms\`` : "";
  throw new UsageError(`there is no option \`${name}\` here${hint}`);
}
