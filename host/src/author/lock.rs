//! Writing `done.lock`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use crate::{
    Contract, Error, Result, error::SystemContext, record::Lock, system::file, work::share::Update,
};

/// Writes a lock beside each of the contract's files that names a shared probe. Gives those that
/// have changed.
pub(crate) fn write(contract: &Contract, updates: &[Update]) -> Result<Vec<PathBuf>> {
    let mut by_folder: BTreeMap<&Path, BTreeMap<_, _>> = BTreeMap::new();
    for check in contract.checks() {
        let name = check.probe.name();
        if let Some(update) = updates
            .iter()
            .find(|update| update.reference.as_str() == name)
        {
            let entries = by_folder.entry(check.folder()).or_default();
            entries.insert(name.to_owned(), update.locked.clone());
        }
    }
    let mut written = Vec::new();
    for (folder, entries) in by_folder {
        let path = folder.join(Lock::FILE_NAME);
        let before = read(&path)?;
        let mut lock = before.clone();
        // Another contract or a task in this folder may need the others.
        let neighbours = toml_files(folder);
        lock.probes
            .retain(|reference, _| is_named(reference, &neighbours));
        lock.probes.extend(entries);
        if lock != before {
            file::replace(&path, lock.text().as_bytes())
                .system_context(format_args!("write {}", path.display()))?;
            written.push(path);
        }
    }
    Ok(written)
}

fn read(path: &Path) -> Result<Lock> {
    if !path.exists() {
        return Ok(Lock::default());
    }
    Lock::parse(&file::read_text(path)?)
        .map_err(|why| Error::Usage(format!("cannot use {}: {why}", path.display())))
}

/// Their text, one after another.
fn toml_files(folder: &Path) -> String {
    let paths = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths
        .filter(|path| path.extension() == Some("toml".as_ref()) && path.is_file())
        .filter_map(|path| file::read_text(&path).ok())
        .collect()
}

fn is_named(reference: &str, toml: &str) -> bool {
    ['"', '\'']
        .iter()
        .any(|quote| toml.contains(&format!("{reference}{quote}")))
}
