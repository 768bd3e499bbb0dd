//! Reading what a runner says of each test.

mod go;
mod jest;
mod junit;
mod libtest;

use donegate_probe::{process, workspace};
use serde::{Deserialize, Serialize};

pub use self::libtest::EXAMPLE;
use crate::runner::Runner;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Failed,
    /// Or expected to fail.
    Skipped,
    /// A file or a package that did not load, in place of its tests.
    Broken,
}

#[derive(Clone, Debug)]
pub struct Case {
    /// In full, and the same in any copy.
    pub name: String,
    /// The last part of the name, as the test's file spells it.
    pub title: String,
    /// From the top of the work tree, if the report says.
    pub file: Option<String>,
    pub outcome: Outcome,
    /// Why it failed or was skipped.
    pub why: String,
}

impl Case {
    fn new(group: &str, title: &str, outcome: Outcome) -> Self {
        let name = if group.is_empty() { title.into() } else { format!("{group} > {title}") };
        Self { name, title: title.into(), file: None, outcome, why: String::new() }
    }

    fn because(self, why: &str) -> Self {
        Self { why: process::plain_text(why.trim().as_bytes()), ..self }
    }
}

/// The error says why there is no report to go by.
pub fn read(runner: Runner, outcome: &workspace::Outcome) -> Result<Vec<Case>, String> {
    let copy = format!("{}/", outcome.copy);
    let mut cases = Vec::new();
    match runner {
        Runner::Cargo => cases = libtest::read(&process::plain_text(&outcome.output.stdout))?,
        Runner::Go => cases = go::read(&String::from_utf8_lossy(&outcome.output.stdout)),
        _ if outcome.reports.iter().all(Vec::is_empty) => return Err("the runner wrote no report".into()),
        _ => {}
    }
    for report in &outcome.reports {
        let text =
            xml::decode(report.clone()).map_err(|why| format!("the report is not text: {why}"))?.replace(&copy, "");
        cases.extend(match runner {
            Runner::Jest | Runner::Vitest | Runner::Node | Runner::Unittest => jest::read(&text)?,
            _ => junit::read(&text, runner)?,
        });
    }
    // A JavaScript test may have `""` for a title, as in a table of inputs, and its file or suite then names it.
    let may_be_untitled = matches!(runner, Runner::Jest | Runner::Vitest | Runner::Node | Runner::Mocha);
    if cases.iter().any(|case| if may_be_untitled { &case.name } else { &case.title }.trim().is_empty()) {
        return Err("the report has a test with no name, as when the runner is ended from within one".into());
    }
    Ok(cases)
}

#[cfg(test)]
fn outline(cases: &[Case]) -> Vec<String> {
    cases.iter().map(|case| format!("{:?} {}", case.outcome, case.name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_never_panics_and_adds_no_pass_to_a_failed_run() {
        let seeds = [
            "\nrunning 1 test\ntest a::é ... FAILED\n\nfailures:\n\n---- a::é stdout ----\nwhy\n\nfailures:\n    a::é\n\n\
             test result: FAILED. 0 passed; 1 failed; 0 ignored\n",
            r#"{"Action":"run","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestA","Output":" é"}"#,
            r#"{"testResults":[{"name":"a","status":"failed","assertionResults":[{"title":"é","status":"failed"}]}]}"#,
            "<testsuite><testcase name='é' status='failed'><failure message='collection failure'>x</failure></testcase></testsuite>",
        ];
        type Reader = fn(&str) -> Result<Vec<Case>, String>;
        let readers: [Reader; 4] =
            [libtest::read, |text| Ok(go::read(text)), jest::read, |text| junit::read(text, Runner::Nextest)];
        let tokens = ["test ", " ... ", "(line 1)", "failures:\n", "running 2 tests\n", "<error/>", "null"];
        for (seed, read) in seeds.into_iter().zip(readers) {
            let cases: Vec<Case> = fuzz::texts(&[seed], &tokens, 500).flat_map(|text| read(&text)).flatten().collect();
            assert!(cases.len() > 100 && cases.iter().all(|case| case.outcome != Outcome::Passed), "{cases:?}");
        }
    }
}
