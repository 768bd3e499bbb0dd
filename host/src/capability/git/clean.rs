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

impl<'a> Tree<'a> {
    fn of(world: &'a World, commit: &'a str) -> Option<Self> {
        Some(Self {
            repository: Repository::find(world.root.path())?,
            world,
            commit,
        })
    }

    async fn is_clean(&self) -> Result<bool, Fault> {
        let (listing, note) = self.look().await?;
        if let Some(answer) = self.at_a_glance(&listing, note) {
            return Ok(answer);
        }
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
        let (listing, note) = self.look().await?;
        match self.at_a_glance(&listing, note) {
            Some(answer) => Ok(answer),
            None => self.index_agrees().await,
        }
    }

    /// With the note for the tree as it stands, if stamps can speak for all its files.
    async fn look(&self) -> Result<(Arc<Listing>, Option<Digest>), Fault> {
        let (repository, moment) = (&self.repository, self.world.moment());
        let listing = moment.listing(repository).await?;
        let files = listing.scan.fingerprint();
        let Some(files) = files.filter(|_| !self.has_new_files(&listing)) else {
            return Ok((listing, None));
        };
        // These decide which differences count, such as a mode or a line's end.
        let settings = moment.settings(repository).await?;
        let settings = Vec::from_iter(settings.iter().map(|one| (&one.key, &one.value)));
        let attributes = WorkTree::at(&repository.top)
            .and_then(|tree| Stamp::at(CWD, &tree.repository.join("info/attributes")))
            .map(|stamp| hex::encode(stamp.bytes()));
        let note = text::json(&(self.commit, files.as_bytes(), settings, attributes));
        Ok((listing, Some(Digest::of(note))))
    }

    /// `None` if only git can tell.
    fn at_a_glance(&self, listing: &Listing, note: Option<Digest>) -> Option<bool> {
        if self.has_new_files(listing) {
            return Some(false);
        }
        (fs::read(self.note_path()).ok()? == note?.bytes()).then_some(true)
    }

    fn has_new_files(&self, listing: &Listing) -> bool {
        let (top, state) = (&self.repository.top, self.world.root.state());
        let is_work = |path: &String| !top.join(path).starts_with(state);
        listing.untracked.iter().any(is_work)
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
