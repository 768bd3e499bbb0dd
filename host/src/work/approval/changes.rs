//! What a proposal changes in the approval before it.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    capability::freshness::Difference,
    record::{ApprovalRecord, Pins, Terms},
    text::secret::is_masked,
};

pub(crate) struct Changes {
    /// When the earlier approval was given.
    pub since: jiff::Timestamp,
    /// In what each check may do.
    pub checks: Vec<Change>,
    /// In each of the contract's files.
    pub files: Vec<Change>,
    /// In the variables' values.
    pub vars: Option<Change>,
    /// Lines with a masked password, of a contract that has changed. Nobody can tell if they have.
    pub masked: Vec<String>,
    /// The files under `protect` that differ, in words.
    pub protected: Vec<String>,
}

pub(crate) struct Change {
    pub name: String,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

impl Changes {
    /// `None` if the earlier approval has no terms to compare with.
    pub(super) fn since(earlier: &ApprovalRecord, terms: &Terms, pins: &Pins) -> Option<Self> {
        let (old_terms, old_pins) = (earlier.terms.as_ref()?, earlier.pins.as_ref()?);
        let lines = terms.files.values().flatten();
        let masked = lines.filter(|line| old_pins.contract != pins.contract && is_masked(line));
        Some(Self {
            masked: masked.cloned().collect(),
            since: earlier.link.time,
            checks: each_change(&old_terms.checks, &terms.checks),
            files: each_change(&old_terms.files, &terms.files),
            vars: Change::between("pinned", &values(old_pins), &values(pins)),
            protected: Difference::between(&old_pins.protected, &pins.protected).all(),
        })
    }
}

fn values(pins: &Pins) -> Vec<String> {
    let vars = pins.vars.iter();
    Vec::from_iter(vars.map(|(name, value)| format!("{name} = {value:?}")))
}

fn each_change(
    old: &BTreeMap<String, Vec<String>>,
    new: &BTreeMap<String, Vec<String>>,
) -> Vec<Change> {
    let names = BTreeSet::from_iter(old.keys().chain(new.keys()));
    let changes = names.into_iter().filter_map(|name| {
        let [old, new] = [old, new].map(|all| all.get(name).map_or(&[][..], Vec::as_slice));
        Change::between(name, old, new)
    });
    changes.collect()
}

impl Change {
    fn between(name: &str, old: &[String], new: &[String]) -> Option<Self> {
        let (removed, added) = (only_in(old, new), only_in(new, old));
        (!removed.is_empty() || !added.is_empty()).then(|| Self {
            name: name.into(),
            removed,
            added,
        })
    }
}

fn only_in(these: &[String], others: &[String]) -> Vec<String> {
    let others = BTreeSet::from_iter(others);
    Vec::from_iter(these.iter().filter(|line| !others.contains(line)).cloned())
}
