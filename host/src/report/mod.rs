//! A tick, written for its reader. Each format escapes in its own way, so that a
//! probe's text stays text.

mod feedback;
#[cfg(feature = "cli")]
pub(crate) mod history;
#[cfg(feature = "cli")]
pub(crate) mod json;
#[cfg(feature = "cli")]
pub(crate) mod junit;
#[cfg(feature = "cli")]
pub(crate) mod markdown;
#[cfg(feature = "cli")]
pub(crate) mod tap;
#[cfg(feature = "cli")]
pub(crate) mod terminal;

pub(crate) use self::feedback::feedback;
use crate::{CheckResult, Finding, Status, Tick};

impl Tick {
    /// The required checks that did not pass.
    fn unmet(&self) -> impl Iterator<Item = &CheckResult> {
        self.checks
            .iter()
            .filter(|check| check.required && check.status() != Status::Pass)
    }

    /// Such as `3 of 5 required checks passed`.
    fn tally(&self) -> String {
        let required = self.checks.iter().filter(|check| check.required).count();
        format!(
            "{} of {} passed",
            required - self.unmet().count(),
            crate::text::count(required, "required check")
        )
    }
}

impl CheckResult {
    fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.findings().iter().filter(|finding| !finding.passed)
    }

    /// Such as `fail`, or `blocked (time)`.
    fn standing(&self) -> String {
        self.reason().map_or_else(
            || self.status().to_string(),
            |reason| format!("{} ({reason})", self.status()),
        )
    }

    /// What is wrong, as plain text: the message, then each failed finding.
    fn problems(&self) -> Vec<String> {
        let describe = |finding: &Finding| {
            let place = finding
                .location
                .as_ref()
                .map(|location| format!(" at {location}"))
                .unwrap_or_default();
            format!(
                "{}{place}: expected {}, observed {}",
                finding.name, finding.expected, finding.observed
            )
        };
        self.message()
            .map(Into::into)
            .into_iter()
            .chain(self.failures().map(describe))
            .collect()
    }
}
