//! Copies that last from tick to tick, in the user's cache folder. Build tools know a project
//! by its path, so a copy at a new path would start from nothing each time.

use std::{
    fs::{self, File},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::Duration,
};

use super::sync;
use crate::{
    record::Digest,
    system::{cache, file},
};

/// Past this many runs at once in one work tree, a copy lasts only for its run.
const PER_WORK_TREE: usize = 4;
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);
/// Holds the work tree's path, and is the slot's lock.
const OWNER: &str = "owner";

pub(super) struct Slot {
    path: PathBuf,
    _lock: File,
}

impl Slot {
    /// `None` if there is no cache folder to use, or all are taken.
    pub fn take(work_tree: &Path) -> Option<Self> {
        let all = cache::part("copies", work_tree)?;
        prune(&all);
        let owner = work_tree.as_os_str().as_bytes();
        (0..PER_WORK_TREE).find_map(|number| {
            let slot = Self::lock(all.join(format!("{}-{number}", Digest::of(owner).short())))?;
            fs::write(slot.path.join(OWNER), owner).ok()?;
            Some(slot)
        })
    }

    fn lock(path: PathBuf) -> Option<Self> {
        file::create_private(&path).ok()?;
        let lock = File::options()
            .create(true)
            .append(true)
            .open(path.join(OWNER))
            .ok()?;
        lock.try_lock().ok()?;
        Some(Self { path, _lock: lock })
    }

    /// The folder that the copy goes in.
    pub fn folder(&self) -> PathBuf {
        self.path.join("in")
    }
}

/// Removes the copies whose work tree is gone, or has long been still.
fn prune(all: &Path) {
    for path in fs::read_dir(all)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
    {
        let owner = path.join(OWNER);
        let is_orphan = fs::read_to_string(&owner)
            .is_ok_and(|tree| !tree.is_empty() && !Path::new(&tree).exists());
        if (is_orphan || file::is_older(&owner, KEPT_FOR))
            && let Some(slot) = Slot::lock(path)
        {
            let _ = sync::remove(&slot.folder()).and_then(|()| sync::remove(&slot.path));
        }
    }
}
