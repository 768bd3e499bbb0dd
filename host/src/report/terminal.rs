//! For people. The colours are stripped on the way out, unless a terminal wants them.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::{
    CheckResult, Finding, Status, Tick, Verdict,
    record::Evidence,
    status::{self, Standing},
    text::{self, summarise, units::show_duration},
};

pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const DIM: Style = Style::new().dimmed();

/// `show` lists this many requests for a check, and its JSON has them all.
const EXCHANGES_SHOWN: usize = 50;
const INDENT: &str = "         ";

pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub(crate) fn status_style(status: Status) -> Style {
    match status {
        Status::Pass => GOOD,
        Status::Fail => BAD,
        Status::Blocked => WARN,
        Status::NotRun => DIM,
    }
}

pub(crate) fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Done => GOOD,
        Verdict::NotDone => BAD,
        Verdict::Blocked => WARN,
    }
}

/// With `evidence`, one for each check, it shows passing findings and requests too.
pub(crate) fn tick(tick: &Tick, evidence: &[Evidence]) -> String {
    let width = tick
        .checks
        .iter()
        .map(|check| check.name().chars().count())
        .max()
        .unwrap_or_default();
    let mut page = String::new();
    for (index, check) in tick.checks.iter().enumerate() {
        page += &heading(check, width);
        page.extend(
            check
                .description()
                .filter(|_| check.status() != Status::Pass)
                .map(|words| format!("{INDENT}{words}\n")),
        );
        page += &details(&check.outcome, evidence.get(index));
    }
    let verdict = paint(verdict_style(tick.verdict()), tick.verdict());
    page + &format!(
        "\n{verdict}: {}, {} {}\n",
        tick.contract(),
        tick.tally(),
        paint(DIM, format_args!("(tick {})", tick.id().short()))
    )
}

fn heading(check: &CheckResult, width: usize) -> String {
    let mut notes = vec![check.probe().to_owned()];
    notes.extend((check.runs > 0).then(|| show_duration(check.duration())));
    notes.extend((check.runs > 1).then(|| format!("{} runs", check.runs)));
    notes.extend((!check.required).then(|| "optional".into()));
    let status = paint(
        status_style(check.status()),
        format_args!("{:7}", check.status()),
    );
    format!(
        "{status}  {:width$}  {}\n",
        check.name(),
        paint(DIM, text::one_line(&notes.join(", ")))
    )
}

pub(crate) fn details(outcome: &crate::record::Outcome, evidence: Option<&Evidence>) -> String {
    let reason = outcome
        .reason
        .map(|reason| format!("{reason}: "))
        .unwrap_or_default();
    let mut page: String = outcome
        .message
        .iter()
        .map(|message| format!("{INDENT}{reason}{}\n", indented(message, 2)))
        .collect();
    page.extend(
        outcome
            .findings
            .iter()
            .filter(|finding| !finding.passed || evidence.is_some())
            .map(finding),
    );
    let exchanges = evidence.map_or(&[][..], |evidence| &evidence.exchanges);
    for exchange in exchanges.iter().take(EXCHANGES_SHOWN) {
        let line = text::one_line(&format!(
            "{} → {}",
            text::clean(&exchange.request.to_string(), 300),
            exchange.answer.summary()
        ));
        page += &format!("{INDENT}{}\n", paint(DIM, line));
    }
    if exchanges.len() > EXCHANGES_SHOWN {
        page += &format!(
            "{INDENT}and {} more requests, which --format json lists\n",
            exchanges.len() - EXCHANGES_SHOWN
        );
    }
    page
}

fn finding(finding: &Finding) -> String {
    let Finding {
        name,
        expected,
        observed,
        ..
    } = finding;
    let place = finding
        .location
        .as_ref()
        .map(|location| format!(" at {location}"))
        .unwrap_or_default();
    match finding.passed {
        true => format!("{INDENT}{name}{place}: {}\n", indented(observed, 2)),
        false => format!(
            "{INDENT}{name}{place}\n{INDENT}  expected  {}\n{INDENT}  observed  {}\n",
            indented(expected, 12),
            paint(AnsiColor::Red.on_default(), indented(observed, 12))
        ),
    }
}

/// No line of a probe's text starts at the margin, where it could pose as ours.
fn indented(text: &str, more: usize) -> String {
    text.replace('\n', &format!("\n{INDENT}{:more$}", ""))
}

pub(crate) fn status(report: &status::Report) -> String {
    let style = match report.standing {
        Standing::Done => GOOD,
        Standing::NotDone => BAD,
        Standing::Stale | Standing::Blocked | Standing::NeverRun => WARN,
    };
    let mut page = format!("{}: {}", paint(style, report.standing), report.contract);
    let Some(tick) = &report.last else {
        return page + "; `donegate check` runs it\n";
    };
    let was = if report.standing == Standing::Stale {
        format!(" was {}", tick.verdict())
    } else {
        String::new()
    };
    page += &format!(
        "{was}, {} ago (tick {})\n",
        show_duration(tick.age()),
        tick.id().short()
    );
    let vars: Vec<String> = tick
        .vars()
        .iter()
        .map(|(name, value)| format!("{name}={}", text::clean(value, 60)))
        .collect();
    let unmet: Vec<String> = tick.unmet().map(|check| check.name().into()).collect();
    for (label, list) in [
        ("with", &vars),
        ("unmet", &unmet),
        ("since then", &report.changed),
        ("can't see", &report.unseen),
    ] {
        if !list.is_empty() {
            page += &format!("  {label}: {}\n", text::one_line(&summarise(list)));
        }
    }
    page
}
