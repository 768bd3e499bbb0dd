// Checks the links and images of Markdown files. Run `npm install` before the first build.

import { marked } from "marked";

import { type Finding, ProbeError, defineProbe, glob, option, readText, stat } from "./donegate-probe.js";

interface Link {
  path: string;
  href: string;
}

export const { describe, check } = defineProbe({
  name: "doc-links",
  version: "0.1.0",
  summary: "Each link in some Markdown files leads to a file that exists, or to a page that answers.",
  options: { files: option.glob("The Markdown files.") },
  needs: { read: "**", http: "public" },

  async check({ files }): Promise<Finding[]> {
    const paths = glob(files);
    const links = paths.flatMap(linksIn);
    const pages = new Map<string, Promise<string | undefined>>();
    const problems = await Promise.all(links.map((link) => problemOf(link, pages)));
    const broken = links.flatMap(({ path, href }, index): Finding[] => {
      const observed = problems[index];
      return observed ? [{ name: href, passed: false, expected: "it leads somewhere", observed, path }] : [];
    });
    const observed = `${paths.length}, with ${links.length} links`;
    return [{ name: "files", passed: paths.length > 0, expected: "at least 1", observed }, ...broken];
  },
});

function linksIn(path: string): Link[] {
  const links: Link[] = [];
  marked.walkTokens(marked.lexer(readText(path)), (token) => {
    if (token.type === "link" || token.type === "image") links.push({ path, href: token.href });
  });
  return links;
}

async function problemOf({ path, href }: Link, pages: Map<string, Promise<string | undefined>>) {
  const [target] = href.split("#");
  if (/^https?:/i.test(target)) {
    if (!pages.has(target)) pages.set(target, problemOfPage(target));
    return pages.get(target);
  }
  // A place in the same file, or another scheme, such as mailto.
  if (target === "" || /^[a-z][\w+.-]*:/i.test(target)) return undefined;
  const folder = target.startsWith("/") ? "." : path.replace(/[^/]*$/, ".");
  return problemOfFile(`${folder}/${decodeURIComponent(target.split("?")[0])}`);
}

async function problemOfPage(url: string): Promise<string | undefined> {
  const { ok, status } = await fetch(url);
  return ok ? undefined : `it answers ${status}`;
}

function problemOfFile(path: string): string | undefined {
  try {
    stat(path);
    return undefined;
  } catch (error) {
    if (error instanceof ProbeError && error.kind === "not-found") return error.message;
    throw error;
  }
}
