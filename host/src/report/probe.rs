//! A probe by itself: what it is, and what one run of it did.

use serde_json::{Value, json};

use super::terminal::{DIM, details, line_each, paint, status_column};
use crate::{
    Capability,
    text::{
        one_line,
        units::{show_duration, show_size},
    },
    work::{Run, trial::Inspection},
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

fn options(schema: &Value) -> String {
    let options = schema["properties"].as_object().into_iter().flatten();
    let width = options
        .clone()
        .map(|(name, _)| name.len().min(30))
        .max()
        .unwrap_or_default();
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let mut page = String::new();
    for (name, option) in options {
        let note = match option.get("default") {
            _ if required.iter().any(|key| key == name) => " Required.".into(),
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
