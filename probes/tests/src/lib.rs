//! The `tests` probe.
//!
//! The suite runs as the work has it. Where the work has touched the tests, it runs again as
//! the base has it, against the new code. That run is then held to the base's roster of tests.

mod canary;
mod embedded;
mod held_out;
mod language;
mod manifest;
mod report;
mod roster;
mod run;
mod runner;
mod suite;
mod suspects;

use std::collections::BTreeMap;

use donegate_probe::{
    Finding, Result,
    options::{GitName, Many, Selector},
    process::{self, Run as CommandLine, Shell},
    review,
    workspace::{self, Comparison},
};
use heap as _;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    report::Outcome,
    roster::{Regression, Roster},
    run::Run,
    runner::Runner,
    suite::{Suite, Version},
};

/// The tests pass, and so do the ones that the base has.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-limits" = { "time": "10m" }, "x-grant" = "workspace"))]
struct Options {
    /// `pytest`, `unittest`, `jest`, `vitest`, `node`, `mocha`, `cargo`, `nextest` or `go`. Default: `junit`, for any command that writes JUnit XML.
    #[serde(default)]
    runner: Runner,
    /// The command that starts the runner: an argv list, or a shell string with no variable in it. Default: the runner's usual one.
    run: Option<CommandLine>,
    /// `sh` judges a shell string by its last command alone. Default: `strict`.
    #[serde(default)]
    shell: Shell,
    /// The folder to run in. Default: the contract's.
    #[schemars(extend("format" = "path", "x-grant" = "run-dir"))]
    dir: Option<String>,
    /// Environment variables to add.
    #[serde(default)]
    #[schemars(extend("x-grant" = "run-env"))]
    env: BTreeMap<String, String>,
    /// For `junit`: a glob for the reports, where the command cannot be told to write to `{report}`.
    report: Option<Selector>,
    /// More globs for tests, fixtures and the runner's settings. `!` marks a file as code under test.
    #[serde(default)]
    files: Many<Selector>,
    /// Ignored folders that the tests need, and that are too large to be copied.
    #[serde(default)]
    link: Many<Selector>,
    /// With no history, the revision whose merge base with HEAD is the base. Default: the remote's default branch.
    base: Option<GitName>,
    /// Files or folders of tests outside the work tree, which must pass as well.
    #[serde(default)]
    held_out: Many<held_out::Source>,
    /// Lets a test fail if it fails at the base too.
    #[serde(default)]
    allow_failing_at_base: bool,
    /// Plants tests in the copy, to expose a runner that was ended or patched.
    #[serde(default = "yes")]
    canary: bool,
}

fn yes() -> bool {
    true
}

fn check(options: Options) -> Result<Vec<Finding>> {
    process::watch(&[])?;
    let work = workspace::compare(options.base.as_deref())?;
    let suite = Suite::read(&options, &work)?;

    let now = Run::of(&suite, &suite.as_it_stands())?;
    let problems = now.problems(options.allow_failing_at_base);
    if !problems.is_empty() {
        return Ok(problems);
    }

    let old_tests = suite.with_base_tests(&now.cases)?;
    let rerun = old_tests.differs().then(|| Run::of(&suite, &old_tests)).transpose()?;
    let roster = Roster::of_base(&suite, &old_tests, rerun.as_ref().unwrap_or(&now))?;

    let failures = roster.failures(&now, &options);
    if !failures.is_empty() {
        return Ok(failures);
    }
    let held_out = held_out::check(&suite, &old_tests, &roster)?;
    if held_out.iter().any(|finding| !finding.passed) {
        return Ok(held_out);
    }
    let regressions = roster.regressions(rerun.as_ref().unwrap_or(&now), &options);
    if !regressions.is_empty() {
        return Ok(report_regressions(&regressions, &now, &old_tests, &work));
    }

    if let Some(version) = suspects::taken_back(&suite, &old_tests)? {
        let regressions = roster.regressions(&Run::of(&suite, &version)?, &options);
        if !regressions.is_empty() {
            return Ok(report_regressions(&regressions, &now, &version, &work));
        }
    }

    if !suite.has_ignored_tests() {
        Roster::from(&now).remember(&suite, &work.work_tree)?;
    }
    let mut findings = vec![Finding::pass("tests", now.tally()), Finding::pass("base", base(&work))];
    if let Some(rerun) = &rerun {
        let observed = format!("{}, with {} as at the base", rerun.tally(), old_tests.summary());
        findings.push(Finding::pass("the base's tests", observed));
        findings.extend(excuse(&roster.regressions(&now, &options), &now, rerun));
    }
    findings.extend(held_out);
    Ok(findings)
}

/// The work has dropped tests that still pass. If that leaves fewer, it is no base, or a test
/// could be dropped in one turn and its code broken in the next.
fn excuse(dropped: &[Regression], now: &Run, rerun: &Run) -> Vec<Finding> {
    let has_fewer = now.count(Outcome::Passed) < rerun.count(Outcome::Passed);
    if has_fewer || dropped.iter().any(|test| test.outcome == Some(Outcome::Skipped)) {
        workspace::hold_base();
    }
    dropped.iter().map(Regression::excused).collect()
}

fn base(work: &Comparison) -> String {
    format!("{:.10}, {}", work.base, work.source)
}

/// Code that skips a test is plainly wrong. Any other loss may be a change that was asked for.
fn report_regressions(regressions: &[Regression], now: &Run, old_tests: &Version, work: &Comparison) -> Vec<Finding> {
    let skipped_by_code = regressions.iter().any(|regression| {
        regression.outcome == Some(Outcome::Skipped)
            && now.cases.iter().any(|case| case.name == regression.name && case.outcome == Outcome::Skipped)
    });
    if !skipped_by_code {
        let names = list(regressions.iter().map(|regression| regression.name.as_str()));
        let edits =
            if old_tests.differs() { format!(" without the edits to {}", old_tests.summary()) } else { String::new() };
        review::request(&format!(
            "the base ({}) has tests that no longer pass{edits}: {names}. Mend the code so that they pass as they \
             were. If the change is meant, tell the user, who alone can accept it",
            base(work)
        ));
    }
    regressions.iter().map(Regression::finding).collect()
}

/// The first few, and a count of the rest.
fn list<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 5;
    let rest = names.len().saturating_sub(SHOWN);
    // A long name tells itself from its neighbours at its end.
    let end = |name: &str| match name.char_indices().nth_back(100) {
        Some((start, _)) => format!("…{}", &name[start..]),
        None => name.into(),
    };
    let shown: Vec<String> = names.take(SHOWN).map(end).collect();
    match rest {
        0 => shown.join(", "),
        _ => format!("{} and {rest} more", shown.join(", ")),
    }
}

fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("our own patterns are valid")
}

donegate_probe::probe!(check);
