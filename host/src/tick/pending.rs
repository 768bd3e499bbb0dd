//! What a check that did not pass still answers for.
//!
//! The base moves on with a pull or an approval, whether or not the checks pass there. Measured
//! from that alone, a change that broke a check would drop out of its `when` or its `each`.

use std::collections::{HashMap, HashSet};

use super::{PlannedCheck, Running};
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

/// By task, check and key.
#[derive(Default)]
pub(super) struct AllPending(HashMap<(Option<i64>, CheckName, SurveyKey), Pending>);

impl AllPending {
    /// What an earlier call has said of a check stands. A pass counts only if the tick `is_alike`,
    /// since another contract or other values could make anything pass.
    pub fn add(&mut self, tick: &Tick, is_alike: bool) {
        let mut tasks = HashMap::new();
        let (mut unmet, mut unmet_items) = (HashSet::new(), HashSet::new());
        for result in tick
            .checks
            .iter()
            .filter(|result| result.status() != Status::NotRun)
        {
            tasks.insert(result.check(), tick.task_of(result).map(|task| task.id));
            if !result.status().is_met() {
                unmet.insert(result.check());
                if let Some(each) = &result.each {
                    unmet_items.insert(&each.check);
                }
            }
        }
        for survey in &tick.record.surveys {
            let Some(&task) = tasks.get(&survey.check) else {
                continue;
            };
            let is_unmet = match survey.key {
                SurveyKey::When => unmet.contains(&survey.check),
                // A listing that came to no items has mended none of those that failed before.
                SurveyKey::Each if survey.since.is_some() => unmet.contains(&survey.check),
                SurveyKey::Each => unmet_items.contains(&survey.check),
            };
            let entry = self.0.entry((task, survey.check.clone(), survey.key));
            if is_unmet {
                entry.or_insert_with(|| Pending::left_by(survey));
            } else if is_alike {
                entry.or_default();
            }
        }
    }
}

impl Running {
    pub(super) fn pending(&self, check: &PlannedCheck, key: SurveyKey) -> Pending {
        let task = self.task_of(check).map(|task| task.id);
        let found = self
            .past
            .pending
            .0
            .get(&(task, check.parsed.name.clone(), key));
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
