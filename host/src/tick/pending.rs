//! What a check that did not pass still answers for.
//!
//! The base moves on with a pull or an approval, whether or not the checks pass there. Measured
//! from that alone, a change that broke a check would drop out of its `when` or its `each`.

use std::collections::{HashMap, HashSet};

use crate::{
    Status, Tick,
    record::{CheckName, Survey, SurveyKey},
};

#[derive(Clone, Default)]
pub(super) struct Pending {
    /// The tree of the base that it first failed on. Changes since then count too.
    pub since: Option<String>,
    /// It failed with no change to blame, so it is not skipped at all.
    pub must_run: bool,
}

#[derive(Default)]
pub(super) struct AllPending(HashMap<(CheckName, SurveyKey), Pending>);

impl AllPending {
    /// `ticks` are one branch's, the newest first.
    pub fn after<'a>(ticks: impl Iterator<Item = &'a Tick>) -> Self {
        let mut last = HashMap::new();
        for tick in ticks {
            let (mut ran, mut unmet, mut unmet_items) =
                (HashSet::new(), HashSet::new(), HashSet::new());
            for result in &tick.checks {
                if result.status() == Status::NotRun {
                    continue;
                }
                ran.insert(result.check());
                if !result.status().is_met() {
                    unmet.insert(result.check());
                    unmet_items.extend(result.each.as_ref().map(|each| &each.check));
                }
            }
            let surveys = tick.record.surveys.iter();
            for survey in surveys.filter(|survey| ran.contains(&survey.check)) {
                let unmet = match survey.key {
                    SurveyKey::When => &unmet,
                    SurveyKey::Each => &unmet_items,
                };
                let pending = if unmet.contains(&survey.check) {
                    Pending::left_by(survey)
                } else {
                    Pending::default()
                };
                last.entry((survey.check.clone(), survey.key))
                    .or_insert(pending);
            }
        }
        Self(last)
    }

    pub fn of(&self, check: &CheckName, key: SurveyKey) -> Pending {
        let found = self.0.get(&(check.clone(), key));
        found.cloned().unwrap_or_default()
    }
}

impl Pending {
    fn left_by(survey: &Survey) -> Self {
        let base = survey.base.as_ref().map(|base| &base.tree);
        Self {
            since: survey.since.as_ref().or(base).cloned(),
            must_run: survey.ran_anyway,
        }
    }
}
