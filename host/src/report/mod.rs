//! The gate's answers, written for their readers. Each format escapes in its own
//! way, so that a probe's text stays text.

pub(crate) mod history;
pub(crate) mod item;
pub(crate) mod json;
pub(crate) mod junit;
pub(crate) mod markdown;
pub(crate) mod plan;
pub(crate) mod probe;
pub(crate) mod tap;
pub(crate) mod terminal;

use crate::CheckResult;

/// A check's criterion in words, and then all that is wrong with it.
fn explanation(check: &CheckResult) -> Vec<String> {
    let description = check.description().map(String::from);
    description
        .into_iter()
        .chain(check.outcome.problems())
        .collect()
}
