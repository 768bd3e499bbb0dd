//! Running a bundle's probes again on its recorded evidence.
//!
//! Nothing in a bundle is parsed or compiled until a trusted signature covers its digest.

mod group;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::group::Replayer;
use crate::{
    CheckResult, Contract, Error, Reason, Result, Status, Tick, Verifier,
    capability::{Source, Tape},
    contract::{AddedTask, Vars},
    error::require,
    probe::{Code, MAX_COMPONENT, ProbeRef, builtin},
    record::{Bundle, Contents, Digest, Evidence, Outcome, task::TaskId},
    sandbox::{Job, MemoryBudget, Probe},
    text,
    tick::{ExpandedCheck, Plan, PlannedCheck, Probes, Runner, seed},
};

/// A replay waits on nothing, so this is ample. It bounds what a bundle can ask for.
const MAX_TIME_MS: u64 = 300_000;
const MAX_MEMORY: u64 = 4 << 30;

/// A tick whose findings all came out the same again. See [`Gate::replay`](crate::Gate::replay).
#[derive(Clone, Debug)]
#[must_use = "a tick that replays need not be done"]
pub struct Replay {
    tick: Tick,
    confirmed: BTreeSet<String>,
}

impl Replay {
    /// The tick, with the verdict that it was signed with, which need not be done.
    pub fn tick(&self) -> &Tick {
        &self.tick
    }

    /// Whether this check was run again, or found to be skipped again. One that was blocked or not
    /// run, with no finding, has nothing to confirm.
    pub fn is_confirmed(&self, check: &str) -> bool {
        self.confirmed.contains(check)
    }
}

pub(crate) async fn replay(runner: &Runner, bundle: &str, verifier: &Verifier) -> Result<Replay> {
    let mut bundle = Bundle::parse(bundle)?;
    let tick = verifier.open(&bundle.receipt())?;
    let contents = Arc::new(bundle.take_contents()?);
    let plan = plan(runner, &bundle, &tick, &contents)
        .await
        .map_err(|error| match error {
            Error::Contract(_) | Error::Usage(_) => {
                Error::Refused(format!("the bundle does not run: {error}"))
            }
            other => other,
        })?;

    let groups = Vec::from_iter(by_check(&tick));
    let surveys = tick
        .record
        .surveys
        .iter()
        .map(|survey| ((&survey.check, survey.key), survey));
    let replayer = Replayer {
        plan: &plan,
        groups: &groups,
        surveys: surveys.collect(),
        contents: &contents,
    };
    let mut confirmed = BTreeSet::new();
    for (results, check) in groups.iter().zip(&plan.checks) {
        confirmed.extend(
            replayer
                .confirm_group(check, results)
                .await?
                .into_iter()
                .map(Into::into),
        );
    }
    Ok(Replay { tick, confirmed })
}

/// The results of each check of the contract.
fn by_check(tick: &Tick) -> impl Iterator<Item = &[CheckResult]> {
    tick.checks.chunk_by(|one, next| {
        one.each.is_some() && next.each.is_some() && one.check() == next.check()
    })
}

/// Plans the tick again, from the contract and the probes in its bundle.
async fn plan(runner: &Runner, bundle: &Bundle, tick: &Tick, contents: &Contents) -> Result<Plan> {
    let signed = &tick.record.contract;
    let contract =
        Contract::from_sources(signed.path.clone(), bundle.contract(signed.fingerprint)?)?;
    let tasks = tick
        .record
        .tasks
        .iter()
        .map(|task| unpack_task(task, contents));
    let contract = contract.with_tasks(tasks.collect::<Result<_>>()?)?;
    let listed = contract
        .checks()
        .iter()
        .map(|check| (&check.name, check.required));
    let signed = by_check(tick).map(|results| {
        (
            results[0].check(),
            results.iter().all(|result| result.required),
        )
    });
    require!(
        listed.eq(signed),
        "the tick does not have the checks of its contract"
    );
    let digests = BTreeMap::from_iter(
        tick.checks
            .iter()
            .map(|result| (result.check(), result.probe.sha256)),
    );
    let probes = Probes::collect(&contract, |check| {
        unpack(bundle, &check.probe, digests[&check.name])
    })?;
    let mut vars = Vars {
        derived: tick.derived().clone(),
        ..tick.vars().clone().into()
    };
    for name in contract.derived_variables() {
        if !vars.values.contains_key(name) && !vars.derived.contains_key(name) {
            vars.lacking.insert(
                name.into(),
                Outcome::not_run(&format!("the tick had no {name}")),
            );
        }
    }
    Plan::new(runner, &contract, vars, probes).await
}

fn unpack_task(task: &TaskId, contents: &Contents) -> Result<Arc<AddedTask>> {
    let criteria = contents
        .get(&task.sha256)
        .and_then(|json| serde_json::from_slice(json).ok());
    let criteria = criteria
        .ok_or_else(|| Error::Refused(format!("the task `{}` is not in the bundle", task.name)))?;
    Ok(Arc::new(AddedTask {
        id: task.id,
        criteria,
    }))
}

fn unpack(bundle: &Bundle, probe: &ProbeRef, digest: Digest) -> std::result::Result<Code, String> {
    if let ProbeRef::Builtin(name) = probe
        && !builtin::is_released(name, digest)
    {
        return Err(format!(
            "its {name} is not that built-in of this or any earlier release; \
             if the bundle is newer, upgrade donegate"
        ));
    }
    Ok(Code::in_memory(
        probe,
        digest,
        bundle.probe(digest, MAX_COMPONENT)?,
    ))
}

/// Whether it neither counts toward `done` nor has a probe's finding in it.
fn claims_nothing(result: &CheckResult) -> bool {
    !result.status().is_met()
        && (result.runs == 0 || result.findings().is_empty() && result.status() != Status::Fail)
}

fn tape(contents: &Arc<Contents>, evidence: Digest) -> Result<Tape> {
    let Some(evidence) = contents.get(&evidence) else {
        return Err(Error::Refused("its evidence is missing".into()));
    };
    Ok(Tape::new(Evidence::parse(evidence)?, contents.clone()))
}

async fn confirm(
    result: &CheckResult,
    planned: &PlannedCheck,
    check: &ExpandedCheck,
    contents: &Arc<Contents>,
) -> Result<()> {
    require!(
        same_options(&result.resolved.options, &check.resolved.options)
            && result.resolved.folder == check.resolved.folder
            && check.refusal.is_none(),
        "it ran with other options than the contract gives"
    );
    let probe = planned.probe.as_ref().map_err(|blocked| {
        Error::Refused(format!("its probe does not load: {}", blocked.headline()))
    })?;
    match run_again(result, probe, tape(contents, result.evidence)?).await {
        Some(difference) => Err(Error::Refused(text::one_line(&difference))),
        None => Ok(()),
    }
}

/// Release 0.1.0 signed a string of several lines with the line ends of its contract's file.
fn same_options(signed: &Value, planned: &Value) -> bool {
    let plain = |options: &Value| text::json(options).replace(r"\r\n", r"\n");
    signed == planned || plain(signed) == plain(planned)
}

/// How the run differs from the signed one, if it does.
async fn run_again(result: &CheckResult, probe: &Probe, tape: Tape) -> Option<String> {
    let mut check = result.resolved.clone();
    check.limits.time_ms = MAX_TIME_MS;
    check.limits.memory = check.limits.memory.min(MAX_MEMORY);
    let source = Source::Replay(Mutex::new(tape));
    let seed = seed(&result.tick, &result.name);
    let budget = MemoryBudget::new(check.limits.memory);
    let job = Job::new(&check, source, CancellationToken::new(), seed, &budget);
    let run = probe.check(job).await;
    if let Some(strayed) = run.recording.strayed {
        return Some(strayed);
    }
    if run.recording.base != result.base {
        return Some("its base is not the one in its evidence".into());
    }
    difference(&result.outcome, &run.outcome)
}

fn difference(signed: &Outcome, replayed: &Outcome) -> Option<String> {
    let is_for_review = |outcome: &Outcome| outcome.reason == Some(Reason::Review);
    if replayed.status == Status::Blocked && !(is_for_review(signed) && is_for_review(replayed)) {
        return Some(format!(
            "the receipt says {}, and the replay is blocked: {}",
            signed.status,
            replayed.headline()
        ));
    }
    for index in 0..signed.findings.len().max(replayed.findings.len()) {
        let pair = [signed, replayed].map(|outcome| outcome.findings.get(index));
        if pair[0] != pair[1] {
            let [then, now] =
                pair.map(|finding| finding.map_or_else(|| "nothing".into(), text::json));
            let number = index + 1;
            return Some(format!(
                "finding {number} is {then} in the receipt, and {now} in the replay"
            ));
        }
    }
    // The host may block a check that the probe had finished. It never does the reverse.
    if signed.status != replayed.status && signed.status != Status::Blocked {
        return Some(format!(
            "the receipt says {}, and the replay says {}",
            signed.status, replayed.status
        ));
    }
    None
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::same_options;

    #[test]
    fn signed_options_may_differ_only_in_their_line_ends() {
        let planned = json!({ "run": "a\nb" });
        assert!(same_options(&json!({ "run": "a\r\nb" }), &planned));
        assert!(!same_options(&json!({ "run": "a\rb" }), &planned));
        assert!(!same_options(&json!({ "run": "a\r\nc" }), &planned));
    }
}
