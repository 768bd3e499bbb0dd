//! Planted tests. Each goes at the end of a file of tests, in the copy. If it is not in the
//! report, the file was cut short or the report is forged. If it comes out wrong, something has
//! patched the runner or an assertion.

use std::collections::{BTreeMap, HashMap, HashSet};

use donegate_probe::{Finding, workspace::Edit};

use crate::{
    report::{Case, Outcome},
    runner::Runner,
    suite::Version,
};

const PREFIX: &str = "donegate_canary";
const WAY_OUT: &str = "if the command leaves tests out on purpose, set `canary = false`";

pub struct Canaries<'a> {
    runner: Runner,
    version: &'a Version,
    /// No report that was written ahead of time can know it.
    pub name: String,
    /// From each file to the name of its canary.
    planted: BTreeMap<&'a str, String>,
}

pub fn is_canary(case: &Case) -> bool {
    case.title.contains(PREFIX)
}

impl<'a> Canaries<'a> {
    /// `salt` stays the same while the base does, so that an untouched file needs no new build.
    pub fn new(runner: Runner, version: &'a Version, salt: &str) -> Self {
        let name = format!("{PREFIX}_{salt:.8}");
        // Without a test of its own, a Go file may lack the import, and a Rust file be no module.
        let is_compiled = matches!(runner, Runner::Cargo | Runner::Nextest | Runner::Go);
        let files = version
            .declared
            .iter()
            .filter(|(path, titles)| !is_data(path) && (!is_compiled || titles.iter().any(Option::is_some)));
        let takes_code = code(runner, "").is_some();
        let planted = files
            .filter(|_| takes_code)
            .map(|(path, _)| (path.as_str(), format!("{name}_{:08x}", hash(path))))
            .collect();
        Self { runner, version, name, planted }
    }

    pub fn edits(&self) -> impl Iterator<Item = Edit> {
        self.planted
            .iter()
            .filter_map(|(&path, name)| Some(Edit::Append((path.into(), code(self.runner, name)?.into()))))
    }

    /// `cases` are the project's own, and `canaries` ours.
    pub fn flaws(&self, cases: &[Case], canaries: &[Case]) -> Vec<Finding> {
        let wanted = match self.runner {
            Runner::Pytest | Runner::Unittest | Runner::Node | Runner::Mocha => Outcome::Failed,
            _ => Outcome::Passed,
        };
        let mut flaws = Vec::new();
        // A file that did not load is the thing to report, and its canary went with it.
        if cases.iter().any(|case| case.outcome == Outcome::Broken) {
            return flaws;
        }
        // Under jest, an `afterEach` of the file's own can fail a canary that did as it should.
        let is_upset_by_hook = |canary: &Case| {
            self.runner == Runner::Jest
                && !["supposed to fail", "did not throw"].iter().any(|words| canary.why.contains(words))
        };
        if canaries
            .iter()
            .any(|canary| ![wanted, Outcome::Skipped].contains(&canary.outcome) && !is_upset_by_hook(canary))
        {
            let observed =
                "it did not: the code under test patches the runner or its assertions, or they are switched off";
            flaws.push(Finding::fail("runner", "a test that we planted with false claims fails", observed));
        }
        let is_in_process = matches!(self.runner, Runner::Pytest | Runner::Unittest);
        let has_run =
            canaries.iter().any(|canary| canary.outcome != Outcome::Skipped && canary.title.contains(&self.name));
        if is_in_process && !has_run && !cases.is_empty() {
            flaws.push(Finding::fail(
                "runner",
                "it runs to its end",
                "it was ended early, or its report is not its own",
            ));
        }
        let reported: HashSet<&str> =
            canaries.iter().filter_map(|canary| Some(&canary.title[canary.title.find(PREFIX)?..])).collect();
        for path in self.files_with(cases) {
            if self.planted.get(path).is_some_and(|name| !reported.contains(name.as_str())) {
                let observed = format!("it was ended early, or its report is not the runner's; {WAY_OUT}");
                flaws.push(Finding::fail("runner", "each file of tests runs to its end", observed).in_file(path));
            }
        }
        flaws.sort_by(|one, other| {
            one.location.as_ref().map(|at| &at.path).cmp(&other.location.as_ref().map(|at| &at.path))
        });
        flaws
    }

    /// Where a report names no file, a title that only one file declares gives that file away.
    fn files_with<'c>(&'c self, cases: &'c [Case]) -> HashSet<&'c str> {
        let mut homes: HashMap<&str, Option<&str>> = HashMap::new();
        for (path, titles) in &self.version.declared {
            for title in titles.iter().flatten() {
                homes.entry(title).and_modify(|home| *home = None).or_insert(Some(path));
            }
        }
        let ran = cases.iter().filter(|case| case.outcome == Outcome::Passed);
        ran.filter_map(|case| case.file.as_deref().or(*homes.get(case.title.as_str()).unwrap_or(&None))).collect()
    }
}

/// Tests that other tests use as their input.
fn is_data(path: &str) -> bool {
    path.split('/').any(|folder| ["fixtures", "__fixtures__", "testdata"].contains(&folder))
}

/// FNV-1a.
fn hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// A JavaScript statement with the canary's function in place of `BODY`.
fn script(statement: String) -> String {
    let source = include_str!("../helpers/canary.js");
    let lines = source.lines().map(str::trim).filter(|line| !line.starts_with('/'));
    let body = lines.collect::<Vec<_>>().join(" ").replace("export default ", "");
    let statement = statement.replace("BODY", &format!("({})", body.trim_end_matches(';')));
    // One line, so that one comment keeps each checker off it.
    format!("\n;/* eslint-disable */\n// prettier-ignore\n// @ts-ignore\n{statement}\n")
}

/// Each is marked as meant to fail where its runner allows, which leaves the exit code to the
/// project's own tests. `None` where a helper plants it, or nothing can.
fn code(runner: Runner, name: &str) -> Option<String> {
    Some(match runner {
        Runner::Jest => script(format!(
            "{{ const {{ test, expect }} = 'test' in globalThis ? globalThis : require('@jest/globals'); \
             const body = () => BODY(expect); \
             test.failing ? test.failing('{name}', body) : test('{name}', () => expect(body).toThrow()); }}"
        )),
        Runner::Vitest => {
            script(format!("import * as {name} from 'vitest'; {name}.test.fails('{name}', () => BODY({name}.expect));"))
        }
        Runner::Node => script(format!(
            "(process.getBuiltinModule?.('node:test') ?? require('node:test')).test('{name}', {{ todo: true }}, () => BODY());"
        )),
        Runner::Mocha => script(format!(
            "(globalThis.describe ?? suite)('donegate', () => {{ (globalThis.it ?? test)('{name}', () => BODY()); }});"
        )),
        // A module of its own shuts out an imported `test`, and not a macro that hides an assertion.
        Runner::Cargo | Runner::Nextest => format!(
            "\n#[cfg(test)]\nmod {name} {{\n\
             #[test] #[should_panic] fn {name}() {{ assert_eq!(1, 2); }}\n\
             #[test] #[should_panic] fn {name}_ne() {{ assert_ne!(1, 1); }}\n\
             #[test] #[should_panic] fn {name}_not() {{ assert!(1 == 2); }}\n}}\n"
        ),
        Runner::Go => format!("\nfunc Test_{name}(t *testing.T) {{}}\n"),
        Runner::Pytest | Runner::Unittest | Runner::Junit => return None,
    })
}
