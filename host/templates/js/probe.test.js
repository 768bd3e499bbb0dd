// Run with `node --test`. It needs no build.

import assert from "node:assert/strict";
import test from "node:test";

import { runFake } from "../donegate-fake.js";
import { check } from "../probe.js";

test("a first line without a hash fails", async () => {
  const { findings } = await runFake(check, { path: "a.md" }, { files: { "a.md": "Just some text.\n# Title" } });
  assert.deepEqual([findings[0].passed, findings[0].observed], [false, "Just some text."]);
});
