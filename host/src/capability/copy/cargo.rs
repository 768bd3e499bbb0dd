//! Giving a new copy the dependencies that cargo has already built.
//!
//! The user's own `target` cannot be shared: cargo would take what it builds from the
//! copy's code for a fresh build of theirs.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::Path,
};

use tokio_util::sync::CancellationToken;

use super::{Blueprint, sync};
use crate::capability::{Root, files::Entry};

const TAG: &str = "CACHEDIR.TAG";

pub(super) fn seed(blueprint: &Blueprint, top: &Path, stop: &CancellationToken) -> io::Result<()> {
    let built = blueprint
        .build_folders
        .iter()
        .find(|target| target.join("debug").is_dir() && target.join(TAG).exists());
    let Some(built) = built.filter(|_| !top.join("target").exists()) else {
        return Ok(());
    };
    // All sources are written afterwards, so that cargo builds the project's own crates anew.
    // The tag comes last: without it, half a folder is swept away.
    sync::remove(top)?;
    let target = top.join("target");
    let seeded = Root::open(built, blueprint.from.state().into()).and_then(|built| {
        copy(&built, Path::new("debug"), &target, stop)?;
        copy_file(&built, Path::new(TAG), &target)
    });
    if let Err(error) = seeded {
        tracing::debug!(%error, "cargo will build from nothing");
    }
    Ok(())
}

fn copy(built: &Root, folder: &Path, target: &Path, stop: &CancellationToken) -> io::Result<()> {
    fs::create_dir_all(target.join(folder))?;
    for entry in fs::read_dir(built.path().join(folder))? {
        let entry = entry?;
        let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
        if stop.is_cancelled() {
            return Err(io::Error::other("stopped"));
        }
        if is_projects_own(folder, &path, kind) {
            continue;
        }
        if kind.is_dir() {
            copy(built, &path, target, stop)?;
        } else if kind.is_file() {
            copy_file(built, &path, target)?;
        }
    }
    Ok(())
}

/// Of an entry of `folder`. These are most of the bytes, and cargo builds them anew.
fn is_projects_own(folder: &Path, path: &Path, kind: fs::FileType) -> bool {
    path.ends_with("debug/incremental")
        || path.ends_with("debug/examples")
        || folder.ends_with("debug") && kind.is_file()
        || folder.ends_with("debug/deps") && path.extension().is_none()
}

/// The work can write the build folder, so a link in it may lead to what only we can read.
fn copy_file(built: &Root, path: &Path, target: &Path) -> io::Result<()> {
    let Entry::File(mut source, _) = built.open_unlinked(path)? else {
        return Ok(());
    };
    let (metadata, target) = (source.metadata()?, target.join(path));
    sync::write(&mut source, metadata.mode(), &target)?;
    File::open(target)?.set_modified(metadata.modified()?)
}
