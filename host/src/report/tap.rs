//! TAP 13. An optional check that does not pass is a TODO, which fails nothing.

use crate::{CheckResult, Status, Tick, text};

pub(crate) fn tick(tick: &Tick) -> String {
    let objection = tick.objection();
    let count = tick.checks.len() + usize::from(objection.is_some());
    let mut tap = format!("TAP version 13\n1..{count}\n");
    for (number, check) in (1..).zip(&tick.checks) {
        let name = check.name().replace('\\', r"\\").replace('#', r"\#");
        if check.status() == Status::Pass {
            tap += &format!("ok {number} - {name}\n");
        } else if check.status() == Status::Skipped {
            tap += &format!("ok {number} - {name} # SKIP {}\n", check.outcome.headline());
        } else {
            let directive = if check.required {
                ""
            } else {
                " # TODO optional"
            };
            tap += &format!(
                "not ok {number} - {name}{directive}\n{}",
                diagnostics(check)
            );
        }
    }
    if let Some(objection) = objection {
        tap += &format!(
            "not ok {count} - verdict\n  ---\n  message: {}\n  ...\n",
            text::json(&objection)
        );
    }
    tap + &format!(
        "# {}: {}, tick {}\n",
        tick.verdict(),
        tick.tally(),
        tick.id()
    )
}

/// A YAML block. A JSON string is a YAML string, and it stays on one line. Each problem has
/// a key, since `prove` takes a list's item with a colon in it for a table.
fn diagnostics(check: &CheckResult) -> String {
    let mut yaml = format!("  ---\n  status: {}\n", check.status());
    if let Some(reason) = check.reason() {
        yaml += &format!("  reason: {reason}\n");
    }
    if let Some(description) = check.description() {
        yaml += &format!("  description: {}\n", text::json(&description));
    }
    yaml += "  problems:\n";
    for problem in check.outcome.problems() {
        yaml += &format!("    - message: {}\n", text::json(&problem));
    }
    yaml + "  ...\n"
}
