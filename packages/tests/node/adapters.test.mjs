// What the programs of the docs leave out. test_adapters.py starts this, and has the model.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { Agent, MemorySession, Runner, tool } from "@openai/agents";
import { Guard, NotDoneError } from "donegate";
import { query } from "donegate/claude-agent-sdk";
import { PausedError, runUntilDone } from "donegate/openai-agents";
import { z } from "zod";

const PROMPT = "Write the sales report.";

test("a result of Claude's that no stop has led to gets a tick", async () => {
  const results = [];
  await assert.rejects(async () => {
    for await (const message of query(new Guard(), { prompt: "/context" })) results.push(message.type);
  }, NotDoneError);
  assert.ok(!results.includes("result"));
});

test("a paused run is not done, and goes on with its session and its runner", async () => {
  const writeFile = tool({
    name: "write_file",
    description: "Writes a file.",
    parameters: z.object({ path: z.string(), text: z.string() }),
    needsApproval: true,
    execute: ({ path, text }) => writeFileSync(path, text),
  });
  const [agent, guard] = [new Agent({ name: "writer", tools: [writeFile] }), new Guard()];
  const options = { session: new MemorySession(), runner: new Runner() };
  let ended = await runUntilDone(guard, agent, PROMPT, options).catch((error) => error);
  while (ended instanceof PausedError) {
    const { result, conversation } = ended;
    result.state.approve(result.interruptions[0]);
    await assert.rejects(runUntilDone(guard, agent, result.state, options), /`conversation`/);
    ended = await runUntilDone(guard, agent, result.state, { ...options, conversation }).catch((error) => error);
  }
  assert.equal(ended.finalOutput, "All done.", ended.stack);
  assert.equal(JSON.stringify(await options.session.getItems()).split(PROMPT).length, 2);
});
