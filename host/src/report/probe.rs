//! A probe by itself: what it is, how an update changes it, and what one run of it did.

use serde_json::{Value, json};

use super::terminal::{BAD, DIM, GOOD, WARN, details, line_each, paint, status_column};
use crate::{
    Capability,
    record::Published,
    text::{
        clean, one_line,
        units::{show_duration, show_size},
    },
    work::{
        Run,
        share::{Change, Update},
        trial::Inspection,
    },
};

pub(crate) fn inspection(probe: &Inspection) -> String {
    let Inspection {
        name,
        version,
        summary,
        digest,
        ..
    } = probe;
    let mut imports = capabilities(probe).join(", ");
    if imports.is_empty() {
        imports += "no capability";
    }
    if probe.has_import("wasi:") {
        imports += "; and WASI";
    }
    format!(
        "{name} {version}\n{summary}\n\nsha256   {digest}\nsize     {}\nimports  {imports}\n{}\n{}",
        show_size(probe.size),
        line_each(&needs(probe)),
        options(&probe.options)
    )
}

pub(crate) fn inspection_json(probe: &Inspection) -> Value {
    json!({
        "name": probe.name,
        "version": probe.version,
        "summary": probe.summary,
        "sha256": probe.digest,
        "size": probe.size,
        "capabilities": capabilities(probe),
        "needs": probe.needs.as_ref().filter(|needs| needs.is_ok()).map(|_| &probe.options["x-needs"]),
        "imports": probe.imports,
        "options": probe.options,
    })
}

pub(crate) fn update(update: &Update) -> String {
    let Update {
        reference,
        locked,
        change,
        published,
        ..
    } = update;
    let (state, from) = match change {
        Change::New => (paint(GOOD, "new      "), String::new()),
        Change::None => (paint(DIM, "unchanged"), String::new()),
        Change::Repushed => (paint(WARN, "repushed "), String::new()),
        Change::From(sha256, _) => (paint(WARN, "changed  "), format!("{} → ", sha256.short())),
    };
    let signature = match (published, &locked.signature) {
        (Some(_), _) => "signed by its publisher",
        (None, Some(_)) => "no `publisher` checks its signature",
        (None, None) => "unsigned",
    };
    let mut page = format!(
        "{state} {reference}  {from}{}, {signature}\n",
        locked.sha256.short()
    );
    for line in update_details(update) {
        page += &format!("  {line}\n");
    }
    page
}

fn update_details(update: &Update) -> Vec<String> {
    let warning = paint(WARN, "warning");
    let mut lines = Vec::new();
    if let Some(Published { tag, .. }) = &update.published
        && *tag != update.reference.tag
        && update.reference.digest.is_none()
    {
        let tag = one_line(tag);
        lines.push(format!(
            "{warning}: its publisher pushed it as :{tag}; see that it is no older release"
        ));
    }
    match &update.change {
        Change::None => {}
        Change::Repushed => {
            lines.push("the same component, under another manifest or signature".into());
        }
        Change::New => lines.extend(differences(&[], &facts(&update.probe))),
        Change::From(_, Some(before)) => {
            lines.extend(differences(&facts(before), &facts(&update.probe)));
        }
        Change::From(_, None) => {
            lines.push("the earlier one cannot be had, so this is all of the new one".into());
            lines.extend(differences(&[], &facts(&update.probe)));
        }
    }
    for how in &update.mismatches {
        lines.push(format!("{warning}: {}", one_line(how)));
    }
    lines
}

/// All that a contract's author relies on, a line for each.
fn facts(probe: &Inspection) -> Vec<String> {
    let mut facts = vec![format!("probe    {} {}", probe.name, probe.version)];
    facts.extend(
        capabilities(probe)
            .iter()
            .map(|kind| format!("imports  {kind}")),
    );
    facts.extend(needs(probe));
    let schema = &probe.options;
    for (name, option) in schema["properties"].as_object().into_iter().flatten() {
        let note = if is_required(schema, name) {
            " (required)"
        } else {
            ""
        };
        facts.push(format!("option   {name}{note} {option}"));
    }
    for (name, definition) in schema["$defs"].as_object().into_iter().flatten() {
        facts.push(format!("type     {name} {definition}"));
    }
    facts
}

fn differences(before: &[String], after: &[String]) -> Vec<String> {
    let only_in = |one: &[String], other: &[String], mark: String| {
        let lines = one.iter().filter(|line| !other.contains(line));
        Vec::from_iter(lines.map(|line| format!("{mark} {}", clean(&one_line(line), 1000))))
    };
    let mut lines = [
        only_in(before, after, paint(BAD, "-")),
        only_in(after, before, paint(GOOD, "+")),
    ]
    .concat();
    if lines.is_empty() {
        lines.push("only its code differs".into());
    }
    lines
}

fn needs(probe: &Inspection) -> Vec<String> {
    let needs = match &probe.needs {
        None => Vec::new(),
        Some(Err(why)) => vec![format!("unknown; {why}")],
        Some(Ok(needs)) if needs.is_empty() => vec!["nothing".into()],
        Some(Ok(needs)) => {
            Vec::from_iter(needs.iter().map(|(kind, need)| format!("{kind} {need}")))
        }
    };
    Vec::from_iter(needs.iter().map(|need| format!("needs    {need}")))
}

fn capabilities(probe: &Inspection) -> Vec<String> {
    probe
        .capabilities()
        .iter()
        .map(Capability::to_string)
        .collect()
}

fn is_required(schema: &Value, option: &str) -> bool {
    let required = schema["required"].as_array();
    required.is_some_and(|keys| keys.iter().any(|key| key.as_str() == Some(option)))
}

fn options(schema: &Value) -> String {
    let options = schema["properties"].as_object().into_iter().flatten();
    let width = options
        .clone()
        .map(|(name, _)| name.len().min(30))
        .max()
        .unwrap_or_default();
    let mut page = String::new();
    for (name, option) in options {
        let note = match option.get("default") {
            _ if is_required(schema, name) => " Required.".into(),
            Some(default) => format!(" Default: {default}."),
            None => String::new(),
        };
        let description = option["description"].as_str().unwrap_or_default();
        page += &one_line(&format!("{name:width$}  {description}"));
        page += &format!("{}\n", paint(DIM, one_line(&note)));
    }
    page
}

pub(crate) fn run(
    Run {
        outcome,
        recording,
        usage,
    }: &Run,
) -> String {
    let spent = format!(
        "fuel {}, peak memory {}, {}",
        usage.fuel,
        show_size(usage.peak_memory),
        show_duration(usage.duration)
    );
    [
        format!("{}  {}\n", status_column(outcome.status), paint(DIM, spent)),
        details(outcome, Some(&recording.evidence)),
        section("stdout", &usage.console),
        section("backtrace", usage.backtrace.as_deref().unwrap_or_default()),
    ]
    .concat()
}

pub(crate) fn run_json(
    Run {
        outcome,
        recording,
        usage,
    }: &Run,
) -> Value {
    json!({
        "status": outcome.status,
        "reason": outcome.reason,
        "message": outcome.message,
        "findings": outcome.findings,
        "evidence": recording.evidence.exchanges,
        "fuel": usage.fuel,
        "peak_memory": usage.peak_memory,
        "stdout": usage.console,
        "backtrace": usage.backtrace,
    })
}

fn section(title: &str, body: &str) -> String {
    match body.trim_end() {
        "" => String::new(),
        body => format!("\n{title}\n  {}\n", body.replace('\n', "\n  ")),
    }
}
