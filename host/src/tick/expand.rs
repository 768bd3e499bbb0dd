//! From a planned check to those that run: one for each item, with the values that others have
//! captured. A tick and its replay both go by this.

use std::collections::BTreeMap;

use super::{Plan, PlannedCheck};
use crate::{
    Status,
    contract::Late,
    record::{CheckName, OneOf, Outcome, ResolvedCheck},
};

/// Half of what a finding keeps, so a value that was cut is never taken for whole.
const MAX_CAPTURED: usize = 1000;

/// By variable.
pub(crate) type Captured = BTreeMap<String, String>;

/// What one result will be of.
pub(crate) struct ExpandedCheck {
    pub name: CheckName,
    pub each: Option<OneOf>,
    pub resolved: ResolvedCheck,
    /// Its outcome, if its values are of no use. `resolved` is then the outline.
    pub refusal: Option<Outcome>,
}

impl PlannedCheck {
    /// The check as one, whatever items it has.
    pub fn whole(&self) -> ExpandedCheck {
        ExpandedCheck {
            name: self.parsed.name.clone(),
            each: None,
            resolved: self.resolved.clone(),
            refusal: None,
        }
    }
}

impl Plan {
    pub fn expand(
        &self,
        check: &PlannedCheck,
        item: Option<String>,
        captured: &Captured,
    ) -> ExpandedCheck {
        let parsed = &check.parsed;
        let probe = match &check.probe {
            Ok(probe) if parsed.is_late() => probe,
            _ => return check.whole(),
        };
        let late = Late {
            item: item.as_deref(),
            captured,
        };
        let resolving = self
            .contract
            .resolve(parsed, Some(&probe.schema), &self.vars, late);
        let (resolved, refusal) = match resolving {
            Ok(resolved) => (resolved, None),
            Err(why) => (check.resolved.clone(), Some(unusable(&why.message()))),
        };
        ExpandedCheck {
            name: item
                .as_ref()
                .map_or_else(|| parsed.name.clone(), |item| parsed.name.with_item(item)),
            each: item.map(|item| OneOf {
                check: parsed.name.clone(),
                item,
            }),
            resolved,
            refusal,
        }
    }

    /// The values that a check takes from others, given the outcome of each of those.
    pub fn captured<'a>(
        &self,
        check: &PlannedCheck,
        outcome_of: impl Fn(usize) -> Option<&'a Outcome>,
    ) -> Result<Captured, Outcome> {
        let mut captured = Captured::new();
        for taken in &check.parsed.takes {
            let (variable, from) = (&taken.variable, &self.checks[taken.from].parsed.name);
            let lacking = |why: &str| {
                Outcome::not_run(&format!("it needs `${{{variable}}}`, and `{from}` {why}"))
            };
            let Some(outcome) =
                outcome_of(taken.from).filter(|outcome| outcome.status != Status::Skipped)
            else {
                return Err(lacking("was skipped; give both the same `when`"));
            };
            let mut values = outcome
                .captures()
                .filter(|(name, _)| *name == taken.name)
                .map(|(_, value)| value);
            let value = values.next().ok_or_else(|| lacking("did not capture it"))?;
            if values.any(|other| other != value) {
                return Err(lacking("captured several values for it"));
            }
            if value.trim().is_empty() || value.chars().count() > MAX_CAPTURED {
                return Err(lacking(&format!(
                    "captured no text of 1 to {MAX_CAPTURED} characters"
                )));
            }
            captured.insert(variable.clone(), value.into());
        }
        Ok(captured)
    }
}

pub(super) fn unusable(why: &str) -> Outcome {
    Outcome::failed("value", "one that fits where the check uses it", why)
}
