//! For people. The colours are stripped on the way out, unless a terminal wants them.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use super::{describe_run, evidence_lines, folded};
use crate::{
    CheckResult, Confinement, Event, Finding, Origin, Replay, Standing, Status, StatusReport, Tick,
    Verdict,
    record::{Evidence, Outcome},
    text::{self, summarise, units::show_duration},
};

pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const DIM: Style = Style::new().dimmed();

const INDENT: &str = "         ";

pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub(super) fn status_style(status: Status) -> Style {
    match status {
        Status::Pass => GOOD,
        Status::Fail => BAD,
        Status::Blocked => WARN,
        Status::NotRun | Status::Skipped => DIM,
    }
}

pub(super) fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Done => GOOD,
        Verdict::NotDone => BAD,
        Verdict::Blocked => WARN,
    }
}

/// A status, as wide as the widest.
pub(super) fn status_column(status: Status) -> String {
    paint(status_style(status), format_args!("{status:7}"))
}

/// The length of the longest name, unless that would push the others' notes off the screen.
pub(super) fn name_width<'a>(checks: impl IntoIterator<Item = &'a CheckResult>) -> usize {
    let lengths = checks.into_iter().map(|check| check.name().chars().count());
    lengths
        .filter(|&length| length <= 60)
        .max()
        .unwrap_or_default()
}

/// With `evidence`, one for each check, it folds nothing, and shows passing findings and requests too.
pub(crate) fn tick(tick: &Tick, evidence: &[Evidence]) -> String {
    let rows: Vec<&[CheckResult]> = if evidence.is_empty() {
        folded(&tick.checks).collect()
    } else {
        tick.checks.chunks(1).collect()
    };
    let width = name_width(rows.iter().filter(|row| row.len() == 1).map(|row| &row[0]));
    let mut page = String::new();
    for (index, row) in rows.into_iter().enumerate() {
        let [check] = row else {
            page += &format!(
                "{}  {}\n",
                status_column(row[0].status()),
                describe_run(row)
            );
            continue;
        };
        page += &heading(check, width);
        if let Some(description) = check.description()
            && !check.status().is_met()
        {
            page += &format!("{INDENT}{description}\n");
        }
        for warning in check.warnings() {
            page += &format!("{INDENT}{}: {warning}\n", paint(WARN, "warning"));
        }
        page += &details(&check.outcome, evidence.get(index));
    }
    if let Some(objection) = tick.objection() {
        page += &format!("\n{}\n", text::one_line(&objection));
    }
    let verdict = paint(verdict_style(tick.verdict()), tick.verdict());
    let id = paint(DIM, format_args!("(tick {})", tick.id().short()));
    page + &format!("\n{verdict}: {}, {} {id}\n", tick.contract(), tick.tally())
}

fn heading(check: &CheckResult, width: usize) -> String {
    let mut notes = check.probe().to_owned();
    notes += match check.confinement {
        Some(Confinement::Full) => ", confined",
        Some(Confinement::Partial) => ", partly confined",
        Some(Confinement::None) => ", not confined",
        None => "",
    };
    if check.runs > 0 {
        notes += &format!(", {}", show_duration(check.duration()));
    }
    if check.runs > 1 {
        notes += &format!(", {} runs", check.runs);
    }
    if !check.required {
        notes += ", optional";
    }
    let notes = paint(DIM, text::one_line(&notes));
    format!(
        "{}  {:width$}  {notes}\n",
        status_column(check.status()),
        check.name()
    )
}

pub(crate) fn details(outcome: &Outcome, evidence: Option<&Evidence>) -> String {
    let mut page = String::new();
    if let Some(message) = &outcome.message {
        let reason = outcome
            .reason
            .map(|reason| format!("{reason}: "))
            .unwrap_or_default();
        page += &format!("{INDENT}{reason}{}\n", indented(message, 2));
    }
    let shown = outcome
        .findings
        .iter()
        .filter(|finding| !finding.passed || evidence.is_some());
    page.extend(shown.map(finding));
    if let Some(evidence) = evidence {
        for line in evidence_lines(&evidence.exchanges) {
            page += &format!("{INDENT}{}\n", paint(DIM, line));
        }
    }
    page
}

fn finding(finding: &Finding) -> String {
    let title = finding.title();
    if finding.passed {
        return format!("{INDENT}{title}: {}\n", indented(&finding.observed, 2));
    }
    format!(
        "{INDENT}{title}\n{INDENT}  expected  {}\n{INDENT}  observed  {}\n",
        indented(&finding.expected, 12),
        paint(AnsiColor::Red.on_default(), indented(&finding.observed, 12))
    )
}

/// No line of a probe's text starts at the margin, where it could pose as ours.
fn indented(text: &str, more: usize) -> String {
    text.replace('\n', &format!("\n{INDENT}{:more$}", ""))
}

/// Who signed a tick, when, and for what.
pub(crate) fn provenance(tick: &Tick) -> String {
    let (record, link) = (&tick.record, &tick.record.link);
    let mut lines = vec![
        format!(
            "tick      {}, entry {} of the ledger",
            record.tick, link.sequence
        ),
        format!("signed    {:.0} by {}", link.time, link.signer.name),
        format!("contract  {}", record.contract.path),
    ];
    let Origin {
        harness,
        conversation,
        host,
        repository,
        branch,
        commit,
        folder: _,
    } = &record.origin;
    for (label, value) in [
        ("host", host),
        ("repo", repository),
        ("branch", branch),
        ("commit", commit),
        ("harness", harness),
        ("session", conversation),
    ] {
        if let Some(value) = value {
            lines.push(format!("{label:10}{value}"));
        }
    }
    if let Some(commit) = tick.commit() {
        lines.push(format!("subject   commit {commit}, with nothing changed"));
    }
    for (path, digest) in &record.subjects.files {
        lines.push(format!("subject   {path}, sha256 {digest}"));
    }
    for task in &record.tasks {
        lines.push(format!("task      {}", task.name));
    }
    if let Some(nonce) = &record.nonce {
        lines.push(format!("nonce     {nonce}"));
    }
    for (name, value) in record.vars.iter().chain(&record.derived) {
        lines.push(format!("var       {name} = {value}"));
    }
    line_each(&lines)
}

/// Such as `task@3fa85f64 on laptop, claude 93ba26b1`.
pub(super) fn origin(origin: &Origin) -> String {
    let mut parts = Vec::new();
    if let Some(commit) = &origin.commit {
        let branch = origin.branch.as_deref().unwrap_or_default();
        parts.push(format!("{branch}@{commit:.8}"));
    }
    if let Some(host) = &origin.host {
        parts.push(format!("on {host}"));
    }
    let mut line = parts.join(" ");
    if origin.harness.is_some() || origin.conversation.is_some() {
        let harness = origin.harness.as_deref().unwrap_or_default();
        let conversation = origin.conversation.as_deref().unwrap_or_default();
        line += &format!(", {}", format!("{harness} {conversation}").trim());
    }
    text::one_line(&line)
}

/// The first line of an event's reason.
pub(super) fn headline(event: &Event) -> String {
    text::one_line(event.reason().lines().next().unwrap_or_default())
}

/// A line for each, whatever line breaks it holds.
pub(super) fn line_each(lines: &[String]) -> String {
    lines
        .iter()
        .map(|line| text::one_line(line) + "\n")
        .collect()
}

/// A tick on one line.
pub(crate) fn summary(tick: &Tick) -> String {
    format!(
        "{} is {} (tick {}, signed by {} {} ago)",
        text::one_line(tick.contract()),
        paint(verdict_style(tick.verdict()), tick.verdict()),
        tick.id().short(),
        tick.record.link.signer.name,
        show_duration(tick.age())
    )
}

pub(crate) fn replay(replay: &Replay) -> String {
    let mut page = String::new();
    for row in folded(replay.tick().checks()) {
        let [check] = row else {
            let (status, note) = (status_column(row[0].status()), paint(DIM, "all confirmed"));
            page += &format!("{status}  {}  {note}\n", describe_run(row));
            continue;
        };
        let note = if check.status() == Status::Skipped {
            "confirmed".into()
        } else if replay.is_confirmed(check.name()) {
            format!(
                "{} confirmed",
                text::count(check.findings().len(), "finding")
            )
        } else {
            "no finding to confirm".into()
        };
        page += &format!(
            "{}  {}  {}\n",
            status_column(check.status()),
            check.name(),
            paint(DIM, note)
        );
    }
    page + &format!("\nreplayed: {}\n", summary(replay.tick()))
}

pub(crate) fn status(report: &StatusReport) -> String {
    let standing = report.standing();
    let style = match standing {
        Standing::Done => GOOD,
        Standing::NotDone => BAD,
        Standing::Stale | Standing::Blocked | Standing::NeverRun => WARN,
    };
    let mut page = format!("{}: {}", paint(style, standing), report.contract());
    let events = report.events().iter().map(|event| {
        let (kind, place) = (paint(WARN, event.kind()), origin(event.origin()));
        format!("  {kind}: {} ({place})\n", headline(event))
    });
    let events: String = events.collect();
    let Some(tick) = report.last() else {
        return page + "; `donegate check` runs it\n" + &events;
    };
    if standing == Standing::Stale {
        page += &format!(" was {}", tick.verdict());
    }
    page += &format!(
        ", {} ago (tick {})\n",
        show_duration(tick.age()),
        tick.id().short()
    );
    let vars: Vec<String> = tick
        .vars()
        .iter()
        .map(|(name, value)| format!("{name}={}", text::clean(value, 60)))
        .collect();
    let unmet: Vec<String> = tick.unmet().map(|check| check.name().into()).collect();
    let place = origin(tick.origin());
    let place = if place.is_empty() {
        Vec::new()
    } else {
        vec![place]
    };
    for (label, list) in [
        ("at", &*place),
        ("with", &*vars),
        ("unmet", &unmet),
        ("since then", report.changed()),
        ("can't see", report.unseen()),
    ] {
        if !list.is_empty() {
            page += &format!("  {label}: {}\n", text::one_line(&summarise(list)));
        }
    }
    page + &events
}
