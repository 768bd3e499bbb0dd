//! Whether the work is just as a commit has it.
//!
//! Whoever edits a file can have git's index say that it is unchanged, so the answer takes a read
//! of every file. A note then keeps the stamps that they had, which stand for that read until one changes.

use std::{fs, path::PathBuf};

use super::{Listing, Repository, Scratch};
use crate::{
    capability::World,
    record::{Digest, request::Fault},
    system::file,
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
        let listing = self.world.moment().listing(&self.repository).await?;
        if let Some(answer) = self.at_a_glance(&listing) {
            return Ok(answer);
        }
        if !self.index_agrees().await? || !self.repository.has_files_of(self.commit).await? {
            return Ok(false);
        }
        // Git may have read other files than were scanned.
        if let Some(note) = self.note(&listing)
            && self.repository.listing().await?.scan.files == listing.scan.files
            && let Err(error) = file::overwrite_private(&self.note_path(), note.as_bytes())
        {
            tracing::debug!(%error, "the clean tree was not noted");
        }
        Ok(true)
    }

    async fn looks_clean(&self) -> Result<bool, Fault> {
        let listing = self.world.moment().listing(&self.repository).await?;
        match self.at_a_glance(&listing) {
            Some(answer) => Ok(answer),
            None => self.index_agrees().await,
        }
    }

    /// `None` if only git can tell.
    fn at_a_glance(&self, listing: &Listing) -> Option<bool> {
        let (top, state) = (&self.repository.top, self.world.root.state());
        let is_work = |path: &String| !top.join(path).starts_with(state);
        if listing.untracked.iter().any(is_work) {
            return Some(false);
        }
        let kept = fs::read_to_string(self.note_path()).ok()?;
        (self.note(listing)? == kept).then_some(true)
    }

    async fn index_agrees(&self) -> Result<bool, Fault> {
        let changes = self
            .repository
            .changes_from(self.commit, &self.world.root, &[]);
        Ok(changes.await?.is_empty())
    }

    fn note(&self, listing: &Listing) -> Option<String> {
        Some(format!("{} {}", self.commit, listing.scan.fingerprint()?))
    }

    fn note_path(&self) -> PathBuf {
        let name = Digest::of(self.repository.top.as_os_str().as_encoded_bytes());
        self.world.state().notes().join(format!("clean-{name}"))
    }
}

impl Repository {
    /// Whether each file of a commit is here, as it has it. A fresh index makes git read them all.
    async fn has_files_of(&self, commit: &str) -> Result<bool, Fault> {
        let scratch = Scratch::over(self, commit).await?;
        let paths = scratch.read_tree(commit).await?;
        for nested in paths.iter().filter_map(|path| self.nested(path)) {
            let head = nested.resolve("HEAD").await?;
            if !Box::pin(nested.has_files_of(&head.commit)).await? {
                return Ok(false);
            }
        }
        Ok(scratch.status(&["--untracked-files=no"]).await?.is_empty())
    }
}
