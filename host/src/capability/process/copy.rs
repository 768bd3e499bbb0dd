//! A throwaway copy of the work tree, with some files taken back to a revision.

use std::{
    fs, io,
    os::unix::fs::{MetadataExt, OpenOptionsExt, lchown, symlink},
    path::{Path, PathBuf},
};

use tokio_util::sync::CancellationToken;

use super::User;
use crate::{
    capability::{
        Root, World,
        files::Entry,
        git::{Repository, Scratch},
    },
    record::request::{Checkout, Fault},
    text::pattern::{Pattern, is_outside},
};

/// Fills `scratch`, and gives the place of the contract's folder in it.
pub(super) async fn make(
    world: &World,
    checkout: &Checkout,
    scratch: &Path,
    stop: &CancellationToken,
) -> Result<PathBuf, Fault> {
    let repository = Repository::find(world.root.path())
        .ok_or_else(|| Fault::NotFound("the contract is not in a git repository".into()))?;
    let top = Root::open(&repository.top, world.root.state().into()).map_err(failed)?;
    let patterns = |globs: &[String]| {
        globs
            .iter()
            .map(|glob| Pattern::new(&repository.pattern(&world.root, glob)))
            .collect::<Vec<_>>()
    };
    let (revert, link) = (patterns(&checkout.revert), patterns(&checkout.link));
    let covered =
        |patterns: &[Pattern], path: &str| patterns.iter().any(|pattern| pattern.covers(path));
    let copy = scratch.join(repository.top.file_name().unwrap_or("tree".as_ref()));
    let folder = copy.join(
        world
            .root
            .path()
            .strip_prefix(&repository.top)
            .unwrap_or(Path::new("")),
    );
    fs::create_dir_all(&folder).map_err(failed)?;

    let mut files = repository.files().await?;
    files.retain(|path| !covered(&link, path) && !top.path().join(path).starts_with(top.state()));
    if !revert.is_empty() {
        let base = repository.resolve(&checkout.base).await?.commit;
        let git = Scratch::over(&repository, &base).await?;
        let old_files = git.read_tree(&base).await?;
        if let Some(index) = revert.iter().position(|pattern| {
            !files
                .iter()
                .chain(&old_files)
                .any(|path| pattern.covers(path))
        }) {
            return Err(Fault::NotFound(format!(
                "`revert` names {}, which is neither in the work tree nor at {}",
                checkout.revert[index], checkout.base
            )));
        }
        let reverted: Vec<&str> = old_files
            .iter()
            .map(String::as_str)
            .filter(|path| covered(&revert, path))
            .collect();
        git.check_out(&reverted, &copy).await?;
        let same = |path: &str| fs::read(copy.join(path)).ok() == read(&top, path);
        if files
            .iter()
            .map(String::as_str)
            .filter(|path| covered(&revert, path))
            .chain(reverted)
            .all(same)
        {
            return Err(Fault::Invalid(format!(
                "the files in `revert` are the same at {}; set `base` to a revision from before the fix",
                checkout.base
            )));
        }
    }
    for path in files.iter().filter(|path| !covered(&revert, path)) {
        if stop.is_cancelled() {
            return Err(Fault::Unavailable("stopped".into()));
        }
        copy_file(&top, path, &copy, world.access.run_as.is_some()).map_err(failed)?;
    }
    for (Pattern { literal: path, .. }, name) in link.iter().zip(&checkout.link) {
        if is_outside(path) || !top.path().join(path).exists() {
            return Err(Fault::NotFound(format!(
                "`link` names {name}, which is not in the work tree"
            )));
        }
        symlink(top.path().join(path), place(&copy, path).map_err(failed)?).map_err(failed)?;
    }
    if let Some(user) = &world.access.run_as {
        hand_over(scratch, user).map_err(failed)?;
    }
    Ok(folder)
}

fn failed(error: io::Error) -> Fault {
    Fault::Unavailable(format!(
        "cannot copy the work tree to {}: {error}",
        std::env::temp_dir().display()
    ))
}

fn read(top: &Root, path: &str) -> Option<Vec<u8>> {
    let Ok(Entry::File(mut file, _)) = top.open_unlinked(Path::new(path)) else {
        return None;
    };
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut file, &mut bytes)
        .ok()
        .map(|_| bytes)
}

/// Makes the folders for a path in the copy. A link among them would lead a write out of it.
fn place(copy: &Path, path: &str) -> io::Result<PathBuf> {
    let target = copy.join(path);
    let parent = target.parent().unwrap_or(copy);
    if parent
        .ancestors()
        .take_while(|folder| *folder != copy)
        .any(Path::is_symlink)
    {
        return Err(io::Error::other(format!("{path} lies under a link")));
    }
    fs::create_dir_all(parent)?;
    Ok(target)
}

/// `for_another` leaves out what the tree's owner could not have read.
fn copy_file(top: &Root, path: &str, copy: &Path, for_another: bool) -> io::Result<()> {
    if let Ok(target) = top.path().join(path).read_link() {
        // An absolute link into the tree would lead a test back to the user's files.
        let target = target
            .strip_prefix(top.path())
            .map_or_else(|_| target.clone(), |inside| copy.join(inside));
        return symlink(target, place(copy, path)?);
    }
    let mut file = match top.open_unlinked(Path::new(path)) {
        Ok(Entry::File(file, _)) => file,
        Err(error)
            if !matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            return Err(error);
        }
        _ => return Ok(()),
    };
    let metadata = file.metadata()?;
    if for_another && metadata.mode() & 0o004 == 0 && metadata.uid() != top.path().metadata()?.uid()
    {
        return Ok(());
    }
    let mut options = fs::OpenOptions::new();
    io::copy(
        &mut file,
        &mut options
            .write(true)
            .create_new(true)
            .mode(metadata.mode() & 0o777)
            .open(place(copy, path)?)?,
    )
    .map(drop)
}

/// From the bottom up: the user can reach nothing until the top is theirs.
fn hand_over(path: &Path, user: &User) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| hand_over(&entry?.path(), user))?;
    }
    lchown(path, Some(user.uid), Some(user.gid))
}
