//! The second look at the end of a tick. A pass stands only if it holds for the work as it is then.

use std::time::SystemTime;

use futures_util::future::join_all;

use super::{PlannedCheck, Running, attempt::Attempt, derive, expand::ExpandedCheck, group::Group};
use crate::{
    Error, Reason, Status,
    capability::{
        Recording,
        freshness::{Changes, Reviews, When},
    },
    record::{Grants, Limits, Outcome, ResolvedCheck, SurveyKey},
    text::summarise,
};

impl Running {
    /// A failure stays one, whatever has changed.
    pub(super) async fn review(&self, groups: &mut [Group], unpinned: Option<&Error>) {
        self.world.forget_reading().await;
        let mut reviews = Reviews::new(self.world.clone(), self.cancel.clone());
        self.review_derived(groups).await;
        let mut moved = Vec::new();
        for (group, planned) in groups.iter_mut().zip(&self.plan.checks) {
            self.review_surveys(&mut reviews, planned, group).await;
            for (check, attempt) in &mut group.runs {
                if let Some(changes) = self
                    .review_run(&mut reviews, check, attempt, unpinned)
                    .await
                {
                    moved.push(self.judge_moved(planned, check, attempt, changes));
                }
            }
        }
        reviews.finish();
        join_all(moved).await;
        self.hold_needs(groups);
    }

    /// A pass for `${git.commit}` says nothing of a commit that was made meanwhile.
    async fn review_derived(&self, groups: &mut [Group]) {
        let (contract, then) = (&self.plan.contract, &self.plan.vars.derived);
        if then.is_empty() {
            return;
        }
        let changed = derive::changed(then, &derive::look(&self.runner, contract).await);
        for (group, check) in groups.iter_mut().zip(contract.checks()) {
            if let Some(name) = contract
                .derived_in(check)
                .find(|name| changed.contains(name))
            {
                let message = format!("during the tick, {name} changed; check again");
                for outcome in group
                    .met_outcomes()
                    .filter(|outcome| outcome.status == Status::Pass)
                {
                    outcome.block(Reason::Changed, &message);
                }
            }
        }
    }

    /// Neither a pass nor a skip stands if other checks would run now.
    async fn review_surveys(&self, reviews: &mut Reviews, check: &PlannedCheck, group: &mut Group) {
        let is_skipped = group
            .outcomes()
            .any(|outcome| outcome.status == Status::Skipped);
        let mut overruled = None;
        for survey in &mut group.surveys {
            // It does no harm to have run a check that would be skipped now.
            if survey.key == SurveyKey::When && !is_skipped {
                continue;
            }
            let looking = self.look_again(
                reviews,
                &check.resolved,
                &survey.grants,
                &mut survey.recording,
                SystemTime::now(),
            );
            match looking.await {
                Ok(changes) if changes.is_empty() => {}
                Ok(changes) => {
                    overruled = Some(Outcome::blocked(
                        Reason::Changed,
                        &explain(&changes, &survey.grants),
                    ))
                }
                Err(unconfirmed) => overruled = Some(unconfirmed),
            }
        }
        if let Some(overruled) = overruled {
            for outcome in group.met_outcomes() {
                outcome.clone_from(&overruled);
            }
        }
    }

    /// Gives the changes under a pass that is to be judged again.
    async fn review_run(
        &self,
        reviews: &mut Reviews,
        check: &ExpandedCheck,
        attempt: &mut Attempt,
        unpinned: Option<&Error>,
    ) -> Option<Changes> {
        if !matches!(attempt.outcome.status, Status::Pass | Status::Fail) {
            return None;
        }
        // For a failure too, since this settles its watch for `status`.
        let grants = &check.resolved.grants;
        let changes = self
            .look_again(
                reviews,
                &check.resolved,
                grants,
                &mut attempt.recording,
                attempt.ended,
            )
            .await;
        if attempt.outcome.status != Status::Pass {
            return None;
        }
        match (changes, unpinned) {
            (Err(unconfirmed), _) => attempt.outcome = unconfirmed,
            (Ok(changes), None) if changes.is_empty() => {}
            (Ok(changes), None) if attempt.recording.evidence.only_reads() => return Some(changes),
            (Ok(changes), Some(why)) if changes.is_empty() => {
                attempt
                    .outcome
                    .block(Reason::Changed, &format!("during the tick, {why}"));
            }
            (Ok(changes), _) => attempt
                .outcome
                .block(Reason::Changed, &explain(&changes, grants)),
        }
        None
    }

    async fn look_again(
        &self,
        reviews: &mut Reviews,
        check: &ResolvedCheck,
        grants: &Grants,
        recording: &mut Recording,
        ended: SystemTime,
    ) -> Result<Changes, Outcome> {
        let time = check.limits.time().max(Limits::default().time());
        let looking = reviews.at(check.folder.as_deref()).changes(
            When::EndOfTick(ended),
            grants,
            &mut recording.evidence,
            &mut recording.contents,
        );
        match self
            .cancel
            .run_until_cancelled(tokio::time::timeout(time, looking))
            .await
        {
            Some(Ok(changes)) if !self.cancel.is_cancelled() => Ok(changes),
            Some(Err(_)) => {
                let message =
                    "its evidence could not be looked at again in time; raise `limits.time`";
                Err(Outcome::blocked(Reason::Time, message))
            }
            _ => Err(Outcome::not_run(
                "the tick was cancelled before its pass was confirmed",
            )),
        }
    }

    /// A live log or table is never at rest, so its last look is this run. A file that only grew
    /// is judged as it now stands. One that was rewritten may be so again, and is blocked. So is a
    /// check that now captures other values than were used.
    async fn judge_moved(
        &self,
        planned: &PlannedCheck,
        check: &ExpandedCheck,
        attempt: &mut Attempt,
        changes: Changes,
    ) {
        let before = attempt.outcome.clone();
        self.judge_again(planned, check, attempt).await;
        let is_unsettled = match attempt.outcome.status {
            Status::Fail => !changes.only_grew,
            Status::Pass => attempt.outcome.captures().ne(before.captures()),
            _ => false,
        };
        if is_unsettled {
            attempt
                .outcome
                .block(Reason::Changed, &explain(&changes, &check.resolved.grants));
        }
    }

    /// Blocks each pass that needs a check which, in the end, is not met.
    fn hold_needs(&self, groups: &mut [Group]) {
        let checks = &self.plan.checks;
        let mut needed_by = vec![Vec::new(); checks.len()];
        for (index, check) in checks.iter().enumerate() {
            for &need in &check.parsed.needs {
                needed_by[need].push(index);
            }
        }
        let mut is_lost: Vec<bool> = groups.iter().map(|group| !group.is_met()).collect();
        let mut lost: Vec<usize> = (0..checks.len()).filter(|&index| is_lost[index]).collect();
        while let Some(need) = lost.pop() {
            let name = &checks[need].parsed.name;
            let message =
                format!("it needs `{name}`, which no longer passed at the end of the tick");
            for &index in &needed_by[need] {
                for outcome in groups[index]
                    .met_outcomes()
                    .filter(|outcome| outcome.status == Status::Pass)
                {
                    if self.cancel.is_cancelled() {
                        *outcome = Outcome::not_run(&message);
                    } else {
                        outcome.block(Reason::Changed, &message);
                    }
                }
                if !std::mem::replace(&mut is_lost[index], true) {
                    lost.push(index);
                }
            }
        }
    }
}

fn explain(changes: &Changes, grants: &Grants) -> String {
    let advice = if grants.workspace {
        "check again once it is at rest; \
         if another check writes it, have git ignore it, or put that one in `needs`"
    } else if grants.run.is_empty() {
        "check again once it is at rest; if another check writes it, put that one in `needs`"
    } else {
        "check again; if a command writes it, have git ignore it, or set `watch`"
    };
    format!(
        "during the tick, {}; {advice}",
        summarise(&changes.described)
    )
}
