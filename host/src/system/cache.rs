//! Our cache folder. A confined command can read the temporary folder, and may be given it to
//! write, so what the host must trust lies here, out of sight.

use std::{
    env, fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Once,
    time::Duration,
};

use tempfile::TempDir;

use super::{file, state::user_folder};

/// Only a host that was killed leaves a scratch folder this long.
const ABANDONED: Duration = Duration::from_secs(24 * 3600);

/// For what commands read and write. They have no business in the state folder.
pub(crate) fn folder() -> Option<PathBuf> {
    let below_home = if cfg!(target_os = "macos") {
        "Library/Caches"
    } else {
        ".cache"
    };
    Some(user_folder("XDG_CACHE_HOME", below_home)?.join("donegate"))
}

/// A part of it, by its real path. `None` if that cannot be made, or would be part of the work.
pub(crate) fn part(name: &str, work_tree: &Path) -> Option<PathBuf> {
    let part = folder()?.join(name);
    file::create_private(&part).ok()?;
    let part = part.canonicalize().ok()?;
    (!part.starts_with(work_tree)).then_some(part)
}

pub(crate) fn holds(path: &Path) -> bool {
    let ours = folder().and_then(|ours| ours.canonicalize().ok());
    ours.is_some_and(|ours| path.starts_with(ours))
}

/// An empty folder for the host alone. It is a temporary one if the cache takes none.
pub(crate) fn scratch(work_tree: &Path) -> io::Result<TempDir> {
    static TIDIED: Once = Once::new();
    let within = |parent: PathBuf| {
        tempfile::Builder::new()
            .prefix("donegate-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(parent)
    };
    let hidden = part("scratch", work_tree).and_then(|parent| {
        TIDIED.call_once(|| file::remove_older(&parent, ABANDONED));
        within(parent).ok()
    });
    hidden.map_or_else(|| within(env::temp_dir()), Ok)
}
