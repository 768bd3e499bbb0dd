//! For programs. Fields are only ever added. The server's OpenAPI file is made from these types.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{
    Approved, CheckResult, Confinement, Contract, Event, Finding, Origin, Reason, Status,
    StatusReport, Task, Tick, Verdict,
    contract::ParsedCheck,
    gate::history::Logged,
    record::{Base, Evidence, Exchange, Fingerprint, request::Manifest},
    system::host_name,
};

#[derive(Serialize, ToSchema)]
#[schema(as = Tick)]
pub(crate) struct TickJson<'a> {
    tick: &'a str,
    contract: &'a str,
    verdict: Verdict,
    #[schema(value_type = String, format = DateTime)]
    time: jiff::Timestamp,
    signer: &'a str,
    vars: &'a BTreeMap<String, String>,
    /// The values of the `git.` and `env.` variables.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(required = false)]
    derived: &'a BTreeMap<String, String>,
    /// Why it is not done, where no check says that.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    objection: Option<String>,
    /// The names of the tasks whose checks it has too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    tasks: Vec<&'a str>,
    /// The commit that was judged, unless a file differed from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    commit: Option<&'a str>,
    /// The SHA-256 of each file under `subjects`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(required = false, value_type = BTreeMap<String, String>)]
    subjects: &'a Manifest,
    origin: &'a Origin,
    checks: Vec<CheckJson<'a>>,
    /// What is left to do, for an agent. A probe's words in it are quoted as data.
    feedback: String,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Check)]
pub(crate) struct CheckJson<'a> {
    name: &'a str,
    /// For a check that has `each`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    item: Option<&'a str>,
    probe: &'a str,
    status: Status,
    #[schema(required)]
    reason: Option<Reason>,
    #[schema(required)]
    message: Option<&'a str>,
    #[schema(required)]
    description: Option<&'a str>,
    required: bool,
    findings: &'a [Finding],
    fuel: u64,
    duration_ms: f64,
    runs: u64,
    /// What the work was compared with, for a probe that does that.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    base: Option<&'a Base>,
    /// For a check that started a command under `confine`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    confinement: Option<Confinement>,
    /// What looks like a slip in the contract.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    #[schema(required = false)]
    warnings: &'a [String],
    /// Only `show` has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(ignore, value_type = Object)]
    evidence: Option<&'a [Exchange]>,
}

/// `evidence` has an entry for each check, or none at all.
pub(crate) fn tick<'a>(tick: &'a Tick, evidence: &'a [Evidence]) -> TickJson<'a> {
    let checks = tick
        .checks
        .iter()
        .enumerate()
        .map(|(index, result)| check(result, evidence.get(index)));
    TickJson {
        tick: tick.id(),
        contract: tick.contract(),
        verdict: tick.verdict(),
        time: tick.record.link.time,
        signer: &tick.record.link.signer.name,
        vars: tick.vars(),
        derived: tick.derived(),
        objection: tick.objection(),
        tasks: tick.record.tasks.iter().map(|task| &*task.name).collect(),
        commit: tick.commit(),
        subjects: &tick.record.subjects.files,
        origin: tick.origin(),
        checks: checks.collect(),
        feedback: tick.feedback(),
    }
}

fn check<'a>(check: &'a CheckResult, evidence: Option<&'a Evidence>) -> CheckJson<'a> {
    CheckJson {
        name: check.name(),
        item: check.item(),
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
        base: check.base.as_ref(),
        confinement: check.confinement,
        warnings: check.warnings(),
        evidence: evidence.map(|evidence| evidence.exchanges.as_slice()),
    }
}

pub(crate) fn status(report: &StatusReport) -> Value {
    let last = report.last();
    json!({
        "contract": report.contract(),
        "status": report.standing(),
        "tick": last.map(Tick::id),
        "verdict": last.map(Tick::verdict),
        "vars": last.map(Tick::vars),
        "age_seconds": last.map(|tick| tick.age().as_secs()),
        "changed": report.changed(),
        "unseen": report.unseen(),
        "origin": last.map(Tick::origin),
        "events": report.events().iter().map(event).collect::<Value>(),
    })
}

pub(crate) fn event(event: &Event) -> Value {
    json!({
        "event": event.kind(),
        "contract": event.contract(),
        "time": event.link.time,
        "signer": event.link.signer.name,
        "origin": event.origin(),
        "reason": event.reason(),
    })
}

/// An unverified one has `unverified` where a program looks for its verdict or its kind.
pub(crate) fn logged(entry: &Logged) -> Value {
    let heading = entry.heading();
    let mut claim = match entry {
        Logged::Tick(verified) => return json!(tick(verified, &[])),
        Logged::Event(verified) => return event(verified),
        Logged::UnverifiedTick(record, _) => {
            json!({ "tick": record.tick, "verdict": "unverified", "vars": {}, "checks": [] })
        }
        Logged::UnverifiedEvent(_) => json!({ "event": "unverified", "reason": "" }),
    };
    claim["claims"] = json!(heading.kind);
    claim["contract"] = json!(heading.contract);
    claim["time"] = json!(heading.link.time);
    claim["signer"] = json!(heading.link.signer.name);
    claim["key"] = json!(heading.link.signer.key);
    claim["origin"] = json!(heading.origin);
    claim
}

pub(crate) fn task(task: &Task) -> Value {
    json!({
        "name": task.name(),
        "contract": task.contract(),
        "branches": task.branches(),
        "started": jiff::Timestamp::try_from(task.started()).ok(),
    })
}

/// An approved contract, for a caller to read before it starts.
#[derive(Serialize, ToSchema)]
#[schema(as = Contract)]
pub(crate) struct ContractJson<'a> {
    name: &'a str,
    #[schema(value_type = String)]
    sha256: Fingerprint,
    /// The folder that it judges, and the machine that has that.
    root: String,
    host: String,
    vars: &'a BTreeMap<String, String>,
    open_vars: Vec<&'a str>,
    #[schema(inline)]
    checks: Vec<ParsedCheckJson<'a>>,
}

#[derive(Serialize, ToSchema)]
struct ParsedCheckJson<'a> {
    name: &'a str,
    probe: &'a str,
    #[schema(required)]
    description: Option<&'a str>,
    required: bool,
    needs: Vec<&'a str>,
    /// The task that it is a criterion of.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    task: Option<&'a str>,
    /// The values of that task's variables.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    task_vars: Option<&'a BTreeMap<String, String>>,
    /// A member's folder, where the check's paths start.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    folder: Option<&'a str>,
    /// What it runs once for each of, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    each: Option<String>,
    /// It is skipped unless one of these has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    when_changed: Option<&'a [String]>,
    #[schema(value_type = Object)]
    options: &'a Value,
}

pub(crate) fn criteria(approved: &Approved) -> ContractJson<'_> {
    let contract = approved.contract();
    let checks = contract
        .checks()
        .iter()
        .map(|check| parsed_check(contract, check));
    ContractJson {
        name: contract.name(),
        sha256: contract.fingerprint(),
        root: contract.root().to_string_lossy().into(),
        host: host_name(),
        vars: approved.vars(),
        open_vars: approved.open_variables(),
        checks: checks.collect(),
    }
}

fn parsed_check<'a>(contract: &'a Contract, check: &'a ParsedCheck) -> ParsedCheckJson<'a> {
    let part = contract.part_of(check);
    let task = part.task.as_ref();
    ParsedCheckJson {
        name: &check.name,
        probe: check.probe.name(),
        description: check.description.as_deref(),
        required: check.required,
        needs: check
            .needs
            .iter()
            .map(|&need| &*contract.checks()[need].name)
            .collect(),
        task: task.map(|task| &*task.criteria.name),
        task_vars: task.map(|task| &task.criteria.vars),
        folder: part.folder.as_deref(),
        each: check.each.as_ref().map(|each| each.items.to_string()),
        when_changed: check.when.as_ref().map(|when| &when.changed[..]),
        options: &check.options,
    }
}
