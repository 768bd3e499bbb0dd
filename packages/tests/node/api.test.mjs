// The Node API, over the binary in its package. test_node.py starts this in a project of its own.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { beforeEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

import * as donegate from "donegate";

const { Gate, Guard } = donegate;
const [TOP, CONTRACT] = [process.env.HOME, readFileSync("done.toml")];
const SLEEPS = { name: "slow", checks: { a: { probe: "command", run: ["sh", "-c", "echo $$ > pid; exec sleep 600"] } } };
let gate;

beforeEach((t) => {
  process.chdir(mkdtempSync(`${TOP}/prój ect`));
  process.env.DONEGATE_HOME = `${process.cwd()}-state`;
  writeFileSync("done.toml", CONTRACT);
  gate = new Gate();
  t.after(() => gate[Symbol.asyncDispose]());
});

const mend = () => writeFileSync("report.json", '{"total": 1}');
const cli = (args, env) => execFileSync("donegate", args, { env, encoding: "utf8" });
const log = () => JSON.parse(cli(["log", "--format", "json"])).map((tick) => tick.verdict).reverse();
const children = () => spawnSync("pgrep", ["-P", process.pid, "-x", "donegate"]).stdout.toString().match(/\d+/g) ?? [];
const fails = (call, kind, says = /./) => assert.rejects(call, (error) => error instanceof kind && says.test(error.message));

async function eventually(holds) {
  for (let tries = 0; tries < 3000; tries += 1, await sleep(20)) if (holds()) return holds();
  assert.fail("gave up waiting");
}

const sleeper = () => eventually(() => existsSync("pid") && readFileSync("pid", "utf8").trim());

test("a failing check is a result", async () => {
  writeFileSync("report.json", '{"total": 0}');
  const seen = [];
  const tick = await gate.tick("done.toml", { onProgress: (progress) => seen.push(progress) });
  assert.deepEqual([tick.verdict, tick.done], ["not-done", false]);
  assert.equal(tick.checks[0].findings.find((finding) => !finding.passed).observed, "0");
  assert.ok(tick.feedback.includes("$.total") && tick.checks[0].durationMs > 0);
  assert.deepEqual(seen, [{ event: "started", check: "report" }, { event: "finished", check: "report", status: "fail" }]);
  mend();
  assert.ok((await gate.tick(pathToFileURL("done.toml"))).done);
  assert.deepEqual(log(), ["not-done", "done"]);
});

test("anything else is a typed error", async () => {
  writeFileSync("typo.toml", "[check.a]\nprobe = 'file-parse'\npth = 'a'");
  await assert.rejects(gate.tick("typo.toml"), { name: "ContractError", line: 3, path: /typo.toml/ });
  const expecting = (expect) => ({ name: "c", checks: { a: { probe: "file-parse", path: "a.json", expect } } });
  for (const [call, says] of [
    [() => gate.tick("gone.toml"), /gone.toml/],
    [() => gate.tick({ vars: {} }), /comes first/],
    [() => gate.tick("done.toml", { timeout: 1 }), /timeoutMs/],
    [() => gate.tick("done.toml", { only: "a" }), /only: invalid type/],
    [async () => new Gate("done.toml"), /given to `tick`/],
    [async () => gate.verify(await gate.tick()), /tick.receipt/],
    [() => gate.tick(null), /a path is/],
    [() => gate.tick("done.toml", { vars: { slug: undefined } }), /vars.slug/],
    [() => gate.tick("done.toml", { aproved: true }), /no option `aproved`/],
    [() => gate.tick("done.toml", { timeoutMs: NaN }), /NaN/],
    [() => gate.tick(expecting({ "$.a": undefined })), /checks.a.expect.\$.a/],
    [() => gate.tick(expecting(new Map([["$.a", 1]]))), /Map/],
    [() => gate.verify("", { nonce: undefined }), /`nonce` is undefined/],
    [() => new Gate({ deny: ["ran"] }).tick(), /'ran'/],
  ]) {
    await fails(call, donegate.UsageError, says);
  }
  await fails(gate.tick("done.toml", { approved: true }), donegate.RefusedError, /not approved/);
  await fails(new Gate({ home: "typo.toml/state" }).tick(), donegate.UnavailableError, /typo.toml/);
  for (const [DONEGATE_BINARY, says] of [["/gone", /cannot start/], ["/bin/true", /status 0/], ["/bin/echo", /not speak/]]) {
    await fails(new Gate({ env: { DONEGATE_BINARY } }).tick(), donegate.UnavailableError, says);
  }
});

test("gates with the same settings share one process, which ends with the last", async () => {
  mend();
  const before = children();
  const gates = Array.from({ length: 200 }, () => new Gate());
  const ticks = await Promise.all(gates.map((each, number) => each.tick(undefined, { nonce: `n${number}` })));
  const started = children().filter((pid) => !before.includes(pid));
  assert.ok(ticks.every((tick) => tick.done) && started.length === 1);
  await Promise.all(gates.slice(1).map((each) => each.close()));
  await gates[0].verify(ticks[199].receipt, { nonce: "n199" });
  assert.ok(children().includes(started[0]));
  await gates[0].close();
  assert.ok(!children().includes(started[0]));
});

test("a contract in code takes variables as text", async () => {
  const checks = { z: { probe: "file-parse", path: "${name}.json" }, a: { probe: "command", run: ["true"] } };
  const [contract, vars] = [{ name: "job", checks, vars: { name: "report" } }, { name: "${x} *" }];
  writeFileSync("${x} *.json", "{}");
  assert.deepEqual((await gate.tick(contract, { vars })).checks.map((check) => check.name + check.status), ["zpass", "apass"]);
  assert.ok((await gate.status(contract, { vars })).done);
  assert.ok(!(await gate.tick(contract)).done && !(await gate.tick(contract, { vars, only: ["z"] })).done);
});

test("status and verify", async () => {
  assert.equal((await gate.status()).status, "never-run");
  const failed = await gate.tick();
  mend();
  const tick = await gate.tick("done.toml", { nonce: "n" });
  writeFileSync("receipt", tick.receipt);
  const [stranger, keys] = [new Gate({ home: "../stranger" }), [await gate.publicKey()]];
  assert.deepEqual(await stranger.verify(pathToFileURL("receipt"), { keys, contract: ".", maxAgeMs: 60_000 }), tick);
  await fails(gate.verify(failed.receipt), donegate.RefusedError, /not-done/);
  await fails(stranger.verify(tick.receipt), donegate.RefusedError);
  for (const options of [{ nonce: "other" }, { keys: [] }, { maxAgeMs: 0 }, { subjects: ["done.toml"] }, { approved: true }]) {
    await fails(gate.verify(tick.receipt, options), donegate.RefusedError);
  }
  writeFileSync("report.json", "{}");
  const { status, done, changed } = await gate.status();
  assert.deepEqual([status, done, changed], ["stale", false, ["report.json changed"]]);
});

const untilItRuns = () => execFileSync("sh", ["-c", "until test -s pid; do sleep 0.02; done"]);
for (const [how, kind, giveUp] of [
  ["a timeout", donegate.TimedOutError, () => gate.tick(SLEEPS, { timeoutMs: 2000, onProgress: untilItRuns })],
  ["a callback", RangeError, () => gate.tick(SLEEPS, { onProgress: () => untilItRuns() && "".repeat(-1) })],
  ["close", donegate.CancelledError, () => Promise.all([gate.tick(SLEEPS), sleeper().then(() => gate.close())])],
  [
    "a signal",
    donegate.CancelledError,
    () => {
      const controller = new AbortController();
      void sleeper().then(() => controller.abort());
      return gate.tick(SLEEPS, { signal: controller.signal });
    },
  ],
]) {
  test(`giving up by ${how} stops the command and records the tick`, async () => {
    await fails(giveUp(), kind);
    assert.ok(log().length === 1 && log()[0] !== "done");
    const command = await sleeper();
    await eventually(() => !existsSync(`/proc/${command}`));
    assert.equal((await gate.tick()).verdict, "not-done");
  });
}

test("a process that is killed fails its calls, and the next call starts another", async () => {
  const before = children();
  const ticking = gate.tick(SLEEPS);
  await sleeper();
  process.kill(Number(children().find((pid) => !before.includes(pid))), "SIGKILL");
  await fails(ticking, donegate.UnavailableError, /SIGKILL/);
  assert.equal((await gate.tick()).verdict, "not-done");
});

test("a remote gate believes only the pinned key", async (t) => {
  const env = { ...process.env, DONEGATE_HOME: `${process.cwd()}-server`, DONEGATE_TOKEN: "secret" };
  cli(["approve", "--yes"], env);
  const server = spawn("donegate", ["serve", "--listen", "127.0.0.1:0"], { env });
  t.after(() => server.kill());
  const url = (await once(createInterface(server.stdout), "line"))[0].split(" ").pop();
  writeFileSync("gate.pem", cli(["key", "show"], env));
  const remote = Gate.remote(url, "gate.pem", { token: "secret" });
  assert.equal((await remote.tick()).verdict, "not-done");
  mend();
  assert.ok((await remote.verify((await remote.tick()).receipt)).done);
  await fails(Gate.remote(url, await gate.publicKey(), { token: "secret" }).tick(), donegate.RefusedError, /not verify/);
  await fails(Gate.remote(url, "gate.pem", { token: "wrong" }).tick(), donegate.UsageError, /401/);
});

test("a guard gives feedback until done, and throws when its budget is spent", async () => {
  const ticks = [];
  const guard = new Guard("done.toml", { budget: 1, gate, onTick: (tick) => ticks.push(tick) });
  await fails(guard.begin(), donegate.RefusedError, /donegate approve/);
  await gate.approve();
  const turn = await guard.begin();
  assert.match(await turn.stop("Done!"), /no such file/);
  await assert.rejects(turn.stop("Really \ud83d"), { name: "NotDoneError", answer: "Really \ud83d" });
  await turn.begin();
  mend();
  assert.equal(await turn.stop(), undefined);
  assert.deepEqual([turn.outcome, ticks.length, log()], ["done", 3, ["not-done", "not-done", "done"]]);
  assert.match(cli(["log", "--events"]), /gave.up/);
});
