//! The files that a sparse checkout keeps off the disk. A commit would still have them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use super::{Repository, Scratch, repository::SUBMODULE};
use crate::{record::request::Fault, text::pattern::is_outside};

/// Each one's mode, id and stage in the index.
pub(crate) struct LeftOut(BTreeMap<String, String>);

impl Repository {
    pub async fn left_out(&self) -> Result<LeftOut, Fault> {
        let listing = self
            .git()
            .output(&["ls-files", "-z", "-t", "--stage"])
            .await?;
        let skipped = listing
            .split('\0')
            .filter_map(|entry| entry.strip_prefix("S ")?.split_once('\t'));
        let absent = skipped.filter(|(_, path)| {
            !is_outside(path) && self.top.join(path).symlink_metadata().is_err()
        });
        let entries = absent.map(|(entry, path)| (path.into(), entry.into()));
        Ok(LeftOut(entries.collect()))
    }
}

impl LeftOut {
    pub fn contains(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// Without submodules, which are not checked out.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(|(_, entry)| !entry.starts_with(SUBMODULE))
            .map(|(path, _)| path.as_str())
    }

    /// Each one's path, and what stands for its mode and content.
    pub fn entries(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    /// Puts them in a scratch repository's index.
    pub(super) async fn add_to(&self, scratch: &Scratch) -> Result<(), Fault> {
        if self.0.is_empty() {
            return Ok(());
        }
        let entries = self.0.iter();
        let entries: String = entries
            .flat_map(|(path, entry)| [entry, "\t", path, "\0"])
            .collect();
        let git = scratch.git().input(&entries)?;
        git.output(&["update-index", "-z", "--index-info"]).await?;
        Ok(())
    }

    /// Those whose content a partial clone has never fetched.
    pub async fn unfetched(&self, repository: &Repository) -> Result<BTreeSet<String>, Fault> {
        if self.0.is_empty() {
            return Ok(BTreeSet::new());
        }
        let scratch = scratch(repository).await?;
        let ids = self.0.values().filter_map(|entry| entry.split(' ').nth(1));
        let ids: String = ids.flat_map(|id| [id, "\n"]).collect();
        let git = scratch.git().input(&ids)?;
        let answers = git.output(&["cat-file", "--batch-check"]).await?;
        let missing = self.0.keys().zip(answers.lines());
        let missing = missing.filter(|(_, answer)| answer.ends_with(" missing"));
        Ok(missing.map(|(path, _)| path.clone()).collect())
    }

    /// Writes some of them into a folder.
    pub async fn check_out(
        &self,
        repository: &Repository,
        paths: &[&str],
        into: &Path,
    ) -> Result<(), Fault> {
        if paths.is_empty() {
            return Ok(());
        }
        let scratch = scratch(repository).await?;
        // A large file that was never fetched stays a pointer.
        scratch.add_line("config", "[lfs]\nskipDownloadErrors = true")?;
        self.add_to(&scratch).await?;
        scratch.check_out(paths, into).await.map_err(|fault| {
            Fault::Unavailable(format!(
                "the tests may need files that the sparse checkout leaves out, and this clone \
                 lacks them; run `git sparse-checkout disable`, or keep the contract in a folder \
                 that is checked out whole: {fault}"
            ))
        })
    }
}

async fn scratch(repository: &Repository) -> Result<Scratch, Fault> {
    Scratch::over(repository, &repository.resolve("HEAD").await?.commit).await
}
