// A reporter for `node --test`, in the shape of jest's JSON. Node 20's JUnit names no files.

import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";

// A runner that a test starts must not write over this one's report.
const report = process.env.DONEGATE_REPORT;
delete process.env.DONEGATE_REPORT;

/** @param {AsyncIterable<{ type: string, data: any }>} events */
export default async function* reporter(events) {
  /** @type {string[]} */
  const titles = [];
  const testResults = [];
  for await (const { type, data } of events) {
    if (type === "test:stdout" || type === "test:stderr") yield data.message;
    if (type === "test:start") titles[data.nesting] = data.name;
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    const failed = type === "test:fail";
    if (data.details?.type === "suite" && (!failed || error?.failureType === "subtestsFailed")) continue;

    const isCanary = data.name.startsWith("donegate_canary");
    const excused = data.skip || (!isCanary && (data.todo || data.expectFailure));
    const isFile = data.nesting === 0 && resolve(data.name) === data.file;
    const test = {
      ancestorTitles: titles.slice(0, data.nesting),
      title: isFile ? "(the file)" : data.name,
      status: excused ? "skipped" : failed ? "failed" : "passed",
      failureMessages: failed ? [String(error?.cause?.message ?? error?.message)] : [],
    };
    testResults.push({ name: data.file, assertionResults: [test] });
  }
  if (report) writeFileSync(report, JSON.stringify({ testResults }));
}
