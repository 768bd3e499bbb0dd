//! Whether a check has the results that its `when` and `each` call for, going by their evidence.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use tokio_util::sync::CancellationToken;

use super::{claims_nothing, confirm, tape};
use crate::{
    CheckResult, Error, Result, Status,
    capability::{Broker, Source},
    error::require,
    record::{CheckName, Contents, Outcome, Survey, SurveyKey},
    tick::{ExpandedCheck, Judged, Plan, PlannedCheck, Surveyor},
};

pub(super) struct Replayer<'a> {
    pub plan: &'a Plan,
    /// The results of each of its checks.
    pub groups: &'a [&'a [CheckResult]],
    pub surveys: HashMap<(&'a CheckName, SurveyKey), &'a Survey>,
    pub contents: &'a Arc<Contents>,
}

/// What a survey says, or else how the whole check comes out.
type Surveyed<T> = std::result::Result<T, Outcome>;

impl Replayer<'_> {
    /// Gives the names of the results that had something to confirm.
    pub async fn confirm_group<'r>(
        &self,
        check: &PlannedCheck,
        results: &'r [CheckResult],
    ) -> Result<Vec<&'r str>> {
        let in_group = in_check(&check.parsed.name);
        for result in results {
            self.check_parts(check, result)
                .map_err(in_check(&result.name))?;
        }
        if results.iter().all(claims_nothing) {
            return Ok(Vec::new());
        }
        let surveyed = Box::pin(self.expand(check)).await.map_err(&in_group)?;
        let expanded = match surveyed {
            Ok(expanded) => expanded,
            Err(outcome) => {
                confirm_skip(&outcome, results).map_err(&in_group)?;
                return Ok(results.iter().map(CheckResult::name).collect());
            }
        };
        let listed = expanded.iter().map(|check| (&check.name, &check.each));
        if listed.ne(results.iter().map(|result| (&result.name, &result.each))) {
            return Err(in_group(Error::Refused(
                "it does not have the items of its evidence".into(),
            )));
        }
        let mut confirmed = Vec::new();
        for (result, expanded) in results
            .iter()
            .zip(&expanded)
            .filter(|(result, _)| !claims_nothing(result))
        {
            confirm(result, check, expanded, self.contents)
                .await
                .map_err(in_check(&result.name))?;
            confirmed.push(result.name());
        }
        Ok(confirmed)
    }

    fn check_parts(&self, check: &PlannedCheck, result: &CheckResult) -> Result<()> {
        require!(
            result.probe == check.probe_id,
            "it ran another probe than the contract names"
        );
        tape(self.contents, result.evidence).map(drop)
    }

    /// As the tick did it.
    async fn expand(&self, check: &PlannedCheck) -> Result<Surveyed<Vec<ExpandedCheck>>> {
        let plan = self.plan;
        let signed = self.surveys.get(&(&check.parsed.name, SurveyKey::When));
        if let Some(when) = &check.parsed.when
            && !signed.is_some_and(|survey| survey.ran_anyway)
        {
            let judged = self.survey(check, SurveyKey::When, async |surveyor| {
                surveyor.when(when).await
            });
            if let Judged::Skipped(outcome) = judged.await? {
                return Ok(Err(outcome));
            }
        }
        let captured = plan.captured(check, |from| {
            self.groups[from].first().map(|result| &result.outcome)
        });
        let captured = match captured {
            Ok(captured) => captured,
            Err(outcome) => return Ok(Err(outcome)),
        };
        if let Some(outcome) = &check.lacks {
            return Ok(Err(outcome.clone()));
        }
        let Some(each) = &check.parsed.each else {
            return Ok(Ok(vec![plan.expand(check, None, &captured)]));
        };
        let listing = self.survey(check, SurveyKey::Each, async |surveyor| {
            let (source, _) = plan.listing(check, each, &captured)?;
            surveyor.each(&source, each.allow_empty).await
        });
        Ok(listing.await?.map(|items| {
            items
                .into_iter()
                .map(|item| plan.expand(check, Some(item), &captured))
                .collect()
        }))
    }

    async fn survey<T>(
        &self,
        check: &PlannedCheck,
        key: SurveyKey,
        ask: impl AsyncFnOnce(Surveyor<'_>) -> T,
    ) -> Result<T> {
        let Some(signed) = self.surveys.get(&(&check.parsed.name, key)) else {
            return Err(Error::Refused(format!("its `{key}` has no evidence")));
        };
        let source = Source::Replay(Mutex::new(tape(self.contents, signed.evidence)?));
        let broker = Broker::new(
            source,
            &signed.grants,
            check.resolved.limits.for_survey(),
            CancellationToken::new(),
        );
        let surveyed = ask(Surveyor {
            plan: self.plan,
            check,
            broker: &broker,
            since: signed.since.as_deref(),
        })
        .await;
        let recording = broker.take_recording();
        if let Some(strayed) = recording.strayed {
            return Err(Error::Refused(format!("in its `{key}`, {strayed}")));
        }
        require!(
            recording.base == signed.base,
            "its base is not the one in its evidence"
        );
        Ok(surveyed)
    }
}

/// A check that its surveys keep from running holds up only as one result, skipped in the same way.
fn confirm_skip(outcome: &Outcome, results: &[CheckResult]) -> Result<()> {
    match results {
        [only] if outcome.status == Status::Skipped && only.outcome == *outcome => Ok(()),
        _ => Err(Error::Refused(format!(
            "its evidence makes it {}: {}",
            outcome.status,
            outcome.headline()
        ))),
    }
}

fn in_check(name: &CheckName) -> impl Fn(Error) -> Error {
    move |error| Error::Refused(format!("check `{name}`: {error}"))
}
