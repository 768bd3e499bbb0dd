//! Running one check, with its `retry` and `stable`.

use std::time::{Duration, Instant, SystemTime};

use super::{PlannedCheck, Progress, Running, expand::ExpandedCheck};
use crate::{
    Capability, Confinement, Reason, Status, TickId,
    capability::{Recording, Source},
    contract::Retry,
    record::{Digest, Outcome, request::Request},
    sandbox::{Job, Probe, Run},
    text::units::show_duration,
};

/// All the runs of one check. The outcome, the recording and the fuel are the last run's.
pub(super) struct Attempt {
    pub outcome: Outcome,
    pub recording: Recording,
    pub fuel: u64,
    pub duration: Duration,
    pub runs: u64,
    pub ended: SystemTime,
    /// Of any run that started a command.
    pub confinement: Option<Confinement>,
    started: Option<Instant>,
}

impl From<Outcome> for Attempt {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            recording: Recording::default(),
            fuel: 0,
            duration: Duration::ZERO,
            runs: 0,
            ended: SystemTime::UNIX_EPOCH,
            confinement: None,
            started: None,
        }
    }
}

/// The seed of a check's random numbers. The tick's id is random, and a replay knows it.
pub(crate) fn seed(tick: &TickId, check: &str) -> [u8; 32] {
    Digest::of(format!("{tick} {check}")).bytes()
}

impl Running {
    pub(super) async fn attempt(&self, planned: &PlannedCheck, check: &ExpandedCheck) -> Attempt {
        let probe = match (&planned.probe, &check.refusal) {
            (Err(outcome), _) | (_, Some(outcome)) => return outcome.clone().into(),
            (Ok(probe), None) => probe,
        };
        let name = &*check.name;
        let mut attempt = Attempt::from(cancelled());
        self.run_until_stable(planned, check, probe, &mut attempt)
            .await;
        while let Some(retry) = planned.parsed.retry
            && attempt.is_worth_retrying()
            && !self.cancel.is_cancelled()
        {
            let left = retry.duration.saturating_sub(attempt.elapsed());
            let asked_to_wait = attempt.recording.retry_after.unwrap_or_default();
            if left <= asked_to_wait {
                attempt.give_up(retry);
                break;
            }
            let why = &attempt.outcome.headline();
            self.tell(Progress::Retrying {
                check: name,
                runs: attempt.runs,
                why,
            });
            self.cancel
                .run_until_cancelled(tokio::time::sleep(retry.every.clamp(asked_to_wait, left)))
                .await;
            // What it waited for may have come since another check last looked.
            self.world.next_moment();
            self.run_until_stable(planned, check, probe, &mut attempt)
                .await;
        }
        if self.cancel.is_cancelled() {
            attempt.outcome = cancelled();
        }
        if attempt.started.is_some() {
            attempt.duration = attempt.elapsed();
            self.tell(Progress::Finished {
                check: name,
                status: attempt.outcome.status,
            });
        }
        attempt
    }

    async fn run_until_stable(
        &self,
        planned: &PlannedCheck,
        check: &ExpandedCheck,
        probe: &Probe,
        attempt: &mut Attempt,
    ) {
        // Held for the runs and not for the waits between retries, which cost nothing.
        let permit = self.runner.sandbox.permits.acquire();
        let Some(_permit) = self.cancel.run_until_cancelled(permit).await else {
            return;
        };
        if attempt.started.is_none() {
            attempt.started = Some(Instant::now());
            self.tell(Progress::Started { check: &check.name });
        }
        for round in 1..=planned.parsed.stable {
            let earlier = attempt.add(self.run_once(planned, check, probe).await);
            if attempt.outcome.status == Status::Blocked {
                return;
            }
            if round > 1
                && let Some(how) = disagreement(&earlier, &attempt.outcome)
            {
                let message = format!(
                    "run {round} disagrees with the one before: {how}; find what makes it flaky"
                );
                attempt.outcome.block(Reason::Unstable, &message);
                return;
            }
        }
    }

    /// For a pass whose evidence has changed since.
    pub(super) async fn judge_again(
        &self,
        planned: &PlannedCheck,
        check: &ExpandedCheck,
        attempt: &mut Attempt,
    ) {
        let permit = self.runner.sandbox.permits.acquire();
        let _permit = self.cancel.run_until_cancelled(permit).await;
        if let Ok(probe) = &planned.probe {
            attempt.add(self.run_once(planned, check, probe).await);
        }
        if self.cancel.is_cancelled() {
            attempt.outcome = cancelled();
        }
    }

    pub(super) fn source(&self, check: &PlannedCheck) -> Source {
        let world = self.world.at(check.resolved.folder.as_deref());
        Source::Live {
            world: world.with_history(self.past.history(self.task_of(check))),
            keep_contents: self.keep_contents,
        }
    }

    async fn run_once(&self, planned: &PlannedCheck, check: &ExpandedCheck, probe: &Probe) -> Run {
        let source = self.source(planned);
        let seed = seed(&self.id, &check.name);
        let stop = self.cancel.child_token();
        let job = Job::new(&check.resolved, source, stop, seed, &self.plan.memory);
        // Thousands of checks may be waiting for their turn, and need no room for this yet.
        let run = Box::pin(probe.check(job)).await;
        self.world.check_ended();
        run
    }

    fn tell(&self, progress: Progress<'_>) {
        self.runner.observer.tell(progress);
    }
}

impl Attempt {
    /// Gives the outcome that the run replaces.
    fn add(&mut self, run: Run) -> Outcome {
        self.confinement = run.recording.confined.level.or(self.confinement);
        self.recording = run.recording;
        self.fuel = run.usage.fuel;
        self.runs += 1;
        self.ended = SystemTime::now();
        std::mem::replace(&mut self.outcome, run.outcome)
    }

    fn elapsed(&self) -> Duration {
        self.started
            .map(|started| started.elapsed())
            .unwrap_or_default()
    }

    /// Whether waiting could help. A server that stays silent is as unavailable
    /// as one that refuses.
    fn is_worth_retrying(&self) -> bool {
        let awaited = self.recording.pending.as_ref().map(Request::capability);
        match self.outcome.reason {
            None => self.outcome.status == Status::Fail && !self.outcome.gives_up(),
            Some(Reason::Unavailable) => true,
            Some(Reason::Time) => matches!(awaited, Some(Capability::Http | Capability::Git)),
            Some(_) => false,
        }
    }

    fn give_up(&mut self, retry: Retry) {
        if retry.then_blocked && self.outcome.status == Status::Fail {
            let message = format!(
                "still failing after {}; check on it later, or raise `retry.for`",
                show_duration(retry.duration)
            );
            self.outcome.block(Reason::Unavailable, &message);
        }
    }
}

pub(super) fn cancelled() -> Outcome {
    Outcome::not_run("the tick was cancelled")
}

/// Two failures agree, whatever their words: a failure's text may hold times and paths.
fn disagreement(earlier: &Outcome, later: &Outcome) -> Option<String> {
    if earlier.status != later.status {
        return Some(format!("{}, then {}", earlier.headline(), later.headline()));
    }
    if later.status == Status::Fail || earlier.findings == later.findings {
        return None;
    }
    let mut pairs = earlier.findings.iter().zip(&later.findings);
    Some(match pairs.find(|(earlier, later)| earlier != later) {
        Some((earlier, later)) => format!(
            "{} was {}, then {}",
            later.name, earlier.observed, later.observed
        ),
        None => "another number of findings".into(),
    })
}
