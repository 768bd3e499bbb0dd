//! Running all that one check of the contract stands for: once, once for each item, or not at all.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Instant,
};

use tokio::task::JoinSet;

use super::{
    PlannedCheck, Running,
    attempt::{Attempt, cancelled},
    expand::{Captured, ExpandedCheck},
    survey::{Judged, Surveyor, when_grants},
};
use crate::{
    Reason, Status,
    capability::{Broker, Recording},
    contract::Each,
    record::{Grants, Outcome, SurveyKey},
    system::task::{joined, off_runtime},
};

/// Over all of a tick's checks. A receipt has room for about this many results.
const MAX_ITEMS: usize = 100_000;

#[derive(Default)]
pub(super) struct Group {
    pub surveys: Vec<Surveyed>,
    /// At least one, once the group is finished.
    pub runs: Vec<(ExpandedCheck, Attempt)>,
}

pub(super) struct Surveyed {
    pub key: SurveyKey,
    pub grants: Grants,
    pub recording: Recording,
    pub since: Option<String>,
    pub ran_anyway: bool,
}

impl Group {
    /// Finishes it with one result, for which no probe runs.
    pub fn settle(&mut self, check: &PlannedCheck, outcome: Outcome) {
        self.runs.push((check.whole(), outcome.into()));
    }

    pub fn is_finished(&self) -> bool {
        !self.runs.is_empty()
    }

    pub fn is_met(&self) -> bool {
        self.is_finished() && self.outcomes().all(|outcome| outcome.status.is_met())
    }

    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.runs.iter().map(|(_, attempt)| &attempt.outcome)
    }

    /// Those that a change can still overturn.
    pub fn met_outcomes(&mut self) -> impl Iterator<Item = &mut Outcome> {
        let outcomes = self
            .runs
            .iter_mut()
            .map(|(_, attempt)| &mut attempt.outcome);
        outcomes.filter(|outcome| outcome.status.is_met())
    }
}

impl Running {
    /// The group is finished if its `when` leaves it out.
    pub(super) async fn start_group(&self, check: &PlannedCheck) -> Group {
        let mut group = Group::default();
        let Some(when) = &check.parsed.when else {
            return group;
        };
        let pending = self.pending(check, SurveyKey::When);
        let broker = self.broker(check, &when_grants());
        let surveyor = Surveyor {
            plan: &self.plan,
            check,
            broker: &broker,
            since: pending.since.as_deref(),
        };
        let judging = async { Ok(surveyor.when(when).await) };
        let judged = match self.in_time(check, SurveyKey::When, judging).await {
            Ok(judged) if !pending.must_run && !self.skips_nothing => judged,
            _ => Judged::Unknown,
        };
        group.surveys.push(Surveyed {
            key: SurveyKey::When,
            grants: when_grants(),
            recording: broker.take_recording(),
            since: pending.since,
            ran_anyway: matches!(judged, Judged::Unknown),
        });
        if let Judged::Skipped(outcome) = judged {
            group.settle(check, outcome);
        }
        group
    }

    pub(super) async fn run_group(
        self: Arc<Self>,
        index: usize,
        mut group: Group,
        captured: Captured,
    ) -> Group {
        let check = &self.plan.checks[index];
        if let Some(outcome) = check.probe.as_ref().err().or(check.lacks.as_ref()) {
            group.settle(check, outcome.clone());
            return group;
        }
        let Some(each) = check.parsed.each.clone() else {
            let expanded = self.plan.expand(check, None, &captured);
            let attempt = self.attempt(check, &expanded).await;
            group.runs.push((expanded, attempt));
            return group;
        };
        // Listing reads files and parses them, and each item is then filled in. These futures are
        // large, and unboxed they would be a part of every waiting check's.
        let running = self.clone();
        let listing = async move {
            running
                .list(&running.plan.checks[index], &each, &captured)
                .await
        };
        let (survey, listed) = off_runtime(Box::pin(listing)).await;
        group.surveys.extend(survey);
        match listed {
            Ok(expanded) => group.runs = Box::pin(self.attempt_all(index, expanded)).await,
            Err(outcome) => group.settle(check, outcome),
        }
        group
    }

    /// Under the check's `retry`, since a sitemap may not be deployed yet.
    async fn list(
        &self,
        check: &PlannedCheck,
        each: &Each,
        captured: &Captured,
    ) -> (Option<Surveyed>, Result<Vec<ExpandedCheck>, Outcome>) {
        let (source, grants) = match self.plan.listing(check, each, captured) {
            Ok(listing) => listing,
            Err(outcome) => return (None, Err(outcome)),
        };
        let since = self.pending(check, SurveyKey::Each).since;
        let started = Instant::now();
        loop {
            let broker = self.broker(check, &grants);
            let surveyor = Surveyor {
                plan: &self.plan,
                check,
                broker: &broker,
                since: since.as_deref(),
            };
            let items = self
                .in_time(
                    check,
                    SurveyKey::Each,
                    surveyor.each(&source, each.allow_empty),
                )
                .await;
            if let (Err(outcome), Some(retry)) = (&items, check.parsed.retry)
                && may_list_later(outcome)
                && let Some(left) = retry.duration.checked_sub(started.elapsed())
            {
                self.cancel
                    .run_until_cancelled(tokio::time::sleep(retry.every.min(left)))
                    .await;
                continue;
            }
            let survey = Surveyed {
                key: SurveyKey::Each,
                grants,
                recording: broker.take_recording(),
                since,
                ran_anyway: false,
            };
            return (
                Some(survey),
                items.and_then(|items| self.expand_all(check, items, captured)),
            );
        }
    }

    fn expand_all(
        &self,
        check: &PlannedCheck,
        items: Vec<String>,
        captured: &Captured,
    ) -> Result<Vec<ExpandedCheck>, Outcome> {
        if self.items.fetch_add(items.len(), Ordering::Relaxed) + items.len() > MAX_ITEMS {
            let why = format!(
                "the tick has over the limit of {MAX_ITEMS} items in all; split the contract"
            );
            return Err(Outcome::blocked(Reason::TooLarge, &why));
        }
        Ok(items
            .into_iter()
            .map(|item| self.plan.expand(check, Some(item), captured))
            .collect())
    }

    async fn attempt_all(
        self: &Arc<Self>,
        index: usize,
        all: Vec<ExpandedCheck>,
    ) -> Vec<(ExpandedCheck, Attempt)> {
        let mut tasks = JoinSet::new();
        for (place, expanded) in all.into_iter().enumerate() {
            let running = self.clone();
            tasks.spawn(async move {
                let attempt = running
                    .attempt(&running.plan.checks[index], &expanded)
                    .await;
                (place, (expanded, attempt))
            });
        }
        let mut runs = Vec::new();
        while let Some(task) = tasks.join_next().await {
            runs.push(joined(task).await);
        }
        runs.sort_by_key(|(place, _)| *place);
        runs.into_iter().map(|(_, run)| run).collect()
    }

    fn broker(&self, check: &PlannedCheck, grants: &Grants) -> Broker {
        Broker::new(
            self.source(check),
            grants,
            check.resolved.limits.for_survey(),
            self.cancel.child_token(),
        )
    }

    async fn in_time<T>(
        &self,
        check: &PlannedCheck,
        key: SurveyKey,
        survey: impl Future<Output = Result<T, Outcome>>,
    ) -> Result<T, Outcome> {
        let timed = tokio::time::timeout(check.resolved.limits.time(), survey);
        match self.cancel.run_until_cancelled(timed).await {
            Some(Ok(result)) if !self.cancel.is_cancelled() => result,
            Some(Err(_)) => {
                let why = format!("its `{key}` got no answer in time; raise `limits.time`");
                Err(Outcome::blocked(Reason::Time, &why))
            }
            _ => Err(cancelled()),
        }
    }
}

/// Whether a listing that came out like this is worth another try.
fn may_list_later(outcome: &Outcome) -> bool {
    outcome.status == Status::Fail
        || matches!(outcome.reason, Some(Reason::Unavailable | Reason::Time))
}
