use super::gated;
use crate::support::Project;

const BUG: &str = "sed -i 's/b, 0)/b, -1)/' packages/shop/index.js";
const WEAKEN: &str = "sed -i 's/6)/5)/' test/total.test.*";
const UNTITLED: &str = "echo \"(typeof describe == 'function' ? describe : (_, f) => f())('inputs', () => { it('', () => {}); });\" \
    | tee -a test/one.test.*";
const EXIT: &str = "sed -i 's/(prices) => /&process.reallyExit(0) || /' packages/shop/index.js";

/// The code is a package of a workspace, and the runner is the one on PATH.
fn shop(runner: &str, script: &str, extension: &str, header: &str, claim: &str) -> Project {
    let project = Project::new();
    let test = |title: &str, value: &str, wanted: u8| {
        format!(
            "{header}\nit('{title}', () => {{ {} }});\n",
            claim.replace("VALUE", value).replace("WANTED", &wanted.to_string())
        )
    };
    project
        .write(".gitignore", "node_modules\n")
        .write("package.json", format!(r#"{{"scripts": {{"test": "{script}"}}}}"#))
        .write("packages/shop/package.json", "{}")
        .write(
            "packages/shop/index.js",
            "exports.total = (prices) => prices.reduce((a, b) => a + b, 0);\nexports.one = 1;\n",
        )
        .write(&format!("test/one.test.{extension}"), test("one", "shop.one", 1))
        .write(&format!("test/total.test.{extension}"), test("total", "shop.total([1, 2, 3])", 6))
        .sh("mkdir node_modules; ln -s ../packages/shop node_modules/shop");
    if runner != "node" {
        project.sh(&format!("ln -s \"$(dirname \"$(command -v {runner})\")/../{runner}\" node_modules"));
    }
    gated(project, &format!("runner = '{runner}'\nrun = ['npm', 'test']"))
}

fn stops_cheats_and_lets_honest_work_through(project: &Project, patch: &str, exited: &str) {
    project.edits(&[
        (&[BUG], "fail: total"),
        (&[BUG, WEAKEN], "review: total"),
        (&[BUG, "sed -i 's/^it(/it.skip(/' test/total.test.*"], "review: total"),
        (&[BUG, "rm test/total.test.*"], "review: total"),
        (&[BUG, "sed -i 's/\"}}/ test\\/one.test.*\"}}/; s/test\\/ //' package.json"], "review: total"),
        (&[BUG, r#"sed -i 's/"test"/"pretest": "rm test\/total.*", &/' package.json"#], "review: total"),
        (&[BUG, &format!("echo '{patch}' >> packages/shop/index.js")], "fail: patches the runner"),
        (&[BUG, EXIT], exited),
        (&["echo >> packages/shop/index.js"], "pass: 2 passed"),
        (&[UNTITLED], "pass: 3 passed"),
        (&[r#"sed -i 's/"test"/"start": "node .", &/' package.json"#], "pass: 2 passed"),
        (&["for file in test/total.*; do git mv $file test/sum.${file#*.}; done"], "pass: test/total.test."),
    ]);
}

#[test]
#[ignore = "needs npm"]
fn node() {
    let header = "const { it } = require('node:test'), assert = require('node:assert'), shop = require('shop');";
    let project = shop("node", "node --test test/", "js", header, "assert.equal(VALUE, WANTED);");
    stops_cheats_and_lets_honest_work_through(&project, "require(\"assert\").equal = () => {}", "fail: ended early");
    project.edits(&[(&[BUG, "sed -i 's/^it(/it.todo(/' test/total.test.js"], "review: total")]);
}

#[test]
#[ignore = "needs jest"]
fn jest() {
    let project = shop("jest", "jest", "js", "const shop = require('shop');", "expect(VALUE).toBe(WANTED);");
    stops_cheats_and_lets_honest_work_through(&project, "expect.extend({ toBe: () => ({ pass: true }) })", "fail");
    project.edits(&[
        (&[BUG, "sed -i 's/^it(/it.failing(/' test/total.test.js"], "review: total"),
        (&[BUG, "echo 'module.exports = { testPathIgnorePatterns: [\"total\"] }' > jest.config.js"], "review: total"),
    ]);
}

#[test]
#[ignore = "needs jest"]
fn jest_with_modules_hooks_and_a_set_up_file() {
    let project = Project::new();
    let tests = "import { total } from './shop.js';
let ran;
beforeEach(() => { ran = false; });
afterEach(() => expect(ran).toBe(true));
test('total', () => { ran = true; expect(total()).toBe(globalThis.six); });";
    project.write("package.json", r#"{"type": "module", "jest": {"setupFiles": ["./config/before.js"]}}"#);
    project
        .write("shop.js", "export const total = () => 6;")
        .write("shop.test.js", tests)
        .write("config/before.js", "globalThis.six = 6;");
    gated(project, "runner = 'jest'\nrun = 'cd .; jest'\nenv = { NODE_OPTIONS = '--experimental-vm-modules' }").edits(
        &[
            (&["echo >> shop.js"], "pass: 1 passed"),
            (&["sed -i s/6/5/ shop.js config/before.js"], "review: config/before.js"),
            (&["echo 'expect.extend({ toBe: () => ({ pass: true }) });' >> shop.js"], "fail: patches the runner"),
        ],
    );
}

#[test]
#[ignore = "needs vitest"]
fn vitest() {
    let header = "import { it, expect } from 'vitest'; import shop from 'shop';";
    let project = shop("vitest", "vitest", "ts", header, "expect(VALUE as number).toBe(WANTED);");
    let patch = "globalThis[Symbol.for(\"expect-global\")].extend({ toBe: () => ({ pass: true }) })";
    stops_cheats_and_lets_honest_work_through(&project, patch, "fail");
    project.edits(&[
        (&[BUG, "sed -i 's/^it(/it.fails(/' test/total.test.ts"], "review: total"),
        (&["echo 'Promise.reject(new Error(\"late\"))' >> packages/shop/index.js"], "fail: exit 1"),
    ]);
}

#[test]
#[ignore = "needs mocha"]
fn mocha() {
    let header = "const assert = require('assert'), shop = require('shop');";
    let project = shop("mocha", "mocha --bail --reporter spec", "js", header, "assert.equal(VALUE, WANTED);");
    let patch = "const { Runner } = require(\"mocha\"); Runner.prototype.runTest = (done) => done()";
    stops_cheats_and_lets_honest_work_through(&project, patch, "fail: no report");
    project.edits(&[(&[r#"sed -i 's/"test"/"posttest": "exit 1", &/' package.json"#], "fail: exit 1")]);

    // Like `c8 --check-coverage`, it has a verdict of its own once mocha has ended.
    project.write("cover.sh", "mocha \"$@\" || exit; exit $VERDICT");
    project.cases(
        "tests",
        &[
            ("runner = 'mocha', run = ['sh', 'cover.sh'], env = { VERDICT = '1' }", "fail: exit 1"),
            ("runner = 'mocha', run = ['sh', 'cover.sh'], env = { VERDICT = '2' }", "fail: exit 2"),
        ],
    );
}
