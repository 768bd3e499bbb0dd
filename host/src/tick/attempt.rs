//! Running one check, with its `retry` and `stable`.

use std::time::{Duration, Instant};

use super::{Progress, Running};
use crate::{
    Capability, Reason, Status, TickId,
    capability::{Broker, Recording, Source},
    record::{Digest, Outcome},
    sandbox::{Job, Probe, Run},
    text::units::show_duration,
};

/// All the runs of one check. The outcome and the record are the last run's.
pub(super) struct Attempt {
    pub outcome: Outcome,
    pub record: Recording,
    pub fuel: u64,
    pub duration: Duration,
    pub runs: u64,
    started: Option<Instant>,
}

impl From<Outcome> for Attempt {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            record: Recording::default(),
            fuel: 0,
            duration: Duration::ZERO,
            runs: 0,
            started: None,
        }
    }
}

/// The seed of a check's random numbers. The tick's id is random, and a replay knows it.
pub(crate) fn seed(tick: &TickId, check: &str) -> [u8; 32] {
    Digest::of(format!("{tick} {check}")).bytes()
}

impl Running {
    pub(super) async fn attempt(&self, index: usize) -> Attempt {
        let check = &self.plan.contract.checks()[index];
        let probe = match &self.plan.steps[index].probe {
            Ok(probe) => probe,
            Err(blocked) => return blocked.clone().into(),
        };
        let cancelled = || Outcome::not_run("the tick was cancelled");
        let mut attempt = Attempt::from(cancelled());
        loop {
            self.run_until_stable(index, probe, &mut attempt).await;
            let (Some(retry), Some(started)) = (check.retry, attempt.started) else {
                break;
            };
            if !attempt.may_mend() || self.cancel.is_cancelled() {
                break;
            }
            let left = retry.duration.saturating_sub(started.elapsed());
            if left.is_zero() {
                if retry.then_blocked && attempt.outcome.status == Status::Fail {
                    let message = format!(
                        "still failing after {}; check on it later, or raise `retry.for`",
                        show_duration(retry.duration)
                    );
                    attempt.outcome.block(Reason::Unavailable, &message);
                }
                break;
            }
            self.observer.tell(Progress::Retrying {
                check: &check.name,
                runs: attempt.runs,
                why: &attempt.outcome.headline(),
            });
            self.cancel
                .run_until_cancelled(tokio::time::sleep(retry.every.min(left)))
                .await;
        }
        if self.cancel.is_cancelled() {
            attempt.outcome = cancelled();
        }
        if let Some(started) = attempt.started {
            attempt.duration = started.elapsed();
            self.observer.tell(Progress::Finished {
                check: &check.name,
                status: attempt.outcome.status,
            });
        }
        attempt
    }

    async fn run_until_stable(&self, index: usize, probe: &Probe, attempt: &mut Attempt) {
        let check = &self.plan.contract.checks()[index];
        // Held for the runs and not for the waits between retries, which cost nothing.
        let Some(_permit) = self
            .cancel
            .run_until_cancelled(self.gate.0.sandbox.permits.acquire())
            .await
        else {
            return;
        };
        if attempt.started.is_none() {
            attempt.started = Some(Instant::now());
            self.observer.tell(Progress::Started { check: &check.name });
        }
        for round in 1..=check.stable {
            let Run {
                outcome,
                recording: record,
                usage,
            } = self.run_once(index, probe).await;
            let earlier = std::mem::replace(&mut attempt.outcome, outcome);
            (attempt.record, attempt.fuel, attempt.runs) = (record, usage.fuel, attempt.runs + 1);
            if attempt.outcome.status == Status::Blocked {
                return;
            }
            if let Some(how) = disagreement(&earlier, &attempt.outcome).filter(|_| round > 1) {
                let message = format!(
                    "run {round} disagrees with the one before: {how}; find what makes it flaky"
                );
                return attempt.outcome.block(Reason::Unstable, &message);
            }
        }
    }

    async fn run_once(&self, index: usize, probe: &Probe) -> Run {
        let resolved = &self.plan.steps[index].resolved;
        let source = Source::Live {
            world: self.world.clone(),
            keep_contents: self.keep_contents,
        };
        let broker = Broker::new(
            source,
            &resolved.grants,
            resolved.limits,
            self.cancel.child_token(),
        );
        let seed = seed(&self.id, &self.plan.contract.checks()[index].name);
        probe.check(Job::new(&resolved.options, broker, seed)).await
    }
}

impl Attempt {
    /// Whether waiting could help. A server that stays silent is as unavailable as one that refuses.
    fn may_mend(&self) -> bool {
        let awaited_server = || {
            self.record.pending.as_ref().is_some_and(|request| {
                matches!(request.capability(), Capability::Http | Capability::Git)
            })
        };
        match self.outcome.reason {
            None => self.outcome.status == Status::Fail,
            Some(reason) => {
                reason == Reason::Unavailable || reason == Reason::Time && awaited_server()
            }
        }
    }
}

/// Two failures agree, whatever their words: a failure's text may hold times and paths.
fn disagreement(earlier: &Outcome, later: &Outcome) -> Option<String> {
    if earlier.status != later.status {
        return Some(format!("{}, then {}", earlier.headline(), later.headline()));
    }
    if later.status == Status::Fail || earlier.findings == later.findings {
        return None;
    }
    let differing = earlier
        .findings
        .iter()
        .zip(&later.findings)
        .find(|(earlier, later)| earlier != later);
    Some(differing.map_or_else(
        || "another number of findings".into(),
        |(earlier, later)| {
            format!(
                "{} was {}, then {}",
                later.name, earlier.observed, later.observed
            )
        },
    ))
}
