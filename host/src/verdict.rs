//! Folding results into one verdict.

use serde::{Deserialize, Serialize};

use crate::Status;

/// What a tick says of the whole contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Every required check passed in this tick.
    Done,
    /// A required check failed, or did not run.
    NotDone,
    /// No required check failed, but one could not look.
    Blocked,
}

impl Verdict {
    /// Takes the status of every required check.
    pub(crate) fn fold(required: impl IntoIterator<Item = Status>) -> Self {
        let weight = |status: &Status| match status {
            Status::Pass => 0,
            Status::NotRun => 1,
            Status::Blocked => 2,
            Status::Fail => 3,
        };
        match required.into_iter().max_by_key(weight) {
            Some(Status::Pass) => Self::Done,
            Some(Status::Blocked) => Self::Blocked,
            Some(Status::Fail | Status::NotRun) | None => Self::NotDone,
        }
    }
}
