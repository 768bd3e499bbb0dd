//! Markdown, for a pull request or a job summary.

use super::{describe_run, evidence_lines, explanation, folded};
use crate::{CheckResult, Tick, record::Evidence, text};

/// GitHub takes a comment of 65,536 characters.
const MAX_LENGTH: usize = 60_000;

/// `evidence` has an entry for each check, or none at all.
pub(crate) fn tick(tick: &Tick, evidence: &[Evidence]) -> String {
    let mut page = format!(
        "## {}: {}\n\n{}, in tick `{}`",
        escape(tick.contract()),
        tick.verdict(),
        tick.tally(),
        tick.id()
    );
    if let Some(commit) = tick.commit() {
        page += &format!(", at commit {}", escape(commit));
    }
    page += ".\n\n";
    if let Some(objection) = tick.objection() {
        page += &format!("Not done: {}.\n\n", escape(&objection));
    }
    page += "| Check | Probe | Status | Details |\n|---|---|---|---|\n";
    page += &rows(&tick.checks);

    // What is wrong comes first, since there may not be room for all.
    let mut checks = Vec::from_iter(tick.checks.iter().enumerate());
    checks.sort_by_key(|(_, check)| check.status().is_met());
    let mut sections = checks
        .into_iter()
        .filter_map(|(index, check)| section(check, evidence.get(index)))
        .peekable();
    if sections.peek().is_some() {
        page += "\n### Evidence\n";
    }
    while let Some(section) = sections.next_if(|section| page.len() + section.len() <= MAX_LENGTH) {
        page += &section;
    }
    match sections.count() {
        0 => page,
        more => {
            page + &format!(
                "\n`donegate show {}` has the evidence of {}.\n",
                tick.id().short(),
                text::count(more, "more check")
            )
        }
    }
}

/// They may take two thirds of the page. If they need more, what is wrong comes first.
fn rows(checks: &[CheckResult]) -> String {
    const ROOM: usize = MAX_LENGTH / 3 * 2;
    let mut rows = Vec::from_iter(folded(checks).map(|run| (run, row(run))));
    if rows.iter().map(|(_, row)| row.len()).sum::<usize>() > ROOM {
        rows.sort_by_key(|(run, _)| run[0].status().is_met());
    }
    let (mut table, mut left_out) = (String::new(), 0);
    for (run, row) in rows {
        if left_out == 0 && table.len() + row.len() <= ROOM {
            table += &row;
        } else {
            left_out += run.len();
        }
    }
    if left_out > 0 {
        table += &format!("| {} | | | |\n", text::count(left_out, "more check"));
    }
    table
}

fn row(checks: &[CheckResult]) -> String {
    let [check] = checks else {
        return format!(
            "| {} | | {} | |\n",
            escape(&describe_run(checks)),
            checks[0].status()
        );
    };
    let optional = if check.required { "" } else { " (optional)" };
    format!(
        "| {}{optional} | {} | {} | {} |\n",
        escape(check.name()),
        escape(check.probe()),
        check.outcome.label(),
        details(check)
    )
}

/// They may take half of the page, so that the first row always fits.
fn details(check: &CheckResult) -> String {
    const BREAK: &str = "<br>";
    let mut lines = Vec::new();
    let (mut length, mut left_out) = (0, 0);
    for line in explanation(check) {
        let line = escape(&line);
        if length + line.len() <= MAX_LENGTH / 2 {
            length += line.len() + BREAK.len();
            lines.push(line);
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        lines.push(text::count(left_out, "more line"));
    }
    lines.join(BREAK)
}

/// What held, and what was asked. All of it stands in `<pre>` or `<code>`, where nothing is a link
/// or a mention.
fn section(check: &CheckResult, evidence: Option<&Evidence>) -> Option<String> {
    const FINDINGS_SHOWN: usize = 20;
    let held = check
        .findings()
        .iter()
        .filter(|finding| finding.passed)
        .take(FINDINGS_SHOWN);
    let held = held.map(|finding| {
        text::one_line(&text::clean(
            &format!("{}: {}", finding.title(), finding.observed),
            300,
        ))
    });
    let asked = evidence
        .map(|evidence| evidence_lines(&evidence.exchanges))
        .unwrap_or_default();
    let lines: Vec<String> = held.chain(asked).map(|line| in_html(&line)).collect();
    (!lines.is_empty()).then(|| {
        format!(
            "\n<details><summary><code>{}</code>: {}</summary>\n<pre>\n{}\n</pre>\n</details>\n",
            in_html(check.name()),
            check.outcome.label(),
            lines.join("\n")
        )
    })
}

/// No line is blank, so the block of HTML goes on, and no Markdown in it is read.
fn in_html(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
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
