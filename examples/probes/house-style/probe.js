// Checks prose against a rules file:
//   { "filler": ["very"], "hedges": ["it seems"], "banned_scripts": ["Cyrillic"] }

import { ProbeError, defineProbe, glob, option, readText } from "./donegate-probe.js";

// The engine has no Unicode properties, so these are the scripts' main blocks.
/** @type {Record<string, string>} */
const SCRIPTS = {
  Arabic: "\u0620-\u064A",
  Cyrillic: "\u0400-\u0482",
  Greek: "\u0391-\u03C9",
  Han: "\u3400-\u4DBF\u4E00-\u9FFF",
  Hangul: "\uAC00-\uD7A3",
  Hebrew: "\u05D0-\u05EA",
  Kana: "\u3041-\u3096\u30A1-\u30FA",
};

export const { describe, check } = defineProbe({
  name: "house-style",
  version: "0.1.0",
  summary: "Prose has no filler word, hedge or banned script.",
  options: { path: option.glob("The files to read."), rules: option.path("The rules, in JSON.") },

  check({ path: pattern, rules: rulesPath }) {
    const rules = readRules(rulesPath);
    const paths = glob(pattern);
    const breaches = paths.flatMap((path) => {
      const prose = withoutCode(readText(path));
      return rules.flatMap(({ name, regex }) =>
        [...prose.matchAll(regex)].map(({ 0: observed, index }) => {
          const before = prose.slice(0, index).split("\n");
          const column = [...before[before.length - 1]].length + 1;
          return { name, passed: false, expected: "none", observed, path, line: before.length, column };
        }),
      );
    });
    return [{ name: "files", passed: paths.length > 0, expected: "at least 1", observed: `${paths.length}` }, ...breaches];
  },
});

/** @param {string} path */
function readRules(path) {
  const text = readText(path);
  try {
    /** @type {Record<string, string[]>} */
    const lists = JSON.parse(text);
    const rules = Object.entries(lists).flatMap(([name, list]) => list.map((item) => ({ name, regex: compile(name, item) })));
    if (rules.length === 0) throw new Error("it has no rule");
    return rules;
  } catch (error) {
    throw new ProbeError("invalid", `${path}: ${/** @type {Error} */ (error).message}`);
  }
}

/**
 * @param {string} kind
 * @param {string} item
 */
function compile(kind, item) {
  if (kind === "filler" || kind === "hedges") {
    const words = item.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+");
    return new RegExp(`(?<![\\w-])${words}(?![\\w-])`, "gi");
  }
  if (kind !== "banned_scripts") throw new Error(`unknown key ${kind}; use filler, hedges or banned_scripts`);
  if (!SCRIPTS[item]) throw new Error(`unknown script ${item}; use one of ${Object.keys(SCRIPTS).join(", ")}`);
  return new RegExp(`[${SCRIPTS[item]}]+`, "g");
}

/**
 * Blanks code, and keeps every position.
 * @param {string} text
 */
function withoutCode(text) {
  return text.replace(/^```[^]*?^```|`[^`\n]+`/gm, (code) => code.replace(/[^\n]/g, " "));
}
