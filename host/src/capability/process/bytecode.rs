//! Python trusts a `.pyc` whose source has the right size and time, so one can stand in for
//! a protected file that is itself untouched.

use std::{fs, io, path::PathBuf};

use crate::{capability::Root, record::request::Manifest, system::cache};

/// Python caches nothing where it cannot write.
const NOWHERE: &str = "/dev/null/none";

/// A folder for bytecode that has none for the protected files. `None` if they are not Python.
pub(crate) fn fresh_bytecode(root: &Root, protected: &Manifest) -> Option<PathBuf> {
    let mut sources = protected
        .keys()
        .filter(|path| path.ends_with(".py"))
        .peekable();
    sources.peek()?;
    let Some(prefix) = cache::folder().map(|cache| cache.join("bytecode")) else {
        return Some(NOWHERE.into());
    };
    // The prefix mirrors each source's folder, by whichever path it was imported.
    let paths = sources.map(|path| root.path().join(path));
    let mut folders: Vec<PathBuf> = paths
        .flat_map(|path| [path.canonicalize().ok(), Some(path)])
        .filter_map(|path| Some(prefix.join(path?.parent()?.strip_prefix("/").ok()?)))
        .collect();
    folders.sort();
    folders.dedup();
    let is_clear = folders.iter().all(|folder| clear(folder).is_ok());
    Some(if is_clear { prefix } else { NOWHERE.into() })
}

fn clear(folder: &std::path::Path) -> io::Result<()> {
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "pyc") {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
