//! The probes of one contract.

use std::collections::{BTreeMap, btree_map::Entry};

use crate::{
    Contract, Result,
    contract::{ParsedCheck, keys::CheckKey},
    probe::{Code, ProbeRef},
};

/// From here on they go by digest, so what is pinned is what runs.
pub(crate) struct Probes(BTreeMap<ProbeRef, Code>);

impl Probes {
    pub fn read(contract: &Contract) -> Result<Self> {
        Self::collect(contract, |check| Code::read(&check.probe, contract.root()))
    }

    /// Asks `find` once for each probe, and compares its digest with each check's `sha256`.
    pub fn collect(
        contract: &Contract,
        mut find: impl FnMut(&ParsedCheck) -> std::result::Result<Code, String>,
    ) -> Result<Self> {
        let mut probes = BTreeMap::new();
        for check in contract.checks() {
            if let Entry::Vacant(entry) = probes.entry(check.probe.clone()) {
                let code = find(check).map_err(|why| check.error_at(CheckKey::Probe, why))?;
                entry.insert(code);
            }
            let digest = probes[&check.probe].digest;
            if check.sha256.is_some_and(|pinned| pinned != digest) {
                let message = format!(
                    "{} has the sha256 {digest}, not the pinned one; \
                     if you trust these bytes, update the pin",
                    check.probe
                );
                return Err(check.error_at(CheckKey::Sha256, message).into());
            }
        }
        Ok(Self(probes))
    }

    /// The code that one of the contract's checks runs.
    pub fn of(&self, check: &ParsedCheck) -> &Code {
        &self.0[&check.probe]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Code> {
        self.0.values()
    }
}
