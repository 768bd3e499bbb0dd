//! A shared probe's lock and its publisher's key. They lie beside the file that names the probe,
//! and count among the contract's files, so whatever pins the contract pins them.

use std::sync::Arc;

use super::{FILE_NAME, ParsedCheck, keys::CheckKey, shelf::Shelf};
use crate::{
    ContractError, PublicKey,
    probe::{ProbeRef, Publisher},
    record::Lock,
    text::pattern::join,
};

pub(super) const ONLY_SHARED: &str =
    "`publisher` is for a probe from a registry; `sha256` pins any other";

/// Completes the checks of the file `name`.
pub(super) fn attach(
    checks: &mut [ParsedCheck],
    name: &str,
    shelf: &mut Shelf,
) -> Result<(), ContractError> {
    let Some(first) = checks
        .iter()
        .find(|check| check.probe.as_shared().is_some())
    else {
        return Ok(());
    };
    // A contract that is built in code has a made-up name.
    let file = if name.starts_with('<') {
        FILE_NAME
    } else {
        name
    };
    let lock = read_lock(&Lock::path_for(file), shelf)
        .map_err(|why| first.error_at(CheckKey::Probe, why))?;
    for check in checks {
        if let ProbeRef::Shared(shared) = &mut check.probe {
            Arc::make_mut(shared).locked = lock.probes.get(shared.reference.as_str()).cloned();
        }
        if let Some(file) = &check.publisher_file {
            let publisher = read_publisher(file, &join(name, ".."), shelf);
            check.publisher =
                Some(publisher.map_err(|why| check.error_at(CheckKey::Publisher, why))?);
        }
    }
    Ok(())
}

/// A missing one is empty, so that `probe update` can read the contract.
fn read_lock(name: &str, shelf: &mut Shelf) -> Result<Lock, String> {
    if !shelf.has(name) {
        return Ok(Lock::default());
    }
    Lock::parse(&shelf.take(name)?.text).map_err(|why| format!("cannot use {name}: {why}"))
}

fn read_publisher(file: &str, folder: &str, shelf: &mut Shelf) -> Result<Publisher, String> {
    let key = PublicKey::from_pem(&shelf.take(&join(folder, file))?.text);
    Ok(Publisher {
        file: file.into(),
        key: key.map_err(|error| format!("{file}: {error}"))?,
    })
}
