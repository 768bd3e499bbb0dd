//! The state folder: keys, the ledger and compiled code.

use std::{
    env, fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::file;
use crate::{Error, Result, error::SystemContext};

#[derive(Clone, Debug)]
pub(crate) struct State {
    /// With no link in it, so that it can be told from any path that a probe asks for.
    folder: PathBuf,
}

impl State {
    /// `$DONEGATE_HOME`, or the platform's place for state.
    pub fn default_folder() -> Result<PathBuf> {
        let folder = file::from_env("DONEGATE_HOME").or_else(Self::platform_folder);
        folder.ok_or_else(|| {
            Error::Usage("there is no home folder to keep state in; set DONEGATE_HOME".into())
        })
    }

    pub fn platform_folder() -> Option<PathBuf> {
        let below_home = if cfg!(target_os = "macos") {
            "Library/Application Support"
        } else {
            ".local/state"
        };
        Some(user_folder("XDG_STATE_HOME", below_home)?.join("donegate"))
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let folder = make_private(folder).system_context(format_args!(
            "use {} for state (DONEGATE_HOME moves it)",
            folder.display()
        ))?;
        Ok(Self { folder })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn keys(&self) -> PathBuf {
        self.folder.join("keys")
    }

    pub fn ledger(&self) -> PathBuf {
        self.folder.join("ledger.db")
    }

    pub fn cache(&self) -> PathBuf {
        self.folder.join("cache")
    }

    /// Git objects, for edits that were approved before they were committed.
    pub fn snapshots(&self) -> PathBuf {
        self.folder.join("snapshots")
    }

    /// Components from registries, by digest.
    pub fn probes(&self) -> PathBuf {
        self.folder.join("probes")
    }

    pub fn notes(&self) -> PathBuf {
        self.folder.join("notes")
    }

    /// What we know of files by their stamps.
    pub fn digests(&self) -> PathBuf {
        self.folder.join("digests")
    }

    /// Which repository each contract's folder is a clone of.
    pub fn clones(&self) -> PathBuf {
        self.folder.join("clones")
    }

    pub fn turns(&self) -> PathBuf {
        self.folder.join("turns")
    }
}

pub(super) fn user_folder(variable: &str, below_home: &str) -> Option<PathBuf> {
    file::from_env(variable)
        .filter(|folder| folder.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(below_home)))
}

/// Gives the folder's canonical path.
fn make_private(folder: &Path) -> io::Result<PathBuf> {
    file::create_private(folder)?;
    let mode = fs::metadata(folder)?.permissions().mode();
    // A sticky folder, such as /tmp, is everyone's, and not ours to close.
    if mode & 0o077 != 0 && mode & 0o1000 == 0 {
        fs::set_permissions(folder, fs::Permissions::from_mode(mode & 0o700))?;
    }
    folder.canonicalize()
}
