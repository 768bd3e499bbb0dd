//! Where the host looks for git, and git for its helpers. An activated `.venv/bin` is on `PATH`
//! and in the work tree, where a command could leave a `git` for us to run.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Mutex,
};

use crate::system::{Way, task::lock};

/// Like `PATH`, it holds for the whole process.
static KNOWN: Mutex<Known> = Mutex::new(Known {
    entries: BTreeMap::new(),
    confines: None,
});

struct Known {
    entries: BTreeMap<PathBuf, Entry>,
    /// Whether any contract so far does. `None` before the first.
    confines: Option<bool>,
}

struct Entry {
    way: Way,
    is_distrusted: bool,
}

/// Passes over the entries that lie in, or lead through, a folder that the work can write to.
pub(in crate::capability) fn distrust(folder: &Path) {
    // A home folder that is a repository still holds the user's own programs.
    if env::home_dir().is_some_and(|home| home.starts_with(folder)) {
        return;
    }
    let known = &mut lock(&KNOWN).entries;
    for path in entries().into_iter().filter(|path| path.is_absolute()) {
        let entry = known.entry(path).or_insert_with_key(|path| Entry {
            way: Way::to(path),
            is_distrusted: false,
        });
        entry.is_distrusted |= entry.way.depends_on(folder);
    }
}

/// Where no command is confined, one that plants a program gains nothing, so a project may bring
/// its own credential helper or filter.
pub(in crate::capability) fn note_contract(confines: bool) {
    *lock(&KNOWN).confines.get_or_insert(confines) |= confines;
}

pub(in crate::capability) fn trusted() -> Vec<PathBuf> {
    let (mut entries, known) = (entries(), &lock(&KNOWN).entries);
    entries.retain(|path| {
        path.is_absolute() && !known.get(path).is_some_and(|entry| entry.is_distrusted)
    });
    entries
}

/// The program, and the `PATH` to give it if ours will not do.
pub(in crate::capability) fn find(program: &str) -> (PathBuf, Option<OsString>) {
    let trusted = trusted();
    if trusted == entries() {
        return (program.into(), None);
    }
    let mut candidates = trusted.iter().map(|entry| entry.join(program));
    let found = candidates.find(|candidate| candidate.is_file());
    if lock(&KNOWN).confines == Some(false) {
        return (found.unwrap_or(program.into()), None);
    }
    // A bare name would be looked for in the work tree, if no entry were left.
    let found = found.unwrap_or_else(|| Path::new("/usr/bin").join(program));
    (found, Some(env::join_paths(trusted).unwrap_or_default()))
}

fn entries() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}
