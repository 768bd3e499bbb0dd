//! One tick: what each check expected and observed, its evidence, and whether its signature holds.

use maud::{Markup, html};

use super::{
    Choice, Site,
    entries::{self, conversation_link},
    layout::{Text, badge, frame, time},
};
use crate::{
    CheckResult, Error, Finding, Result, gate::history::Logged, record::VerdictRecord,
    report::evidence_lines, text::units::show_duration,
};

const CHECKS_SHOWN: usize = 100;

pub(super) fn page(site: &Site, id: &str, choice: &Choice) -> Result<Markup> {
    let entry = site.gate.find_logged(id)?;
    let Some((record, checks)) = entry.verdict_and_checks() else {
        return Err(Error::Usage("that entry is no tick".into()));
    };
    let mut checks = Vec::from_iter(checks);
    checks.sort_by_key(|check| (check.status().is_met(), !check.is_required()));
    let skipped = choice.skip.unwrap_or_default().min(checks.len());
    let later = Choice {
        skip: Some(skipped + CHECKS_SHOWN).filter(|&shown| shown < checks.len()),
        ..Choice::default()
    };
    let body = html! {
        h1 {
            (entries::kind(&entry)) " " (Text(&record.contract.name)) " " span.id {
                (record.tick.short())
            }
        }
        (signature(site, &entry, record))
        h2 { "Checks" }
        @if let Logged::Tick(tick) = &entry {
            p.place { (tick.tally()) }
            @if let Some(objection) = tick.objection() { p.notice.bad { (Text(&objection)) } }
        }
        @for check in checks.iter().skip(skipped).take(CHECKS_SHOWN) {
            (result(site, record, check, entry.is_verified()))
        }
        @if later.skip.is_some() {
            nav.pager aria-label="Paging" {
                a rel="next" href=(later.link(site, &format!("/ticks/{}", record.tick))) {
                    "More checks"
                }
            }
        }
        h2 { "Where and when" }
        (provenance(site, record))
    };
    let title = format!("Tick {}", record.tick.short());
    Ok(frame(site, &title, None, choice, body))
}

fn signature(site: &Site, entry: &Logged, record: &VerdictRecord) -> Markup {
    let signer = &record.link.signer;
    html! {
        @if entry.is_verified() {
            p.notice.good {
                strong { "The signature holds. " }
                "It is by " (signer.name) ", with the trusted key "
                code { (signer.key.short()) } ". "
                a href={ (site.base) "/ticks/" (record.tick) "/receipt" } { "Download the receipt" }
            }
        } @else {
            p.notice.bad {
                strong { "This tick is unverified, and does not count. " }
                "It claims " (record.verdict) " under the key " code { (signer.key.short()) }
                ", which is not trusted here, so anyone could have written what follows. "
                code { "donegate key trust" } " adds a key."
            }
        }
    }
}

/// What follows a check's name, such as `command, 2s, optional`.
fn notes(check: &CheckResult) -> String {
    let mut notes = vec![check.probe().to_owned()];
    if let Some(reason) = check.reason() {
        notes.push(reason.to_string());
    }
    if let Some(level) = check.confinement {
        notes.push(format!("confinement {level}"));
    }
    if check.runs > 0 {
        notes.push(show_duration(check.duration()));
    }
    if !check.is_required() {
        notes.push("optional".into());
    }
    notes.join(", ")
}

fn result(site: &Site, record: &VerdictRecord, check: &CheckResult, is_verified: bool) -> Markup {
    html! {
        details.card open[!check.status().is_met()] {
            summary {
                @if is_verified { (badge(check.status())) } @else {
                    span.badge { "claims " (check.status()) }
                }
                " " strong { (Text(check.name())) } " " span.place { (Text(&notes(check))) }
            }
            @if let Some(description) = check.description() { p { (Text(description)) } }
            @if let Some(message) = check.message() { p.message { (Text(message)) } }
            @for warning in check.warnings() { p.message { "Warning: " (Text(warning)) } }
            (findings(check.findings().iter()))
            @match site.gate.evidence_of(record, check) {
                Ok(evidence) if evidence.exchanges.is_empty() => {}
                Ok(evidence) => {
                    h3 { "Evidence" }
                    pre { @for line in evidence_lines(&evidence.exchanges) { (Text(&line)) "\n" } }
                }
                Err(error) => p.notice.bad { (Text(&error.to_string())) },
            }
        }
    }
}

/// Expected beside observed, the failures first.
pub(super) fn findings<'a>(findings: impl Iterator<Item = &'a Finding>) -> Markup {
    let mut findings = Vec::from_iter(findings);
    findings.sort_by_key(|finding| finding.passed);
    html! {
        @if !findings.is_empty() {
            table.findings {
                thead {
                    tr {
                        @for head in ["Finding", "Expected", "Observed"] {
                            th scope="col" { (head) }
                        }
                    }
                }
                tbody {
                    @for finding in findings {
                        tr.failed[!finding.passed] {
                            th scope="row" {
                                @if finding.passed { "✓ " } @else { "✗ " }
                                (Text(&finding.title()))
                            }
                            td { (Text(&finding.expected)) }
                            td { (Text(&finding.observed)) }
                        }
                    }
                }
            }
        }
    }
}

fn provenance(site: &Site, record: &VerdictRecord) -> Markup {
    let origin = &record.origin;
    let parts = [
        ("Repository", &origin.repository),
        ("Branch", &origin.branch),
        ("Commit", &origin.commit),
        ("Host", &origin.host),
        ("Harness", &origin.harness),
        ("Nonce", &record.nonce),
    ];
    html! {
        dl.facts {
            dt { "Signed" } dd {
                (time(record.link.time)) ", as entry " (record.link.sequence) " of its chain"
            }
            dt { "Tick" } dd { (record.tick) }
            dt { "Contract" } dd { (Text(&record.contract.path)) }
            @for (name, value) in parts {
                @if let Some(value) = value { dt { (name) } dd { (Text(value)) } }
            }
            @let link = conversation_link(site, origin);
            @if let Some((link, id)) = link.zip(origin.conversation.as_ref()) {
                dt { "Conversation" } dd { a href=(link) { (Text(id)) } }
            }
            @for task in &record.tasks { dt { "Task" } dd { (Text(&task.name)) } }
            @for (name, value) in record.vars.iter().chain(&record.derived) {
                dt { "Variable" } dd { (Text(name)) " = " (Text(value)) }
            }
            @for (path, digest) in &record.subjects.files {
                dt { "Subject" } dd { (Text(path)) ", sha256 " (digest) }
            }
        }
    }
}
