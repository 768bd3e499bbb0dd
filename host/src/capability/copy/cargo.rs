//! Giving a new copy the dependencies that cargo has already built.
//!
//! The user's own `target` cannot be shared: cargo would take what it builds from the
//! copy's code for a fresh build of theirs.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use tokio_util::sync::CancellationToken;

use super::sync;

const TAG: &str = "CACHEDIR.TAG";

pub(super) fn seed(targets: &[PathBuf], top: &Path, stop: &CancellationToken) -> io::Result<()> {
    let built = targets
        .iter()
        .find(|target| target.join("debug").is_dir() && target.join(TAG).exists());
    let Some(built) = built.filter(|_| !top.join("target").exists()) else {
        return Ok(());
    };
    // All sources are written afterwards, so that cargo builds the project's own crates anew.
    // The tag comes last: without it, half a folder is swept away.
    sync::remove(top)?;
    let target = top.join("target");
    let seeded = copy(&built.join("debug"), &target.join("debug"), stop)
        .and_then(|()| fs::copy(built.join(TAG), target.join(TAG)));
    if let Err(error) = seeded {
        tracing::debug!(%error, "cargo will build from nothing");
    }
    Ok(())
}

fn copy(from: &Path, to: &Path, stop: &CancellationToken) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, target, metadata) =
            (entry.path(), to.join(entry.file_name()), entry.metadata()?);
        // These are the project's own, and most of the bytes.
        let is_own = ["debug/incremental", "debug/examples"]
            .iter()
            .any(|own| source.ends_with(own))
            || from.ends_with("debug") && metadata.is_file()
            || from.ends_with("debug/deps") && source.extension().is_none();
        if stop.is_cancelled() {
            return Err(io::Error::other("stopped"));
        } else if metadata.is_dir() && !is_own {
            copy(&source, &target, stop)?;
        } else if metadata.is_file() && !is_own {
            fs::copy(&source, &target)?;
            File::open(&target)?.set_modified(metadata.modified()?)?;
        }
    }
    Ok(())
}
