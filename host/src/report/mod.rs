//! The gate's answers, written for their readers. Each format escapes in its own
//! way, so that a probe's text stays text.

pub(crate) mod error;
pub(crate) mod history;
pub(crate) mod item;
pub(crate) mod json;
pub(crate) mod junit;
pub(crate) mod markdown;
pub(crate) mod plan;
pub(crate) mod probe;
pub(crate) mod stats;
pub(crate) mod tap;
pub(crate) mod terminal;

use crate::{CheckResult, record::Exchange, text};

/// A run of this many passes, or of as many skips, is shown as one line.
const FOLD_FROM: usize = 20;
/// A report lists this many requests for a check, and its JSON has them all.
const EXCHANGES_SHOWN: usize = 50;

/// The checks in order: each by itself, or a long run of those that need no attention.
fn folded(checks: &[CheckResult]) -> impl Iterator<Item = &[CheckResult]> {
    let is_quiet = |check: &CheckResult| check.status().is_met() && check.warnings().is_empty();
    let runs = checks.chunk_by(move |one, next| {
        is_quiet(one) && is_quiet(next) && one.status() == next.status()
    });
    runs.flat_map(|run| run.chunks(if run.len() < FOLD_FROM { 1 } else { run.len() }))
}

/// Such as `40 checks, from live[a] to live[z]`.
fn describe_run(run: &[CheckResult]) -> String {
    format!(
        "{} checks, from {} to {}",
        run.len(),
        run[0].name(),
        run[run.len() - 1].name()
    )
}

/// A line for each request with its answer, and then the end of any command's output.
pub(crate) fn evidence_lines(exchanges: &[Exchange]) -> Vec<String> {
    let mut lines = Vec::new();
    for Exchange { request, answer } in exchanges.iter().take(EXCHANGES_SHOWN) {
        let request = text::clean(&request.to_string(), 300);
        lines.push(text::one_line(&format!("{request} → {}", answer.summary())));
        let output = anstream::adapter::strip_str(answer.tail().unwrap_or_default()).to_string();
        lines.extend(
            output
                .lines()
                .map(|line| format!("  │ {}", text::one_line(line))),
        );
    }
    if exchanges.len() > EXCHANGES_SHOWN {
        let more = exchanges.len() - EXCHANGES_SHOWN;
        lines.push(format!(
            "and {more} more requests, which `show --format json` lists"
        ));
    }
    lines
}

/// A check's criterion in words, and then all that is wrong with it.
fn explanation(check: &CheckResult) -> Vec<String> {
    let description = check.description().map(String::from);
    description
        .into_iter()
        .chain(check.outcome.problems())
        .collect()
}
