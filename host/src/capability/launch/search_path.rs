//! Where the host looks for git, and git for its helpers. An activated `.venv/bin` is on `PATH`
//! and in the work tree, where a command could leave a `git` for us to run.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Mutex,
};

use crate::system::task::lock;

/// Of `PATH`. Like that, they hold for the whole process.
static ENTRIES: Mutex<BTreeMap<PathBuf, Entry>> = Mutex::new(BTreeMap::new());

struct Entry {
    real: PathBuf,
    is_distrusted: bool,
}

/// Passes over the entries within a folder that the work can write to.
pub(in crate::capability) fn distrust(folder: &Path) {
    // A home folder that is a repository still holds the user's own programs.
    if env::home_dir().is_some_and(|home| home.starts_with(folder)) {
        return;
    }
    let mut known = lock(&ENTRIES);
    for path in entries() {
        let entry = known.entry(path).or_insert_with_key(|path| Entry {
            real: real_path(path),
            is_distrusted: false,
        });
        entry.is_distrusted |= entry.real.starts_with(folder);
    }
}

/// The program, and the `PATH` to give it. `None` if ours will do, or is the only way to it.
pub(in crate::capability) fn find(program: &str) -> Option<(PathBuf, OsString)> {
    let mut entries = entries();
    let count = entries.len();
    let known = lock(&ENTRIES);
    entries.retain(|path| {
        path.is_absolute() && !known.get(path).is_some_and(|entry| entry.is_distrusted)
    });
    if entries.len() == count {
        return None;
    }
    let mut candidates = entries.iter().map(|entry| entry.join(program));
    let found = candidates.find(|candidate| candidate.is_file())?;
    Some((found, env::join_paths(entries).ok()?))
}

fn entries() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

/// With the links resolved in as much of it as exists.
fn real_path(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|above| {
        Some(
            above
                .canonicalize()
                .ok()?
                .join(path.strip_prefix(above).ok()?),
        )
    });
    resolved.unwrap_or_else(|| path.into())
}
