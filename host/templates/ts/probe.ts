import { type Finding, defineProbe, option, readText } from "./donegate-probe.js";

export const { describe, check } = defineProbe({
  name: "my-probe",
  version: "0.1.0",
  summary: "A Markdown file starts with a heading.",
  options: { path: option.path("The file to read.") },
  needs: { read: "${path}" },

  check({ path }): Finding[] {
    const [first] = readText(path).split("\n");
    const passed = first.startsWith("# ");
    return [{ name: "heading", passed, expected: "a line such as # Title", observed: first, path, line: 1 }];
  },
});
