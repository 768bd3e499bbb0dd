//! A probe's notes from earlier ticks. They are a cache, so failing to keep one is no error.

use std::{fs, path::PathBuf, time::Duration};

use crate::{
    capability::{World, git::Repository},
    record::Digest,
    system::{WorkTree, file},
};

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

pub(super) fn find(world: &World, repository: &Repository, key: &str) -> Option<String> {
    fs::read_to_string(path(world, repository, key)).ok()
}

pub(super) fn keep(world: &World, repository: &Repository, key: &str, note: &[u8]) {
    file::remove_older(&world.access.state.notes(), KEPT_FOR);
    let kept = file::create_once(&path(world, repository, key), |draft| {
        fs::write(draft, note)
    });
    if let Err(error) = kept {
        tracing::debug!(%error, "a note was not kept");
    }
}

/// Any probe that has the grant could write these files by a command, so they share the notes.
fn path(world: &World, repository: &Repository, key: &str) -> PathBuf {
    let shared = WorkTree::at(&repository.top).map(|tree| tree.repository);
    let name = Digest::of(format!("{:?}", (shared, world.history.approval, key)));
    world.access.state.notes().join(name.to_string())
}
