//! The second look at the end of a tick. A pass stands only if it holds for the work as it is then.

use futures_util::future::join_all;

use super::{PlannedCheck, Running, attempt::Attempt};
use crate::{
    Error, Reason, Status,
    capability::freshness::{Changes, Reviews, When},
    record::{Grants, Limits, Outcome},
    text::summarise,
};

impl Running {
    /// A failure stays one, whatever has changed.
    pub(super) async fn review(&self, attempts: &mut [Attempt], unpinned: Option<&Error>) {
        let mut review = Reviews::new(self.world.clone(), self.cancel.clone());
        let mut moved = Vec::new();
        for (attempt, check) in attempts.iter_mut().zip(&self.plan.checks) {
            if !matches!(attempt.outcome.status, Status::Pass | Status::Fail) {
                continue;
            }
            // For a failure too, since this settles its watch for `status`.
            let changes = self.look_again(&mut review, check, attempt).await;
            if attempt.outcome.status != Status::Pass {
                continue;
            }
            match (changes, unpinned) {
                (Err(unconfirmed), _) => attempt.outcome = unconfirmed,
                (Ok(changes), None) if changes.is_empty() => {}
                (Ok(changes), None) if attempt.recording.evidence.only_reads() => {
                    moved.push(self.judge_moved(check, attempt, changes));
                }
                (Ok(changes), Some(why)) if changes.is_empty() => {
                    attempt
                        .outcome
                        .block(Reason::Changed, &format!("during the tick, {why}"));
                }
                (Ok(changes), _) => block(&mut attempt.outcome, &changes, &check.resolved.grants),
            }
        }
        review.finish();
        join_all(moved).await;
        self.hold_needs(attempts);
    }

    async fn look_again(
        &self,
        review: &mut Reviews,
        check: &PlannedCheck,
        attempt: &mut Attempt,
    ) -> Result<Changes, Outcome> {
        let recording = &mut attempt.recording;
        let time = check.resolved.limits.time().max(Limits::default().time());
        let looking = review.at(check.resolved.folder.as_deref()).changes(
            When::EndOfTick(attempt.ended),
            &check.resolved.grants,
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
    /// is judged as it now stands. One that was rewritten may be so again, and is blocked.
    async fn judge_moved(&self, check: &PlannedCheck, attempt: &mut Attempt, changes: Changes) {
        self.judge_again(check, attempt).await;
        if attempt.outcome.status == Status::Fail && !changes.only_grew {
            block(&mut attempt.outcome, &changes, &check.resolved.grants);
        }
    }

    /// Blocks each pass that needs a check which, in the end, has none.
    fn hold_needs(&self, attempts: &mut [Attempt]) {
        let checks = &self.plan.checks;
        let mut needed_by = vec![Vec::new(); checks.len()];
        for (index, check) in checks.iter().enumerate() {
            for &need in &check.parsed.needs {
                needed_by[need].push(index);
            }
        }
        let mut lost: Vec<usize> = (0..checks.len())
            .filter(|&index| attempts[index].outcome.status != Status::Pass)
            .collect();
        while let Some(need) = lost.pop() {
            for &index in &needed_by[need] {
                let outcome = &mut attempts[index].outcome;
                if outcome.status == Status::Pass {
                    let name = &checks[need].parsed.name;
                    let message =
                        format!("it needs `{name}`, which no longer passed at the end of the tick");
                    if self.cancel.is_cancelled() {
                        *outcome = Outcome::not_run(&message);
                    } else {
                        outcome.block(Reason::Changed, &message);
                    }
                    lost.push(index);
                }
            }
        }
    }
}

fn block(outcome: &mut Outcome, changes: &Changes, grants: &Grants) {
    let advice = if grants.workspace {
        "check again once it is at rest; \
         if another check writes it, have git ignore it, or put that one in `needs`"
    } else if grants.run.is_empty() {
        "check again once it is at rest; if another check writes it, put that one in `needs`"
    } else {
        "check again; if a command writes it, have git ignore it, or set `watch`"
    };
    let message = format!(
        "during the tick, {}; {advice}",
        summarise(&changes.described)
    );
    outcome.block(Reason::Changed, &message);
}
