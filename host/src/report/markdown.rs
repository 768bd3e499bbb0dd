//! Markdown, for a pull request or a job summary.

use crate::Tick;

pub(crate) fn tick(tick: &Tick) -> String {
    let mut page = format!(
        "## {}: {}\n\n{}, in tick `{}`.\n\n",
        escape(tick.contract()),
        tick.verdict(),
        tick.tally(),
        tick.id()
    );
    if let Some(objection) = tick.objection() {
        page += &format!("Not done: {}.\n\n", escape(&objection));
    }
    page += "| Check | Probe | Status | Details |\n|---|---|---|---|\n";
    for check in &tick.checks {
        let details: Vec<String> = super::explanation(check)
            .iter()
            .map(|line| escape(line))
            .collect();
        let optional = if check.required { "" } else { " (optional)" };
        page += &format!(
            "| {}{optional} | {} | {} | {} |\n",
            escape(check.name()),
            escape(check.probe()),
            check.outcome.label(),
            details.join("<br>")
        );
    }
    page
}

/// Renderers also make links of bare URLs, and mentions of `@name`. A zero-width
/// space breaks both.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text
        .replace("://", ":\u{200B}//")
        .replace("www.", "www\u{200B}.")
        .chars()
    {
        match c {
            '\n' => escaped += "<br>",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '@' => escaped += "@&#8203;",
            '\u{200B}' => escaped += "&#8203;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '!' | '~' | '$' => {
                escaped.extend(['\\', c])
            }
            c => escaped.push(c),
        }
    }
    escaped
}
