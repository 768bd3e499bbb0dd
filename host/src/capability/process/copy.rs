//! A throwaway copy of the work tree, with some files taken back to a revision.

use std::{
    fs,
    io::{self, Read},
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
    let copier = Copier {
        from: Root::open(&repository.top, world.root.state().into()).map_err(failed)?,
        to: scratch.join(repository.top.file_name().unwrap_or("tree".as_ref())),
        checkout,
        revert: patterns(&repository, &world.root, &checkout.revert),
        link: patterns(&repository, &world.root, &checkout.link),
    };
    let below_top = world
        .root
        .path()
        .strip_prefix(&repository.top)
        .unwrap_or(Path::new(""));
    let folder = copier.to.join(below_top);
    fs::create_dir_all(&folder).map_err(failed)?;

    let mut files = repository.files().await?;
    files.retain(|path| {
        !covers(&copier.link, path) && !repository.top.join(path).starts_with(world.root.state())
    });
    if !copier.revert.is_empty() {
        copier.write_reverted(&repository, &files).await?;
    }
    let run_as = world.access.run_as.as_ref();
    for path in files.iter().filter(|path| !covers(&copier.revert, path)) {
        if stop.is_cancelled() {
            return Err(Fault::Unavailable("stopped".into()));
        }
        copier.copy_file(path, run_as.is_some()).map_err(failed)?;
    }
    copier.make_links()?;
    if let Some(user) = run_as {
        hand_over(scratch, user).map_err(failed)?;
    }
    Ok(folder)
}

/// Paths and patterns here start at the top of the work tree.
struct Copier<'a> {
    from: Root,
    to: PathBuf,
    checkout: &'a Checkout,
    revert: Vec<Pattern>,
    link: Vec<Pattern>,
}

impl Copier<'_> {
    /// `files` are those of the work tree.
    async fn write_reverted(&self, repository: &Repository, files: &[String]) -> Result<(), Fault> {
        let base = &self.checkout.base;
        let commit = repository.resolve(base).await?.commit;
        let git = Scratch::over(repository, &commit).await?;
        let old_files = git.read_tree(&commit).await?;
        for (pattern, name) in self.revert.iter().zip(&self.checkout.revert) {
            if !files
                .iter()
                .chain(&old_files)
                .any(|path| pattern.covers(path))
            {
                return Err(Fault::NotFound(format!(
                    "`revert` names {name}, which is neither in the work tree nor at {base}"
                )));
            }
        }
        git.check_out(&self.reverted(&old_files).collect::<Vec<_>>(), &self.to)
            .await?;
        let mut touched = self.reverted(files).chain(self.reverted(&old_files));
        if touched.all(|path| fs::read(self.to.join(path)).ok() == self.read_original(path)) {
            return Err(Fault::Invalid(format!(
                "the files in `revert` are the same at {base}; \
                 set `base` to a revision from before the fix"
            )));
        }
        Ok(())
    }

    fn reverted<'p>(&self, paths: &'p [String]) -> impl Iterator<Item = &'p str> {
        paths
            .iter()
            .map(String::as_str)
            .filter(|path| covers(&self.revert, path))
    }

    fn read_original(&self, path: &str) -> Option<Vec<u8>> {
        let Ok(Entry::File(mut file, _)) = self.from.open_unlinked(Path::new(path)) else {
            return None;
        };
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// `for_another` leaves out what the tree's owner could not have read.
    fn copy_file(&self, path: &str, for_another: bool) -> io::Result<()> {
        let top = self.from.path();
        if let Ok(target) = top.join(path).read_link() {
            // An absolute link into the tree would lead a test back to the user's files.
            let target = match target.strip_prefix(top) {
                Ok(inside) => self.to.join(inside),
                Err(_) => target,
            };
            return symlink(target, self.place(path)?);
        }
        let mut file = match self.from.open_unlinked(Path::new(path)) {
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
        if for_another && metadata.mode() & 0o004 == 0 && metadata.uid() != top.metadata()?.uid() {
            return Ok(());
        }
        let mut copy = fs::OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(metadata.mode() & 0o777)
            .open(self.place(path)?)?;
        io::copy(&mut file, &mut copy)?;
        Ok(())
    }

    fn make_links(&self) -> Result<(), Fault> {
        for (pattern, name) in self.link.iter().zip(&self.checkout.link) {
            let target = self.from.path().join(&pattern.literal);
            if is_outside(&pattern.literal) || !target.exists() {
                return Err(Fault::NotFound(format!(
                    "`link` names {name}, which is not in the work tree"
                )));
            }
            symlink(target, self.place(&pattern.literal).map_err(failed)?).map_err(failed)?;
        }
        Ok(())
    }

    /// Makes the folders for a path in the copy. A link among them would lead a write out of it.
    fn place(&self, path: &str) -> io::Result<PathBuf> {
        let target = self.to.join(path);
        let parent = target.parent().unwrap_or(&self.to);
        if parent
            .ancestors()
            .take_while(|folder| *folder != self.to)
            .any(Path::is_symlink)
        {
            return Err(io::Error::other(format!("{path} lies under a link")));
        }
        fs::create_dir_all(parent)?;
        Ok(target)
    }
}

fn patterns(repository: &Repository, root: &Root, globs: &[String]) -> Vec<Pattern> {
    globs
        .iter()
        .map(|glob| Pattern::new(&repository.pattern(root, glob)))
        .collect()
}

fn covers(patterns: &[Pattern], path: &str) -> bool {
    patterns.iter().any(|pattern| pattern.covers(path))
}

fn failed(error: io::Error) -> Fault {
    Fault::Unavailable(format!(
        "cannot copy the work tree to {}: {error}",
        std::env::temp_dir().display()
    ))
}

/// From the bottom up: the user can reach nothing until the top is theirs.
fn hand_over(path: &Path, user: &User) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        for entry in fs::read_dir(path)? {
            hand_over(&entry?.path(), user)?;
        }
    }
    lchown(path, Some(user.uid), Some(user.gid))
}
