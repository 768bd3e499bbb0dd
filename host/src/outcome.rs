//! How one check came out.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text;

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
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
}

/// Why a check is blocked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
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
}

/// One comparison that a probe made. Its text is the probe's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    pub location: Option<Location>,
}

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The path, as the contract names it, or a URL.
    pub path: String,
    /// Counted from 1.
    pub line: Option<u32>,
    /// Counted from 1, in characters.
    pub column: Option<u32>,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        [self.line, self.line.and(self.column)]
            .into_iter()
            .flatten()
            .try_for_each(|number| write!(f, ":{number}"))
    }
}

/// The findings that a result keeps.
const MAX_FINDINGS: usize = 1000;
/// The characters that each of a finding's texts keeps.
const MAX_TEXT: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub status: Status,
    pub reason: Option<Reason>,
    /// For a check that is blocked or not run: what happened, and what to do.
    pub message: Option<String>,
    pub findings: Vec<Finding>,
}

impl Outcome {
    /// The only way to a pass.
    pub fn from_findings(mut findings: Vec<Finding>, has_evidence: bool) -> Self {
        let status = match findings.iter().all(|finding| finding.passed) {
            false => Status::Fail,
            true if findings.is_empty() => {
                return Self::blocked(
                    Reason::NoEvidence,
                    "the probe reported no finding; it must say what it compared",
                );
            }
            true if !has_evidence => {
                return Self::blocked(
                    Reason::NoEvidence,
                    "the probe passed without looking at anything; it must read, ask or run something through the host",
                );
            }
            true => Status::Pass,
        };
        if findings.len() > MAX_FINDINGS {
            findings.sort_by_key(|finding| finding.passed);
            let rest = findings.split_off(MAX_FINDINGS);
            let failed = rest.iter().filter(|finding| !finding.passed).count();
            let observed = format!(
                "{} more are not listed, of which {failed} failed",
                rest.len()
            );
            findings.push(Finding {
                name: "findings".into(),
                passed: failed == 0,
                expected: "all pass".into(),
                observed,
                location: None,
            });
        }
        for finding in &mut findings {
            finding.name = text::one_line(&text::clean(&finding.name, 200));
            finding.expected = text::clean(&finding.expected, MAX_TEXT);
            finding.observed = text::clean(&finding.observed, MAX_TEXT);
            if let Some(location) = &mut finding.location {
                location.path = text::one_line(&text::clean(&location.path, MAX_TEXT));
            }
        }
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

    /// Overrules the probe, and keeps what it found.
    pub fn block(&mut self, reason: Reason, message: &str) {
        *self = Self {
            findings: std::mem::take(&mut self.findings),
            ..Self::blocked(reason, message)
        };
    }

    /// The first thing that is wrong, on one line.
    pub fn headline(&self) -> String {
        let failure = self.findings.iter().find(|finding| !finding.passed);
        let failure = failure.map(|finding| {
            format!(
                "{}: expected {}, observed {}",
                finding.name, finding.expected, finding.observed
            )
        });
        text::one_line(
            &self
                .message
                .clone()
                .or(failure)
                .unwrap_or_else(|| self.status.to_string()),
        )
    }
}
