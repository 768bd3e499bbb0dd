//! One run of the suite, in a copy.

use donegate_probe::{
    Error, Finding, Result,
    process::{Command, Exit},
    text,
    workspace::{self, Edit, Trial},
};

use crate::{
    canary::{Canaries, is_canary},
    report::{self, Case, Outcome},
    runner::{Launch, Runner},
    suite::{Suite, Version, join},
};

pub struct Run {
    /// The project's own tests.
    pub cases: Vec<Case>,
    /// Why the report cannot be believed.
    pub flaws: Vec<Finding>,
    /// How the command failed, at its end or on the way.
    bad_exit: Option<String>,
}

impl Run {
    pub fn of(suite: &Suite<'_>, version: &Version) -> Result<Self> {
        let options = suite.options;
        let canaries = options.canary.then(|| Canaries::new(options.runner, version, &suite.work.base_tree));
        let launch = Launch::new(options, canaries.as_ref().map(|canaries| canaries.name.as_str()))?;
        let links = options.link.iter().map(|path| Edit::Link(join(&suite.work.folder, path)));
        let outcome = workspace::run(&Trial {
            command: Command { argv: launch.argv, dir: suite.folder.clone(), env: launch.env },
            as_script: options.run.as_ref().is_some_and(|run| options.shell.observes(run)),
            tree: suite.work.base_tree.clone(),
            edits: links
                .chain(version.edits.values().cloned())
                .chain(canaries.iter().flat_map(Canaries::edits))
                .collect(),
            helpers: launch.helpers,
            reports: options.report.as_ref().map(|glob| join(&suite.work.folder, glob)).or(launch.reports.clone()),
        })?;
        let output = &outcome.output;
        if output.truncated && launch.reports.is_none() {
            return Err(Error::TooLarge("the runner's output is too long to read; make the tests quieter".into()));
        }

        let (all, mut flaws) = match report::read(options.runner, &outcome) {
            Ok(cases) => (cases, Vec::new()),
            Err(why) => (
                Vec::new(),
                vec![Finding::fail("report", "a report of each test", format!("{why}; {}", output.summary()))],
            ),
        };
        let (planted, cases): (Vec<_>, Vec<_>) = all.into_iter().partition(is_canary);
        flaws.extend(canaries.iter().flat_map(|canaries| canaries.flaws(&cases, &planted)));
        if flaws.is_empty() && cases.iter().all(|case| case.outcome == Outcome::Skipped) {
            let observed = format!("none ran ({} skipped); {}", cases.len(), output.summary());
            flaws.push(Finding::fail("tests", "at least one test runs", observed));
        }
        // Under jest, a hook of the project's own can fail a canary.
        let has_upset_canary =
            options.runner == Runner::Jest && planted.iter().any(|canary| canary.outcome == Outcome::Failed);
        let is_clean = matches!(output.exit, Exit::Code(code) if code == 0 || code == 1 && has_upset_canary);
        let hidden = outcome.hidden_failures.first().map(|failure| failure.summary(output));
        let bad_exit = if is_clean { hidden } else { Some(output.summary()) };
        Ok(Self { cases, flaws, bad_exit })
    }

    pub fn failures(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| matches!(case.outcome, Outcome::Failed | Outcome::Broken))
    }

    /// All that is wrong whatever the base has. Where failures may be excused, they are left out.
    pub fn problems(&self, excuses_failures: bool) -> Vec<Finding> {
        let failures = self.failures().filter(|_| !excuses_failures).map(failure);
        failures.chain(self.flaws.iter().cloned()).chain(self.unexplained_exit()).collect()
    }

    /// For a run of the base's tests, which cannot be expected to cover new code. Failures are left out.
    pub fn problems_besides_coverage(&self) -> Vec<Finding> {
        let mut problems = self.problems(true);
        problems.retain(|problem| problem.name != "exit" || !problem.observed.to_lowercase().contains("coverage"));
        problems
    }

    fn unexplained_exit(&self) -> Option<Finding> {
        let ending = self.bad_exit.as_ref().filter(|_| self.flaws.is_empty() && self.failures().next().is_none())?;
        Some(Finding::fail("exit", "exit 0, as no test failed", ending))
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.cases.iter().filter(|case| case.outcome == outcome).count()
    }

    /// Such as `12 passed, 1 skipped`.
    pub fn tally(&self) -> String {
        let counts = [
            (self.count(Outcome::Passed), "passed"),
            (self.count(Outcome::Skipped), "skipped"),
            (self.failures().count(), "failed"),
        ];
        let parts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}"));
        parts.collect::<Vec<_>>().join(", ")
    }
}

pub fn failure(case: &Case) -> Finding {
    Finding::fail(&case.name, "it passes", explained("it fails", &case.why))
}

pub fn explained(what: &str, why: &str) -> String {
    if why.is_empty() { what.into() } else { format!("{what}: {}", text::excerpt(why, 400)) }
}
