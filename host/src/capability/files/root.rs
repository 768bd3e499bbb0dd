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
use rustix::io::Errno;

use crate::{
    capability::too_large,
    record::request::Fault,
    system::Stamp,
    text::{name::to_path, pattern::is_outside},
};

/// The contract's folder.
pub(crate) struct Root {
    path: PathBuf,
    dir: Dir,
    state: PathBuf,
}

pub(crate) enum Entry {
    File(File, Stamp),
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

    /// Takes the last step to a normalised name, or to where its links lead if `allowed` accepts that.
    pub(super) fn reach<T>(
        &self,
        name: &str,
        allowed: impl FnOnce(&Path) -> bool,
        last_step: LastStep<T>,
    ) -> Result<T, Fault> {
        if !is_outside(name)
            && !self.path.join(name).starts_with(&self.state)
            && let Ok(found) = descend(&self.dir, &to_path(name), last_step)
        {
            return Ok(found);
        }
        let real = self.resolve(name, allowed)?;
        let found = match real.strip_prefix(&self.path) {
            Ok(inside) => descend(&self.dir, inside, last_step),
            Err(_) => Dir::open_ambient_dir("/", ambient_authority())
                .and_then(|top| descend(&top, &real, last_step)),
        };
        found.map_err(|error| fault(name, &error))
    }

    /// `None` for what is not a regular file, or lies behind a link. It spends from `allowance`.
    pub fn read_unlinked(&self, path: &str, allowance: &mut u64) -> Result<Option<Vec<u8>>, Fault> {
        let is_ours = self.path.join(path).starts_with(&self.state);
        let (false, Ok(Entry::File(file, stamp))) = (is_ours, self.open_unlinked(Path::new(path)))
        else {
            return Ok(None);
        };
        *allowance = allowance
            .checked_sub(stamp.size)
            .ok_or_else(|| too_large(path, *allowance))?;
        let mut bytes = Vec::new();
        file.take(stamp.size)
            .read_to_end(&mut bytes)
            .map_err(|error| fault(path, &error))?;
        Ok(Some(bytes))
    }

    /// Fails on any link in the path.
    pub fn open_unlinked(&self, path: &Path) -> io::Result<Entry> {
        descend(&self.dir, path, open_in)
    }
}

/// What is done with a name in its folder. It fails on a link.
pub(super) type LastStep<T> = fn(&Dir, &Path) -> io::Result<T>;

fn descend<T>(top: &Dir, path: &Path, last_step: LastStep<T>) -> io::Result<T> {
    let mut parts = path
        .components()
        .filter(|part| !matches!(part, Component::RootDir | Component::CurDir));
    let name = match parts.next_back() {
        Some(Component::ParentDir) => return Err(ErrorKind::InvalidInput.into()),
        last => last.unwrap_or(Component::CurDir),
    };
    let mut parent: Option<Dir> = None;
    for part in parts {
        parent = Some(parent.as_ref().unwrap_or(top).open_dir_nofollow(part)?);
    }
    last_step(parent.as_ref().unwrap_or(top), name.as_ref())
}

pub(super) fn stamp_in(folder: &Dir, name: &Path) -> io::Result<Stamp> {
    let stamp = Stamp::at(folder, name)?;
    if stamp.is_link() {
        return Err(Errno::LOOP.into());
    }
    Ok(stamp)
}

pub(super) fn open_in(folder: &Dir, name: &Path) -> io::Result<Entry> {
    // Merely opening a device can act on it, so look first.
    let stamp = stamp_in(folder, name)?;
    if stamp.is_folder() {
        return Ok(Entry::Folder);
    }
    if !stamp.is_file() {
        return Ok(Entry::Other);
    }
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    let file = folder.open_with(name, &options)?.into_std();
    Ok(match Stamp::of(&file).filter(Stamp::is_file) {
        Some(stamp) => Entry::File(file, stamp),
        None => Entry::Other,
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
