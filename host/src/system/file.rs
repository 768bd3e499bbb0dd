//! Our own files, and those that the user names. A file that we write appears whole.

use std::{
    fs,
    io::{self, Read},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{record::Digest, text::units::show_size};

/// The path in an environment variable. An empty one counts as unset.
pub(crate) fn from_env(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Refuses a longer file before reading it, and a longer stream as soon as that shows.
pub(crate) fn read_within(path: &Path, max: u64) -> io::Result<Vec<u8>> {
    let file = fs::File::open(path)?;
    let mut bytes = Vec::new();
    if file.metadata()?.len() > max || file.take(max + 1).read_to_end(&mut bytes)? as u64 > max {
        let why = format!("it is over the limit of {}", show_size(max));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    Ok(bytes)
}

/// Reads a key, a token or settings.
#[cfg(feature = "cli")]
pub(crate) fn read_text(path: &Path) -> crate::Result<String> {
    read_text_within(path, 16 << 20)
}

/// Reads a file that the user named.
#[cfg(feature = "cli")]
pub(crate) fn read_text_within(path: &Path, max: u64) -> crate::Result<String> {
    read_within(path, max)
        .map_err(|error| error.to_string())
        .and_then(|bytes| crate::text::decode(&bytes))
        .map_err(|why| crate::Error::Usage(format!("cannot read {}: {why}", path.display())))
}

pub(crate) fn digest(path: &Path) -> io::Result<Digest> {
    Digest::of_reader(fs::File::open(path)?)
}

pub(crate) fn is_older(path: &Path, age: Duration) -> bool {
    let modified = path.metadata().and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}

/// Tidies a folder of ours, as far as it can.
pub(crate) fn remove_older(folder: &Path, age: Duration) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if is_older(&path, age) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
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

/// Replaces a cache of ours in one step, without waiting for the disk.
pub(crate) fn overwrite_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_private(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&draft, bytes)?;
    draft.persist(path)?;
    Ok(())
}

/// As [`replace`], with an error that names the file.
#[cfg(feature = "cli")]
pub(crate) fn save(path: &Path, bytes: impl AsRef<[u8]>) -> crate::Result<()> {
    use crate::error::SystemContext;
    replace(path, bytes.as_ref()).system_context(format_args!("write {}", path.display()))
}

/// Replaces a file in one step. A link is followed, and the mode is kept.
#[cfg(feature = "cli")]
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use std::{io::Write, os::unix::fs::PermissionsExt};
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
