//! Writing locks.

use std::{collections::BTreeMap, path::PathBuf};

use crate::{Contract, Result, record::Lock, system::file, work::share::Update};

/// Writes one for each of the contract's files that names a shared probe. Gives those that have
/// changed.
pub(crate) fn write(contract: &Contract, updates: &[Update]) -> Result<Vec<PathBuf>> {
    let mut locks: BTreeMap<PathBuf, Lock> = BTreeMap::new();
    for check in contract.checks() {
        let name = check.probe.name();
        if let Some(update) = updates
            .iter()
            .find(|update| update.reference.as_str() == name)
        {
            let path = PathBuf::from(Lock::path_for(check.path()));
            // One may be a link to another.
            let lock = locks
                .entry(path.canonicalize().unwrap_or(path))
                .or_default();
            lock.probes.insert(name.into(), update.locked.clone());
        }
    }
    locks.retain(|path, lock| {
        let before = file::read_text(path)
            .ok()
            .and_then(|text| Lock::parse(&text).ok());
        before.as_ref() != Some(lock)
    });
    for (path, lock) in &locks {
        file::save(path, lock.text())?;
    }
    Ok(locks.into_keys().collect())
}
