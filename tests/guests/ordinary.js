// Does what ordinary JavaScript does. `does` names a function below, and its answer is the one finding.

import { defineProbe, git, option, query, run } from "./donegate-probe.js";

/** @type {Record<string, (to: string) => unknown>} */
const things = {
  async get(url) {
    const response = await fetch(url);
    return `${response.status} ${response.url} ${await response.text()}`;
  },
  async post(url) {
    const headers = { "content-type": "application/json" };
    return (await fetch(url, { method: "POST", headers, body: '{"a": 1}' })).status;
  },
  hurried: (url) =>
    fetch(url, { signal: AbortSignal.timeout(100) }).then(
      ({ status }) => status,
      () => "timed out",
    ),
  async together(url) {
    const responses = await Promise.all([0, 1, 2, 3].map((index) => fetch(`${url}/${index}`)));
    return (await Promise.all(responses.map((response) => response.text()))).join(" ");
  },
  async thousands(url) {
    let count = 0;
    for (let index = 0; index < 1200; index++) count += Number((await fetch(url)).ok);
    const rest = await Promise.all(Array.from({ length: 1200 }, async () => (await fetch(url)).text()));
    return count + rest.length;
  },
  async random(url) {
    return `${(await fetch(url)).status} ${Math.random()} ${Date.now()}`;
  },
  capabilities(database) {
    const { code, output } = run(["echo", "hi"]);
    return `${git.resolve(".", "HEAD").currentBranch} ${query(database, "SELECT ?", [7])} ${code} ${output.trim()}`;
  },
  nothing: () => "nothing",
  crash(words) {
    throw new RangeError(words);
  },
};

export const { describe, check } = defineProbe({
  name: "ordinary",
  version: "0.1.0",
  summary: "It does an ordinary thing.",
  options: { does: option.text("What."), to: option.text("To what.", "") },
  check: async ({ does, to }) => [{ name: does, passed: true, expected: "", observed: `<${await things[does](to)}>` }],
});
