//! How one check came out.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text;

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub enum Status {
    /// The probe looked, and all is well.
    Pass,
    /// The probe looked, and something is wrong or absent.
    Fail,
    /// The probe could not look. A [`Reason`] says why.
    Blocked,
    /// It was not selected, it needs a check that did not pass, or the tick was cancelled.
    NotRun,
    /// Its `when` left it out, or its `each` had no item and allows that. It is no pass, and
    /// does not stand against `done`.
    Skipped,
}

impl Status {
    /// Whether the check stands in nobody's way: not the verdict's, nor that of one that needs it.
    pub(crate) fn is_met(self) -> bool {
        matches!(self, Self::Pass | Self::Skipped)
    }
}

/// Why a check is blocked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub enum Reason {
    /// The probe ran out of fuel.
    Fuel,
    /// The probe, or a request that it made, ran out of time.
    Time,
    /// The probe ran out of memory.
    Memory,
    /// An input, an output or a number of requests is over a limit.
    TooLarge,
    /// The probe asked for something that it was not granted.
    Denied,
    /// A server, a program or a file could not be reached.
    Unavailable,
    /// The probe trapped or exited.
    Crashed,
    /// The probe claimed a pass with no finding, or without looking at anything.
    NoEvidence,
    /// What the probe saw changed before the tick ended.
    Changed,
    /// Repeated runs gave different answers.
    Unstable,
    /// A person must decide, as when tests pass only as they were edited.
    Review,
}

/// One comparison that a probe made. Its text is the probe's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Finding {
    /// What was compared.
    pub name: String,
    /// Whether it held.
    pub passed: bool,
    /// What the probe wanted.
    pub expected: String,
    /// What the probe saw.
    pub observed: String,
    /// Where it saw that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "cli", schema(nullable = false))]
    pub location: Option<Location>,
}

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Location {
    /// The path, as the contract names it, or a URL.
    pub path: String,
    /// Counted from 1.
    #[cfg_attr(feature = "cli", schema(required))]
    pub line: Option<u32>,
    /// Counted from 1, in characters.
    #[cfg_attr(feature = "cli", schema(required))]
    pub column: Option<u32>,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        match (self.line, self.column) {
            (Some(line), Some(column)) => write!(f, ":{line}:{column}"),
            (Some(line), None) => write!(f, ":{line}"),
            (None, _) => Ok(()),
        }
    }
}

/// The findings that a result keeps.
const MAX_FINDINGS: usize = 1000;
/// The characters that each of a finding's texts keeps.
const MAX_TEXT: usize = 2000;
/// The names of findings that mean something to the host. `docs/wit.md` has them.
const CAPTURE: &str = "capture.";
const GIVE_UP: &str = "retry.give_up";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub status: Status,
    pub reason: Option<Reason>,
    /// For a check that is blocked or not run: what happened, and what to do. For a fail: a hint.
    pub message: Option<String>,
    pub findings: Vec<Finding>,
}

impl Outcome {
    /// The only way to a pass.
    pub fn from_findings(mut findings: Vec<Finding>, has_evidence: bool) -> Self {
        if findings.is_empty() {
            return Self::blocked(
                Reason::NoEvidence,
                "the probe reported no finding; it must say what it compared",
            );
        }
        let passed = findings.iter().all(|finding| finding.passed);
        if passed && !has_evidence {
            return Self::blocked(
                Reason::NoEvidence,
                "the probe passed without looking at anything; \
                 it must read, ask or run something through the host",
            );
        }
        cap(&mut findings);
        let findings = findings.into_iter().map(Finding::cleaned).collect();
        let status = if passed { Status::Pass } else { Status::Fail };
        Self {
            status,
            reason: None,
            message: None,
            findings,
        }
    }

    pub fn blocked(reason: Reason, message: &str) -> Self {
        Self {
            status: Status::Blocked,
            reason: Some(reason),
            message: Some(text::clean(message, MAX_TEXT)),
            findings: Vec::new(),
        }
    }

    pub fn not_run(message: &str) -> Self {
        Self {
            status: Status::NotRun,
            reason: None,
            message: Some(message.into()),
            findings: Vec::new(),
        }
    }

    pub fn skipped(message: &str) -> Self {
        Self {
            status: Status::Skipped,
            ..Self::not_run(&text::clean(message, MAX_TEXT))
        }
    }

    /// For what the host itself finds wrong, before a probe has run.
    pub fn failed(name: &str, expected: &str, observed: &str) -> Self {
        let finding = Finding {
            name: name.into(),
            passed: false,
            expected: expected.into(),
            observed: observed.into(),
            location: None,
        };
        Self::from_findings(vec![finding], false)
    }

    /// The values that it hands to the checks that need it, each with its name.
    pub fn captures(&self) -> impl Iterator<Item = (&str, &str)> {
        let passed = self.findings.iter().filter(|finding| finding.passed);
        passed.filter_map(|finding| Some((finding.name.strip_prefix(CAPTURE)?, &*finding.observed)))
    }

    /// Whether the probe says that waiting will not help.
    pub fn gives_up(&self) -> bool {
        self.failures().any(|finding| finding.name == GIVE_UP)
    }

    /// Overrules the probe, and keeps what it found.
    pub fn block(&mut self, reason: Reason, message: &str) {
        *self = Self {
            findings: std::mem::take(&mut self.findings),
            ..Self::blocked(reason, message)
        };
    }

    /// The first thing that is wrong, on one line.
    pub fn headline(&self) -> String {
        if let Some(message) = &self.message
            && self.status != Status::Fail
        {
            return text::one_line(message);
        }
        match self.failures().next() {
            Some(first) => text::one_line(&format!(
                "{}: expected {}, observed {}",
                first.name, first.expected, first.observed
            )),
            None => self.status.to_string(),
        }
    }

    /// Such as `fail`, or `blocked (time)`.
    pub fn label(&self) -> String {
        match self.reason {
            Some(reason) => format!("{} ({reason})", self.status),
            None => self.status.to_string(),
        }
    }

    /// What is wrong, as plain text: the message, then each failed finding.
    pub fn problems(&self) -> Vec<String> {
        self.message
            .iter()
            .cloned()
            .chain(self.failures().map(Finding::problem))
            .collect()
    }

    fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.passed)
    }
}

/// Keeps the failures first, and counts in one last finding those that do not fit.
fn cap(findings: &mut Vec<Finding>) {
    if findings.len() <= MAX_FINDINGS {
        return;
    }
    findings.sort_by_key(|finding| finding.passed);
    let rest = findings.split_off(MAX_FINDINGS);
    let failed = rest.iter().filter(|finding| !finding.passed).count();
    findings.push(Finding {
        name: "findings".into(),
        passed: failed == 0,
        expected: "all pass".into(),
        observed: format!(
            "{} more are not listed, of which {failed} failed",
            rest.len()
        ),
        location: None,
    });
}

impl Finding {
    /// Its name, and where it was seen.
    pub(crate) fn title(&self) -> String {
        match &self.location {
            Some(location) => format!("{} at {location}", self.name),
            None => self.name.clone(),
        }
    }

    fn problem(&self) -> String {
        format!(
            "{}: expected {}, observed {}",
            self.title(),
            self.expected,
            self.observed
        )
    }

    fn cleaned(self) -> Self {
        Self {
            name: text::one_line(&text::clean(&self.name, 200)),
            passed: self.passed,
            expected: text::clean(&self.expected, MAX_TEXT),
            observed: text::clean(&self.observed, MAX_TEXT),
            location: self.location.map(|location| Location {
                path: text::one_line(&text::clean(&location.path, MAX_TEXT)),
                ..location
            }),
        }
    }
}
