#!/usr/bin/env node
/** The `donegate` command of npm and npx. An installed hook does not come through here. */

import { spawn } from "node:child_process";
import { isatty } from "node:tty";

import { findBinary } from "./binary.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const BLOCKED = 3;

function fail(error: unknown): never {
  console.error(`error: ${error instanceof Error ? error.message : String(error)}`);
  process.exit(BLOCKED);
}

try {
  const child = spawn(process.env.DONEGATE_BINARY || findBinary(), process.argv.slice(2), { stdio: "inherit" });
  const forward = (signal: NodeJS.Signals): void => {
    // A terminal sends Ctrl-C to the binary too, and `serve` takes a second one as a reason not to wait.
    if (signal === "SIGINT" && isatty(0)) return;
    child.kill(signal);
  };
  for (const signal of SIGNALS) process.on(signal, forward);
  child.on("error", fail);
  child.on("exit", (code, signal) => {
    for (const each of SIGNALS) process.off(each, forward);
    process.exitCode = code ?? BLOCKED;
    if (signal) process.kill(process.pid, signal);
  });
} catch (error) {
  fail(error);
}
