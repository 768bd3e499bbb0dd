// The fake host, as a probe's author uses it.

import assert from "node:assert/strict";
import test from "node:test";

import { runFake } from "../donegate-fake.js";
import { ProbeError, defineProbe, git, glob, query, readText, run } from "../donegate-probe.js";

async function observed(look, answers) {
  const check = async () => [{ name: "it", passed: true, expected: "", observed: String(await look()) }];
  const probe = defineProbe({ name: "it", version: "0", summary: "", options: {}, check });
  return (await runFake(probe.check, {}, answers)).findings[0].observed;
}

test("ordinary code sees its files and pages", async () => {
  const files = { "docs/a.md": "one", "docs/.b.md": "", "c.txt": "" };
  assert.equal(await observed(() => glob("**/*.md").map(readText), { files }), "one");
  await assert.rejects(observed(() => readText("b.md"), { files }), { kind: "not-found" });
  const http = { "https://a.example/": { status: 302, headers: { Location: "/b" } }, "https://a.example/b": "there" };
  assert.equal(await observed(async () => (await fetch("https://a.example/")).text(), { http }), "there");
});

test("each kind of request gets its answer", async () => {
  assert.equal(await observed(() => query("a.db", "SELECT 1"), { sql: { "SELECT 1": [[1]] } }), "1");
  assert.equal(await observed(() => run(["make", "test"]).code, { run: { "make test": { code: 2 } } }), "2");
  assert.equal(await observed(() => git.remoteUrl(".", "origin"), { calls: { "git.remoteUrl": "abc" } }), "abc");
  const http = { "https://a.example/": new ProbeError("unavailable", "refused") };
  await assert.rejects(observed(() => fetch("https://a.example/"), { http }), { kind: "unavailable" });
});

test("a request with no answer fails the test, even if it is caught", async () => {
  await assert.rejects(observed(() => fetch("https://a.example/").catch(String)), /GET https:\/\/a.example\//);
});
