//! The state folder: keys, the ledger and compiled code.

use std::{
    env, fs,
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

use crate::{Error, Result, error::Doing};

#[derive(Clone, Debug)]
pub(crate) struct State {
    /// With no link in it, so that it can be told from any path that a probe asks for.
    folder: PathBuf,
}

impl State {
    /// `$DONEGATE_HOME`, or the platform's place for state.
    pub fn default_folder() -> Result<PathBuf> {
        let set = |name| {
            env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let platform = if cfg!(target_os = "macos") {
            "Library/Application Support"
        } else {
            ".local/state"
        };
        let shared = || {
            set("XDG_STATE_HOME")
                .filter(|folder| folder.is_absolute())
                .or_else(|| Some(env::home_dir()?.join(platform)))
        };
        let folder = set("DONEGATE_HOME").or_else(|| Some(shared()?.join("donegate")));
        folder.ok_or_else(|| {
            Error::Usage("there is no home folder to keep state in; set DONEGATE_HOME".into())
        })
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let open = || {
            create_private(folder)?;
            let mode = fs::metadata(folder)?.permissions().mode();
            // A sticky folder, such as /tmp, is everyone's, and not ours to close.
            if mode & 0o077 != 0 && mode & 0o1000 == 0 {
                fs::set_permissions(folder, fs::Permissions::from_mode(mode & 0o700))?;
            }
            folder.canonicalize()
        };
        let folder = open().doing(format_args!(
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
}

pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
}

/// Makes a file that only its owner can read, unless it exists. It appears whole
/// or not at all, and of several processes that race, one wins for all.
pub(crate) fn create_once(
    path: &Path,
    fill: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<()> {
    if path.try_exists()? {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    create_private(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fill(draft.path())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
        _ => fs::File::open(folder)?.sync_all(),
    }
}

/// Replaces a file in one step. A link is followed, and the mode is kept.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing
        .as_ref()
        .is_some_and(|metadata| !metadata.is_file())
    {
        return fs::write(path, bytes);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    Ok(())
}
