//! A private folder that lasts for one run.

use std::{
    fs::{self, File},
    io,
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use crate::system::file;

const PREFIX: &str = "donegate-run-";
/// A folder is made before it is locked.
const SETTLED: Duration = Duration::from_secs(60);
/// Takes folders. `rm` copes with any depth, and with links that are swapped in as it works.
pub(super) const REMOVE: [&str; 4] = [
    "/bin/sh",
    "-c",
    r#"PATH=/usr/bin:/bin:$PATH; exec 2> /dev/null
    rm -rf -- "$@" || { chmod -R u+rwX -- "$@"; rm -rf -- "$@"; }"#,
    "sh",
];

/// Dropping it removes the folder. If the host dies, a keeper does that, or else a later run.
pub(in crate::capability) struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn within(parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(parent.canonicalize()?)?;
        let lock = File::open(folder.path())?;
        // Where there are no locks, nothing is taken for abandoned either.
        let _ = lock.try_lock();
        Ok(Self {
            path: folder.keep(),
            _lock: lock,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes what hosts have left there that were killed while no command ran.
    pub fn remove_abandoned(parent: &Path) {
        let user = rustix::process::geteuid().as_raw();
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let path = entry.path();
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry
                    .metadata()
                    .is_ok_and(|it| it.is_dir() && it.uid() == user)
                && file::is_older(&path, SETTLED)
                && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok())
            {
                remove(&path);
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

fn remove(folder: &Path) {
    if fs::remove_dir(folder).is_err() {
        let mut command = Command::new(REMOVE[0]);
        command.args(&REMOVE[1..]).arg(folder).stdin(Stdio::null());
        let _ = command.process_group(0).status();
    }
}
