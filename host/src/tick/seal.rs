//! The end of a tick: evidence is looked at again, results are signed, and the
//! verdict is folded and recorded.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Running, attempt::Attempt};
use crate::{
    CheckResult, Error, Reason, Result, Status, Tick, Verdict,
    capability::freshness::{Review, When},
    error::SystemContext,
    record::{Contents, Digest, Outcome, Pins, ResultId, Signed, VerdictRecord},
    text::{self, summarise},
};

/// Below this many results, starting threads takes longer than signing does.
const SIGN_IN_PARALLEL_FROM: usize = 64;

/// Gives the tick, and every piece of evidence and content that was kept.
pub(super) async fn seal(
    running: Arc<Running>,
    mut attempts: Vec<Attempt>,
    nonce: Option<String>,
    pins: Option<Pins>,
) -> Result<(Tick, Contents)> {
    let Running { gate, plan, .. } = &*running;
    review(&running, &mut attempts, pins).await;

    let (mut evidence, mut contents, mut checks) = (Contents::new(), Contents::new(), Vec::new());
    for ((check, step), mut attempt) in plan.contract.checks().iter().zip(&plan.steps).zip(attempts)
    {
        let json = text::json(&attempt.record.evidence).into_bytes();
        let digest = Digest::of(&json);
        evidence.insert(digest, json);
        evidence.extend(
            attempt
                .record
                .evidence
                .manifests()
                .filter_map(|manifest| attempt.record.contents.remove_entry(&manifest)),
        );
        contents.extend(attempt.record.contents);
        checks.push(CheckResult {
            tick: running.id.clone(),
            name: check.name.clone(),
            required: check.required,
            probe: step.id.clone(),
            outcome: attempt.outcome,
            resolved: step.resolved.clone(),
            fuel: attempt.fuel,
            duration_us: attempt.duration.as_micros() as u64,
            runs: attempt.runs,
            evidence: digest,
        });
    }

    let key = gate.key()?;
    let mut statements: Vec<Signed> = match checks.len() < SIGN_IN_PARALLEL_FROM {
        true => checks.iter().map(|check| key.sign(check)).collect(),
        false => checks.par_iter().map(|check| key.sign(check)).collect(),
    };
    let listed = checks
        .iter()
        .zip(&statements)
        .map(|(check, signed)| ResultId {
            name: check.name.clone(),
            required: check.required,
            result: signed.digest(),
        });
    let verdict = |link| VerdictRecord {
        tick: running.id.clone(),
        verdict: Verdict::of(&checks),
        nonce,
        root: plan.contract.root().to_string_lossy().into(),
        contract: plan.contract.id(),
        vars: plan.vars.clone(),
        link,
        checks: listed.collect(),
    };
    let (record, signed) = match gate
        .0
        .ledger
        .append_tick(key, &statements, &evidence, verdict)
    {
        Err(Error::Refused(rule)) => Err(rule)
            .system_context("record the tick (`donegate ledger verify` looks for damage)")?,
        other => other?,
    };
    statements.push(signed);
    contents.append(&mut evidence);
    Ok((
        Tick {
            record,
            checks,
            statements,
        },
        contents,
    ))
}

/// Blocks each check whose evidence no longer holds.
async fn review(running: &Running, attempts: &mut [Attempt], pins: Option<Pins>) {
    let mut review = Review::new(
        running.world.clone(),
        When::EndOfTick,
        running.cancel.clone(),
    );
    let unpinned = pins.and_then(|pins| {
        pins.hold_protected(&running.plan.contract, &running.world.root)
            .err()
    });
    for (attempt, step) in attempts.iter_mut().zip(&running.plan.steps) {
        if !matches!(attempt.outcome.status, Status::Pass | Status::Fail) {
            continue;
        }
        let (record, grants) = (&mut attempt.record, &step.resolved.grants);
        let looking = review.changes(grants, &mut record.evidence, &mut record.contents);
        let changes = tokio::time::timeout(
            step.resolved
                .limits
                .time()
                .max(crate::record::Limits::default().time()),
            looking,
        );
        match running
            .cancel
            .run_until_cancelled(changes)
            .await
            .filter(|_| !running.cancel.is_cancelled())
        {
            None if attempt.outcome.status == Status::Pass => {
                attempt.outcome =
                    Outcome::not_run("the tick was cancelled before its pass was confirmed")
            }
            None => {}
            Some(Err(_)) => attempt.outcome.block(
                Reason::Time,
                "its evidence could not be looked at again in time; raise `limits.time`",
            ),
            Some(Ok(changes)) if !changes.is_empty() => {
                let advice = match grants.run.is_empty() {
                    true => {
                        "check again once it is at rest; if another check writes it, put that one in `needs`"
                    }
                    false => {
                        "check again; if a command writes it, have git ignore it, or set `watch`"
                    }
                };
                attempt.outcome.block(
                    Reason::Changed,
                    &format!("during the tick, {}; {advice}", summarise(&changes)),
                );
            }
            Some(Ok(_)) => unpinned.iter().for_each(|why| {
                attempt
                    .outcome
                    .block(Reason::Changed, &format!("during the tick, {why}"))
            }),
        }
    }
}
