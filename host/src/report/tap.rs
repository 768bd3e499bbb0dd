//! TAP 13. An optional check that does not pass is a TODO, which fails nothing.

use crate::{Status, Tick, text};

pub(crate) fn tick(tick: &Tick) -> String {
    let mut tap = format!("TAP version 13\n1..{}\n", tick.checks.len());
    for (number, check) in (1..).zip(&tick.checks) {
        let name = check.name().replace('\\', r"\\").replace('#', r"\#");
        if check.status() == Status::Pass {
            tap += &format!("ok {number} - {name}\n");
            continue;
        }
        tap += &format!(
            "not ok {number} - {name}{}\n  ---\n  status: {}\n",
            if check.required {
                ""
            } else {
                " # TODO optional"
            },
            check.status()
        );
        tap.extend(check.reason().map(|reason| format!("  reason: {reason}\n")));
        // A JSON string is a YAML string, and it stays on one line.
        tap.extend(
            check
                .description()
                .map(|words| format!("  description: {}\n", text::json(&words))),
        );
        tap += "  problems:\n";
        tap.extend(
            check
                .outcome
                .problems()
                .iter()
                .map(|problem| format!("    - {}\n", text::json(problem))),
        );
        tap += "  ...\n";
    }
    tap + &format!(
        "# {}: {}, tick {}\n",
        tick.verdict(),
        tick.tally(),
        tick.id()
    )
}
