//! For programs. Fields are only ever added.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    CheckResult, Finding, Reason, Status, Tick, TickId, Verdict, record::Evidence, status,
};

#[derive(Serialize)]
pub(crate) struct TickJson<'a> {
    tick: &'a TickId,
    contract: &'a str,
    verdict: Verdict,
    time: jiff::Timestamp,
    signer: &'a str,
    vars: &'a BTreeMap<String, String>,
    checks: Vec<CheckJson<'a>>,
}

#[derive(Serialize)]
struct CheckJson<'a> {
    name: &'a str,
    probe: &'a str,
    status: Status,
    reason: Option<Reason>,
    message: Option<&'a str>,
    description: Option<&'a str>,
    required: bool,
    findings: &'a [Finding],
    fuel: u64,
    duration_ms: f64,
    runs: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<&'a [crate::record::Exchange]>,
}

/// `evidence` has an entry for each check, or none at all.
pub(crate) fn tick<'a>(tick: &'a Tick, evidence: &'a [Evidence]) -> TickJson<'a> {
    let check = |(index, check): (usize, &'a CheckResult)| CheckJson {
        name: check.name(),
        probe: check.probe(),
        status: check.status(),
        reason: check.reason(),
        message: check.message(),
        description: check.description(),
        required: check.required,
        findings: check.findings(),
        fuel: check.fuel,
        duration_ms: check.duration_us as f64 / 1000.0,
        runs: check.runs,
        evidence: evidence
            .get(index)
            .map(|evidence| evidence.exchanges.as_slice()),
    };
    let link = &tick.record.link;
    let checks = tick.checks.iter().enumerate().map(check).collect();
    TickJson {
        tick: tick.id(),
        contract: tick.contract(),
        verdict: tick.verdict(),
        time: link.time,
        signer: &link.signer.name,
        vars: tick.vars(),
        checks,
    }
}

pub(crate) fn status(report: &status::Report) -> Value {
    let last = report.last.as_ref();
    json!({
        "contract": report.contract,
        "status": report.standing,
        "tick": last.map(Tick::id),
        "verdict": last.map(Tick::verdict),
        "vars": last.map(Tick::vars),
        "age_seconds": last.map(|tick| tick.age().as_secs()),
        "changed": report.changed,
        "unseen": report.unseen,
    })
}
