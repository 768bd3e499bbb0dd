//! The tests that `go test` names. The host makes its green run name them all.

use std::collections::BTreeSet;

/// A test that failed in the red run, and did not pass in the green one.
pub fn unproven<'a>(red: &'a str, green: &str) -> Option<&'a str> {
    let [passed, skipped] = ["PASS", "SKIP"].map(|outcome| named(green, outcome).collect::<BTreeSet<_>>());
    let is_verbose = !passed.is_empty() || !skipped.is_empty();
    // A subtest may have a new name on each run.
    let is_gone = |name: &str| is_verbose && !name.contains('/') && !passed.contains(name);
    named(red, "FAIL").find(|name| skipped.contains(name) || is_gone(name))
}

fn named<'a>(output: &'a str, outcome: &str) -> impl Iterator<Item = &'a str> {
    output.lines().filter_map(move |line| {
        let rest = line.trim_start().strip_prefix("--- ")?.strip_prefix(outcome)?.strip_prefix(": ")?;
        rest.split(' ').next()
    })
}
