//! Making a folder hold just what a blueprint says. A file that is already right keeps
//! its time, so a build tool does only the work that a change calls for.

use std::{
    fs::{self, File},
    io::{self, Cursor, Read, Seek},
    os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use tokio_util::sync::CancellationToken;

use super::blueprint::{Blueprint, Item};
use crate::{record::Digest, system::file};

pub(super) fn apply(blueprint: &Blueprint, top: &Path, stop: &CancellationToken) -> io::Result<()> {
    if top.is_symlink() {
        fs::remove_file(top)?;
    }
    fs::create_dir_all(top)?;
    sweep(blueprint, top, "")?;
    // No item lies under another, and the sweep has left no other link, so none is in the way.
    for (path, item) in &blueprint.items {
        if stop.is_cancelled() {
            return Err(io::Error::other("stopped"));
        }
        let target = top.join(path);
        fs::create_dir_all(target.parent().unwrap_or(top))?;
        let placed = match item {
            Item::Link(text) => link(text, &target),
            Item::File { bytes, mode } => write(&mut Cursor::new(bytes), *mode, &target),
            Item::Stored(file) => File::open(file).and_then(|mut file| {
                let mode = file.metadata()?.mode();
                write(&mut file, mode, &target)
            }),
            Item::Work => copy(blueprint, path, top, false),
            // Such as a service's private files.
            Item::Ignored => copy(blueprint, path, top, true).or_else(|_| remove(&target)),
        };
        placed.map_err(|error| io::Error::other(format!("{path}: {error}")))?;
    }
    Ok(())
}

/// Removes what the last command left, but for cargo's build folder.
fn sweep(blueprint: &Blueprint, folder: &Path, prefix: &str) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (real, name) = (entry.path(), entry.file_name());
        let path = format!("{prefix}{}", name.to_string_lossy());
        let is_item = blueprint.items.contains_key(&path);
        if !entry.file_type()?.is_dir() {
            if !is_item {
                remove(&real)?;
            }
        } else if blueprint.below(&path).next().is_some() {
            sweep(blueprint, &real, &format!("{path}/"))?;
        } else if is_item || name != "target" || !real.join("CACHEDIR.TAG").exists() {
            remove(&real)?;
        }
    }
    Ok(())
}

fn copy(blueprint: &Blueprint, path: &str, top: &Path, keeps_time: bool) -> io::Result<()> {
    let (from, target) = (blueprint.from.path(), top.join(path));
    if let Ok(text) = from.join(path).read_link() {
        // An absolute link into the tree would lead a test back to the user's files.
        let inside: Option<PathBuf> = text.strip_prefix(from).ok().map(|inside| top.join(inside));
        return link(&inside.unwrap_or(text), &target);
    }
    let Some(mut file) = blueprint.open(path)? else {
        return remove(&target);
    };
    let metadata = file.metadata()?;
    // There can be many large ones, and a build tool goes by no more than this.
    let stamp = |file: &fs::Metadata| (file.len(), file.modified().ok());
    if keeps_time
        && target
            .symlink_metadata()
            .is_ok_and(|old| stamp(&old) == stamp(&metadata))
    {
        return Ok(());
    }
    write(&mut file, metadata.mode(), &target)?;
    if keeps_time {
        File::open(target)?.set_modified(metadata.modified()?)?;
    }
    Ok(())
}

pub(super) fn write(source: &mut (impl Read + Seek), mode: u32, target: &Path) -> io::Result<()> {
    let is_like = |old: fs::Metadata| old.is_file() && old.mode() & 0o100 == mode & 0o100;
    if target.symlink_metadata().is_ok_and(is_like)
        && file::digest(target).ok() == Some(Digest::of_reader(&mut *source)?)
    {
        return Ok(());
    }
    remove(target)?;
    source.rewind()?;
    let mut options = File::options();
    let mut file = options
        .write(true)
        .create_new(true)
        .mode(mode & 0o777)
        .open(target)?;
    io::copy(source, &mut file).map(drop)
}

pub(super) fn link(text: &Path, target: &Path) -> io::Result<()> {
    if target.read_link().is_ok_and(|old| old == text) {
        return Ok(());
    }
    remove(target)?;
    symlink(text, target)
}

/// Anything or nothing, even a folder that a test has made read-only.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(folder) if folder.is_dir() => {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
            for entry in fs::read_dir(path)? {
                remove(&entry?.path())?;
            }
            fs::remove_dir(path)
        }
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
