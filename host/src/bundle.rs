//! Bundles: a tick with all that it rests on, and replaying one.

use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use crate::{
    CheckResult, Contract, Error, Gate, PublicKey, Result, Status, Tick, Verifier,
    capability::{Broker, Source, Tape},
    error::{SystemContext, require},
    probe::{Code, MAX_COMPONENT, builtin},
    record::{Bundle, Contents, Digest, Evidence, Limits, Outcome},
    sandbox::{Job, Probe},
    text,
    tick::{Observer, Plan, Probes, seed},
};

/// A replay waits on nothing, so this is ample. It bounds what a bundle can ask for.
const MAX_TIME_MS: u64 = 300_000;
const MAX_MEMORY: u64 = 4 << 30;

/// A tick whose findings were all confirmed.
pub(crate) struct Replayed {
    pub tick: Tick,
    /// For each check, whether it had findings to confirm.
    pub confirmed: Vec<bool>,
}

impl Bundle {
    pub fn of(tick: &Tick, plan: &Plan, contents: Contents) -> Result<Self> {
        let mut bundle = Self::new(&tick.receipt(), &plan.contract.file().bytes, contents);
        for code in plan.probes.iter() {
            bundle.add_probe(
                code.digest,
                &code.bytes().system_context("write the bundle")?,
            );
        }
        Ok(bundle)
    }

    /// Nothing in a bundle is parsed or compiled until a trusted signature covers its digest.
    pub async fn replay(
        mut self,
        gate: &Gate,
        trusted: Vec<PublicKey>,
        observer: &Observer,
    ) -> Result<Replayed> {
        let tick = Verifier::new(trusted).open(&self.receipt())?;
        let record = &tick.record;
        let bytes = self.contract(record.contract.fingerprint)?.to_vec();
        let contents = Arc::new(self.take_contents()?);

        let in_bundle = |error| {
            if let Error::Contract(_) | Error::Usage(_) = error {
                Error::Refused(format!("the bundle does not run: {error}"))
            } else {
                error
            }
        };
        let contract = crate::contract::ContractFile::new(record.contract.path.clone(), bytes)
            .and_then(Contract::parse)
            .map_err(in_bundle)?;
        let listed = contract
            .checks()
            .iter()
            .map(|check| (&check.name, check.required));
        require!(
            listed.eq(tick
                .checks
                .iter()
                .map(|check| (&check.name, check.required))),
            "the tick does not have the checks of its contract"
        );
        let probes = Probes::collect(&contract, |check| {
            let result = tick
                .checks
                .iter()
                .find(|result| result.name == check.name)
                .ok_or("it has no result")?;
            unpack(&self, &check.probe, result.probe.sha256)
        });
        let plan = Plan::new(
            gate,
            &contract,
            record.vars.clone().into(),
            probes.map_err(in_bundle)?,
            observer,
        )
        .await
        .map_err(in_bundle)?;

        let mut confirmed = Vec::new();
        for (result, step) in tick.checks.iter().zip(&plan.steps) {
            let confirm = async {
                require!(
                    result.probe == step.id,
                    "it ran another probe than the contract names"
                );
                let evidence = Evidence::parse(
                    contents
                        .get(&result.evidence)
                        .ok_or_else(|| Error::Refused("its evidence is missing".into()))?,
                )?;
                if result.findings().is_empty()
                    && matches!(result.status(), Status::Blocked | Status::NotRun)
                {
                    return Ok(false);
                }
                require!(
                    result.resolved.options == step.resolved.options,
                    "it ran with other options than the contract gives"
                );
                let probe = step.probe.as_ref().map_err(|blocked| {
                    Error::Refused(format!("its probe does not load: {}", blocked.headline()))
                })?;
                confirm(result, probe, Tape::new(evidence, contents.clone()))
                    .await
                    .map(|()| true)
            };
            confirmed.push(
                confirm
                    .await
                    .map_err(|error| Error::Refused(format!("check `{}`: {error}", result.name)))?,
            );
        }
        Ok(Replayed { tick, confirmed })
    }
}

fn unpack(
    bundle: &Bundle,
    probe: &crate::probe::ProbeRef,
    digest: Digest,
) -> std::result::Result<Code, String> {
    let name = probe.name();
    if probe.is_builtin() && !builtin::is_released(name, digest) {
        return Err(format!(
            "its {name} is not that built-in of this or any earlier release; if the bundle is newer, upgrade donegate"
        ));
    }
    Ok(Code::in_memory(
        probe,
        digest,
        bundle.probe(digest, MAX_COMPONENT)?,
    ))
}

async fn confirm(result: &CheckResult, probe: &Probe, tape: Tape) -> Result<()> {
    let recorded = result.resolved.limits;
    let limits = Limits {
        time_ms: MAX_TIME_MS,
        memory: recorded.memory.min(MAX_MEMORY),
        ..recorded
    };
    let broker = Broker::new(
        Source::Replay(Mutex::new(tape)),
        &result.resolved.grants,
        limits,
        CancellationToken::new(),
    );
    let job = Job::new(
        &result.resolved.options,
        broker,
        seed(&result.tick, &result.name),
    );
    let crate::sandbox::Run {
        outcome,
        recording: record,
        ..
    } = probe.check(job).await;
    match record
        .strayed
        .or_else(|| difference(&result.outcome, &outcome))
    {
        Some(how) => Err(Error::Refused(text::one_line(&how))),
        None => Ok(()),
    }
}

fn difference(signed: &Outcome, replayed: &Outcome) -> Option<String> {
    if replayed.status == Status::Blocked {
        return Some(format!(
            "the receipt says {}, and the replay is blocked: {}",
            signed.status,
            replayed.headline()
        ));
    }
    let show = |outcome: &Outcome, index: usize| {
        outcome
            .findings
            .get(index)
            .map_or_else(|| "nothing".into(), text::json)
    };
    let count = signed.findings.len().max(replayed.findings.len());
    if let Some(index) =
        (0..count).find(|&index| signed.findings.get(index) != replayed.findings.get(index))
    {
        return Some(format!(
            "finding {} is {} in the receipt, and {} in the replay",
            index + 1,
            show(signed, index),
            show(replayed, index)
        ));
    }
    // The host may block a check that the probe had finished. It never does the reverse.
    (signed.status != replayed.status && signed.status != Status::Blocked).then(|| {
        format!(
            "the receipt says {}, and the replay says {}",
            signed.status, replayed.status
        )
    })
}
