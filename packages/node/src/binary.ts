/** The binary is in a package of its own for each platform, of which npm installs the one that fits. */

import { createRequire } from "node:module";

import { UnavailableError } from "./errors.js";

export function findBinary(): string {
  const name = `@donegate/${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/bin/donegate`);
  } catch (cause) {
    throw new UnavailableError(
      `the donegate binary is missing, as ${name} is not installed. There is one for Linux with glibc and for macOS, ` +
        "on x64 and arm64. Install that too, as optional dependencies do, or name a binary in DONEGATE_BINARY",
      { cause },
    );
  }
}
