//! The tests that the base has, and what has become of them.

use std::collections::{BTreeMap, HashMap};

use donegate_probe::{Finding, Result, workspace};
use serde::{Deserialize, Serialize};

use crate::{
    Options, regex,
    report::{Case, EXAMPLE, Outcome},
    run::{Run, explained, failure},
    runner::Runner,
    suite::{Suite, Version},
};

#[derive(Serialize, Deserialize)]
pub struct Roster {
    /// Two tests may share a name.
    tests: BTreeMap<String, Vec<Outcome>>,
    /// False if some of the base did not load, so that it has tests which are not listed.
    is_whole: bool,
}

/// One of the base's tests that does not pass any more.
pub struct Regression {
    pub name: String,
    /// `None` if it is gone.
    pub outcome: Option<Outcome>,
    why: String,
}

impl From<&Run> for Roster {
    fn from(run: &Run) -> Self {
        let mut tests: BTreeMap<String, Vec<Outcome>> = BTreeMap::new();
        for case in &run.cases {
            tests.entry(case.name.clone()).or_default().push(case.outcome);
        }
        Self { tests, is_whole: run.flaws.is_empty() && run.cases.iter().all(|case| case.outcome != Outcome::Broken) }
    }
}

impl Roster {
    /// `run` is of `version`, which has the base's tests. The base itself is run only if nothing else tells.
    pub fn of_base(suite: &Suite<'_>, version: &Version, run: &Run) -> Result<Self> {
        let tree = &suite.work.base_tree;
        if let Some(known) = workspace::recall(&key(suite, tree))?.and_then(|note| serde_json::from_str(&note).ok()) {
            return Ok(known);
        }
        let base = suite.as_at_base();
        let roster = if base.edits == version.edits || passes_all_that_is_declared(version, &base, run) {
            Self::from(run)
        } else {
            Self::from(&Run::of(suite, &base)?)
        };
        // A base that did not load may only lack something that is about to be installed.
        if roster.is_whole {
            roster.remember(suite, tree)?;
        }
        Ok(roster)
    }

    pub fn remember(&self, suite: &Suite<'_>, tree: &str) -> Result<()> {
        workspace::remember(&key(suite, tree), &serde_json::to_string(self).unwrap_or_default())
    }

    /// The failures of a run that the contract does not excuse.
    pub fn failures(&self, run: &Run, options: &Options) -> Vec<Finding> {
        self.unexcused(run, options).into_iter().map(failure).collect()
    }

    fn unexcused<'r>(&self, run: &'r Run, options: &Options) -> Vec<&'r Case> {
        let mut seen: HashMap<&str, usize> = HashMap::new();
        let mut failures: Vec<&Case> = run.failures().collect();
        failures.retain(|case| {
            let count = seen.entry(&case.name).or_default();
            *count += 1;
            !options.allow_failing_at_base || *count > self.count(&case.name, case.outcome)
        });
        failures
    }

    pub fn regressions(&self, run: &Run, options: &Options) -> Vec<Regression> {
        let of_case =
            |case: &Case| Regression { name: case.name.clone(), outcome: Some(case.outcome), why: case.why.clone() };
        let mut regressions: Vec<_> = self.unexcused(run, options).into_iter().map(of_case).collect();
        if regressions.is_empty() {
            regressions.extend(run.problems_besides_coverage().into_iter().map(Regression::from));
        }
        if run.cases.iter().any(|case| case.outcome == Outcome::Broken) && !regressions.is_empty() {
            return regressions;
        }
        let mut skipped: HashMap<&str, &Case> = run
            .cases
            .iter()
            .filter(|case| case.outcome == Outcome::Skipped)
            .map(|case| (case.name.as_str(), case))
            .collect();
        for name in self.missing_from(run, options) {
            let gone = Regression { name: name.into(), outcome: None, why: String::new() };
            regressions.push(skipped.remove(name).map_or(gone, of_case));
        }
        // An example is named by its place, and `embedded` adds those that were edited. So they are counted.
        let [then, now] = [self, &Self::from(run)].map(Self::examples);
        if now < then {
            let why = format!("{now} of {then} still run");
            regressions.push(Regression { name: "an example in the docs".into(), outcome: None, why });
        }
        if !self.is_whole {
            let unknown = run.cases.iter().filter(|case| case.outcome == Outcome::Skipped && !self.has(&case.name));
            regressions.extend(unknown.map(of_case));
        }
        regressions
    }

    /// The tests that had to run, and did not. A name may hold a number, a time or a module
    /// that the code decides, so a new test of the same family stands in for one that is gone.
    fn missing_from(&self, run: &Run, options: &Options) -> Vec<&str> {
        let now = Self::from(run);
        let family = families(options.runner);
        let mut spare: HashMap<String, usize> = HashMap::new();
        for name in now.tests.keys().filter(|name| !self.has(name)) {
            *spare.entry(family(name)).or_default() += now.ran(name);
        }
        let mut missing = Vec::new();

        for name in self.tests.keys().filter(|name| !name.starts_with(EXAMPLE)) {
            let owed = if options.allow_failing_at_base { self.count(name, Outcome::Passed) } else { self.ran(name) };
            let lacking = owed.saturating_sub(now.ran(name));
            match spare.get_mut(&family(name)) {
                _ if lacking == 0 => {}
                Some(spare) if *spare >= lacking && !now.has(name) => *spare -= lacking,
                _ => missing.push(name.as_str()),
            }
        }
        missing
    }

    pub fn has(&self, name: &str) -> bool {
        self.tests.contains_key(name)
    }

    fn examples(&self) -> usize {
        self.tests.keys().filter(|name| name.starts_with(EXAMPLE)).map(|name| self.ran(name)).sum()
    }

    fn ran(&self, name: &str) -> usize {
        self.count(name, Outcome::Passed) + self.count(name, Outcome::Failed)
    }

    fn count(&self, name: &str, outcome: Outcome) -> usize {
        self.tests.get(name).map_or(0, |outcomes| outcomes.iter().filter(|other| **other == outcome).count())
    }
}

impl From<Finding> for Regression {
    fn from(flaw: Finding) -> Self {
        let name = flaw.location.map_or_else(|| "the suite".into(), |location| location.path);
        Self { name, outcome: Some(Outcome::Broken), why: flaw.observed }
    }
}

impl Regression {
    pub fn finding(&self) -> Finding {
        Finding::fail(&self.name, "it passes as the base has it", explained(self.fate(), &self.why))
    }

    /// For a test that the work has dropped, and whose version at the base still passes.
    pub fn excused(&self) -> Finding {
        Finding::pass(&self.name, format!("{}, and passes as the base has it", self.fate()))
    }

    fn fate(&self) -> &'static str {
        match self.outcome {
            None => "it is gone",
            Some(Outcome::Skipped) => "it is skipped or expected to fail",
            Some(Outcome::Broken) => "it does not run",
            Some(Outcome::Failed | Outcome::Passed) => "it fails",
        }
    }
}

/// A roster holds for one tree and one way to run it.
fn key(suite: &Suite<'_>, tree: &str) -> String {
    let Options { runner, run, env, report, .. } = suite.options;
    format!("roster {tree} {} {:?}", suite.folder, (runner, run, env, report))
}

/// Where the base's files spell out every test, and just those have passed, none can be missing.
fn passes_all_that_is_declared(version: &Version, base: &Version, run: &Run) -> bool {
    let mut passed: Vec<Option<&str>> = run.cases.iter().map(|case| Some(case.title.as_str())).collect();
    let mut declared: Vec<Option<&str>> = base.declared.values().flatten().map(Option::as_deref).collect();
    passed.sort_unstable();
    declared.sort_unstable();
    let is_clean = run.flaws.is_empty() && run.cases.iter().all(|case| case.outcome == Outcome::Passed);
    is_clean && passed == declared && version.declared == base.declared
}

fn families(runner: Runner) -> impl Fn(&str) -> String {
    let varying = regex(match runner {
        Runner::Cargo | Runner::Nextest => r"^.*(?:::| > )",
        _ => r"\[.*\]$|[0-9a-f-]*[0-9][0-9a-f-]*",
    });
    move |name| varying.replace_all(name, "").into_owned()
}
