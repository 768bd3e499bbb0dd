//! Opening paths without being led astray.
//!
//! Nothing here follows a link as it opens. A path with links is first resolved
//! and judged, and then its real path is opened, one part at a time. A link that
//! is swapped in between makes the open fail.

use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    path::{Component, Path, PathBuf},
};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions},
};

use crate::{
    capability::too_large,
    record::request::Fault,
    text::{name::to_path, pattern::is_outside},
};

/// The contract's folder.
pub(crate) struct Root {
    path: PathBuf,
    dir: Dir,
    state: PathBuf,
}

pub(crate) enum Entry {
    File(File, u64),
    Folder,
    Other,
}

impl Root {
    /// Both paths are free of links.
    pub fn open(path: &Path, state: PathBuf) -> io::Result<Self> {
        Ok(Self {
            dir: Dir::open_ambient_dir(path, ambient_authority())?,
            path: path.into(),
            state,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn state(&self) -> &Path {
        &self.state
    }

    /// The real path of a normalised name, if `allowed` accepts it.
    pub fn resolve(
        &self,
        name: &str,
        allowed: impl FnOnce(&Path) -> bool,
    ) -> Result<PathBuf, Fault> {
        let real = self
            .path
            .join(to_path(name))
            .canonicalize()
            .map_err(|error| fault(name, &error))?;
        if real.starts_with(&self.state) {
            return Err(Fault::Denied(format!(
                "{name} is in donegate's state folder, which no check may read"
            )));
        }
        if !allowed(&real) {
            return Err(Fault::Denied(format!(
                "{name} is a link to {}, which the check is not granted; \
                 name that path in the contract",
                real.display()
            )));
        }
        Ok(real)
    }

    /// Like `resolve`, for a name that must stay in the folder unless it says otherwise itself.
    pub fn resolve_within(&self, name: &str) -> Result<PathBuf, Fault> {
        self.resolve(name, |real| {
            is_outside(name) || real.starts_with(&self.path)
        })
    }

    pub fn open_entry(
        &self,
        name: &str,
        allowed: impl FnOnce(&Path) -> bool,
    ) -> Result<Entry, Fault> {
        if !is_outside(name)
            && !self.path.join(name).starts_with(&self.state)
            && let Ok(entry) = self.open_unlinked(&to_path(name))
        {
            return Ok(entry);
        }
        let real = self.resolve(name, allowed)?;
        let entry = match real.strip_prefix(&self.path) {
            Ok(inside) => self.open_unlinked(inside),
            Err(_) => Dir::open_ambient_dir("/", ambient_authority())
                .and_then(|top| open_below(&top, &real)),
        };
        entry.map_err(|error| fault(name, &error))
    }

    /// `None` for what is not a regular file, or lies behind a link. It spends from `allowance`.
    pub fn read_unlinked(&self, path: &str, allowance: &mut u64) -> Result<Option<Vec<u8>>, Fault> {
        let is_ours = self.path.join(path).starts_with(&self.state);
        let (false, Ok(Entry::File(file, size))) = (is_ours, self.open_unlinked(Path::new(path)))
        else {
            return Ok(None);
        };
        *allowance = allowance
            .checked_sub(size)
            .ok_or_else(|| too_large(path, *allowance))?;
        let mut bytes = Vec::new();
        file.take(size)
            .read_to_end(&mut bytes)
            .map_err(|error| fault(path, &error))?;
        Ok(Some(bytes))
    }

    /// Fails on any link in the path.
    pub fn open_unlinked(&self, path: &Path) -> io::Result<Entry> {
        open_below(&self.dir, path)
    }
}

fn open_below(top: &Dir, path: &Path) -> io::Result<Entry> {
    let mut parts = path
        .components()
        .filter(|part| !matches!(part, Component::RootDir | Component::CurDir));
    let Some(name) = parts.next_back() else {
        return Ok(Entry::Folder);
    };
    let mut parent: Option<Dir> = None;
    for part in parts {
        parent = Some(parent.as_ref().unwrap_or(top).open_dir_nofollow(part)?);
    }
    let parent = parent.as_ref().unwrap_or(top);

    // Merely opening a device can act on it, so look first.
    let kind = parent.symlink_metadata(name)?.file_type();
    if !kind.is_file() && !kind.is_symlink() {
        return Ok(if kind.is_dir() {
            Entry::Folder
        } else {
            Entry::Other
        });
    }
    let file = parent
        .open_with(
            name,
            OpenOptions::new()
                .read(true)
                .follow(FollowSymlinks::No)
                .nonblock(true),
        )?
        .into_std();
    let metadata = file.metadata()?;
    Ok(if metadata.is_file() {
        Entry::File(file, metadata.len())
    } else {
        Entry::Other
    })
}

pub(crate) fn fault(name: &str, error: &io::Error) -> Fault {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => {
            Fault::NotFound(format!("{name} does not exist"))
        }
        ErrorKind::InvalidFilename | ErrorKind::InvalidInput => {
            Fault::Invalid(format!("{name:?} is not a usable path"))
        }
        _ => Fault::Unavailable(format!("cannot read {name}: {error}")),
    }
}
