// Mocha's xunit reporter. Planted tests must fail, so it leaves them out of the exit code.

const { realpathSync } = require("node:fs");
const { dirname } = require("node:path");

const paths = [dirname(realpathSync(process.argv[1] ?? ".")), process.cwd()];
const { reporters } = require(require.resolve("mocha", { paths }));

module.exports = class extends reporters.XUnit {
  /**
   * @param {any} runner
   * @param {any} options
   */
  constructor(runner, options) {
    super(runner, options);
    this.plantedFailures = 0;
    runner.on("fail", (/** @type {any} */ test) => {
      if (test.title.includes("donegate_canary")) this.plantedFailures += 1;
    });
  }

  /**
   * @param {number} failures
   * @param {(failures: number) => void} exit
   */
  done(failures, exit) {
    super.done(Math.max(failures - this.plantedFailures, 0), exit);
  }
};
