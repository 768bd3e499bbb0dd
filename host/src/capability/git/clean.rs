//! Whether the work is just as a commit has it.
//!
//! Whoever edits a file can have git's index say that it is unchanged, so the answer takes a read
//! of every file. A note then keeps the stamps that they had, which stand for that read until one changes.

use std::{fs, path::PathBuf, sync::Arc};

use rustix::fs::CWD;

use super::{Listing, Repository, Scratch};
use crate::{
    capability::World,
    record::{Digest, request::Fault},
    system::{Stamp, WorkTree, file},
    text,
};

impl World {
    /// Whether no file differs from this commit, which is checked out.
    pub async fn is_clean_at(&self, commit: &str) -> bool {
        let Some(tree) = Tree::of(self, commit) else {
            return false;
        };
        tree.is_clean().await.unwrap_or_default()
    }

    /// For work that was clean a moment ago: whether the commit is still checked out, and git
    /// knows of no file that differs from it.
    pub async fn is_still_clean_at(&self, commit: &str) -> bool {
        let Some(tree) = Tree::of(self, commit) else {
            return false;
        };
        let asked = tokio::try_join!(tree.repository.resolve("HEAD"), tree.looks_clean());
        asked.is_ok_and(|(head, looks_clean)| head.commit == commit && looks_clean)
    }
}

/// A work tree beside a commit.
struct Tree<'a> {
    world: &'a World,
    repository: Repository,
    commit: &'a str,
}

/// What the stamps say, before git is asked.
enum Glance {
    Knows {
        is_clean: bool,
    },
    /// With the note for the tree as it stands, if stamps can speak for all its files.
    Unsure(Arc<Listing>, Option<Digest>),
}

impl<'a> Tree<'a> {
    fn of(world: &'a World, commit: &'a str) -> Option<Self> {
        Some(Self {
            repository: Repository::find(world.root.path())?,
            world,
            commit,
        })
    }

    async fn is_clean(&self) -> Result<bool, Fault> {
        let (listing, note) = match self.glance().await? {
            Glance::Knows { is_clean } => return Ok(is_clean),
            Glance::Unsure(listing, note) => (listing, note),
        };
        if !self.index_agrees().await? {
            return Ok(false);
        }
        let Some(committed) = self.repository.files_as_in(self.commit).await? else {
            return Ok(false);
        };
        // The index says what is scanned, and can leave a file out. And one may have changed
        // while git read it.
        if let Some(note) = note
            && listing.has_all(&committed)
            && self.repository.listing().await?.scan.files == listing.scan.files
            && let Err(error) = file::overwrite_private(&self.note_path(), &note.bytes())
        {
            tracing::debug!(%error, "the clean tree was not noted");
        }
        Ok(true)
    }

    async fn looks_clean(&self) -> Result<bool, Fault> {
        match self.glance().await? {
            Glance::Knows { is_clean } => Ok(is_clean),
            Glance::Unsure(..) => self.index_agrees().await,
        }
    }

    async fn glance(&self) -> Result<Glance, Fault> {
        let listing = self.world.moment().listing(&self.repository).await?;
        let (top, state) = (&self.repository.top, self.world.root.state());
        let is_work = |path: &String| !top.join(path).starts_with(state);
        if listing.untracked.iter().any(is_work) {
            return Ok(Glance::Knows { is_clean: false });
        }
        let note = self.note(&listing).await?;
        let is_kept =
            |note: Digest| fs::read(self.note_path()).is_ok_and(|kept| kept == note.bytes());
        if note.is_some_and(is_kept) {
            return Ok(Glance::Knows { is_clean: true });
        }
        Ok(Glance::Unsure(listing, note))
    }

    async fn note(&self, listing: &Listing) -> Result<Option<Digest>, Fault> {
        let Some(files) = listing.scan.fingerprint() else {
            return Ok(None);
        };
        // These decide which differences count, such as a mode or a line's end.
        let settings = self.world.moment().settings(&self.repository).await?;
        let settings = Vec::from_iter(settings.iter().map(|one| (&one.key, &one.value)));
        let attributes = WorkTree::at(&self.repository.top)
            .and_then(|tree| Stamp::at(CWD, &tree.repository.join("info/attributes")).ok())
            .map(|stamp| hex::encode(stamp.bytes()));
        let note = text::json(&(self.commit, files.as_bytes(), settings, attributes));
        Ok(Some(Digest::of(note)))
    }

    async fn index_agrees(&self) -> Result<bool, Fault> {
        let changes = self
            .repository
            .changes_from(self.commit, &self.world.root, &[]);
        Ok(changes.await?.is_empty())
    }

    fn note_path(&self) -> PathBuf {
        let name = Digest::of(self.repository.top.as_os_str().as_encoded_bytes());
        self.world.state().notes().join(format!("clean-{name}"))
    }
}

impl Repository {
    /// The files of a commit and its submodules, if each is here as it has it. A fresh index makes
    /// git read them all.
    async fn files_as_in(&self, commit: &str) -> Result<Option<Vec<String>>, Fault> {
        let scratch = Scratch::over(self, commit).await?;
        let mut files = Vec::new();
        for path in scratch.read_tree(commit).await? {
            let Some(nested) = self.nested(&path) else {
                files.push(path);
                continue;
            };
            let head = nested.resolve("HEAD").await?;
            let Some(inner) = Box::pin(nested.files_as_in(&head.commit)).await? else {
                return Ok(None);
            };
            files.extend(inner.iter().map(|inner| format!("{path}/{inner}")));
        }
        let changes = scratch.status(&["--untracked-files=no"]).await?;
        Ok(changes.is_empty().then_some(files))
    }
}
