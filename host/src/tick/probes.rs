//! The probes of one contract.

use std::collections::{BTreeMap, btree_map::Entry};

use crate::{
    Contract, Result,
    contract::{ParsedCheck, keys::CheckKey},
    probe::{Code, ProbeRef},
    record::{Digest, Locked},
    system::State,
};

/// From here on they go by digest, so what is pinned is what runs.
pub(crate) struct Probes(BTreeMap<ProbeRef, Code>);

impl Probes {
    pub fn read(contract: &Contract, state: &State) -> Result<Self> {
        Self::collect(contract, |check| {
            Code::read(&check.probe, contract.root(), state)
        })
    }

    /// Asks `find` once for each probe, and holds it to each check's lock, `publisher` and `sha256`.
    pub fn collect(
        contract: &Contract,
        mut find: impl FnMut(&ParsedCheck) -> std::result::Result<Code, String>,
    ) -> Result<Self> {
        let mut probes = BTreeMap::new();
        refuse_two_locks(contract)?;
        for check in contract.checks() {
            let locked = locked_digest(check)?;
            if let Entry::Vacant(entry) = probes.entry(check.probe.clone()) {
                let code = find(check).map_err(|why| check.error_at(CheckKey::Probe, why))?;
                entry.insert(code);
            }
            let digest = probes[&check.probe].digest;
            if locked.is_some_and(|locked| locked != digest) {
                let message = format!(
                    "{} has the sha256 {digest}, not the locked one",
                    check.probe
                );
                return Err(check.error_at(CheckKey::Probe, message).into());
            }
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

/// Of a shared probe, once its publisher's signature holds.
fn locked_digest(check: &ParsedCheck) -> Result<Option<Digest>> {
    let Some(shared) = check.probe.as_shared() else {
        return Ok(None);
    };
    let locked = shared
        .require_locked(check.path())
        .map_err(|why| check.error_at(CheckKey::Probe, why))?;
    if let Some(publisher) = &check.publisher {
        publisher
            .verify(&shared.reference, locked)
            .map_err(|why| check.error_at(CheckKey::Publisher, why))?;
    }
    Ok(Some(locked.sha256))
}

/// Pins go by a probe's name, so in one set of them a reference stands for one component.
fn refuse_two_locks(contract: &Contract) -> Result<()> {
    let mut digests = BTreeMap::new();
    for check in contract.checks() {
        let Some(Locked { sha256, .. }) = check
            .probe
            .as_shared()
            .and_then(|shared| shared.locked.as_ref())
        else {
            continue;
        };
        let task = contract.part_of(check).task.as_ref().map(|task| task.id);
        if *digests.entry((task, check.probe.name())).or_insert(sha256) != sha256 {
            let why = format!(
                "two locks have different digests for {}; run `donegate probe update`",
                check.probe
            );
            return Err(check.error_at(CheckKey::Probe, why).into());
        }
    }
    Ok(())
}
