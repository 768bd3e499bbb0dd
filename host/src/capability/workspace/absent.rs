//! What becomes of the files that a sparse checkout leaves out.
//!
//! Leaving a file out must not hide a test, so those under the contract's folder, or right in a
//! folder above it, come from the index. The rest may be most of a large repository. They count as
//! removed, so that a probe can restore the tests among them, if the clone has their content.

use std::{collections::BTreeSet, path::Path};

use tempfile::TempDir;

use super::unreadable;
use crate::{
    capability::{
        World,
        git::{LeftOut, Repository, Scratch},
    },
    record::request::{Fault, FileState},
};

pub(super) struct Absent<'a> {
    repository: &'a Repository,
    pub all: LeftOut,
    /// The contract's.
    folder: String,
}

impl<'a> Absent<'a> {
    pub async fn list(world: &World, repository: &'a Repository) -> Result<Self, Fault> {
        Ok(Self {
            repository,
            all: repository.left_out().await?,
            folder: repository.folder_of(&world.root),
        })
    }

    /// Those that come from the index.
    pub fn supplied(&self) -> Vec<String> {
        let paths = self.all.files().filter(|path| self.is_supplied(path));
        paths.map(Into::into).collect()
    }

    /// Corrects the changes from the base to the work, which has all of these files.
    pub async fn amend(
        &self,
        changes: &mut Vec<(String, FileState)>,
        scratch: &Scratch,
    ) -> Result<(), Fault> {
        let others = self.all.files().filter(|path| !self.is_supplied(path));
        let others: BTreeSet<&str> = others.collect();
        let mut removed = &others - &self.all.unfetched(scratch).await?;
        changes.retain(|(path, state)| {
            // The base lacks it too.
            if *state == FileState::Untracked {
                removed.remove(path.as_str());
            }
            !others.contains(path.as_str())
        });
        changes.extend(
            removed
                .iter()
                .map(|&path| (path.into(), FileState::Missing)),
        );
        Ok(())
    }

    pub fn is_supplied(&self, path: &str) -> bool {
        let (file, folder) = (Path::new(path), Path::new(&self.folder));
        let is_above = file.parent().is_some_and(|above| folder.starts_with(above));
        self.all.contains(path) && (self.folder == "." || file.starts_with(folder) || is_above)
    }

    /// A folder with those of the paths that come from the index.
    pub async fn check_out(&self, paths: &[String]) -> Result<TempDir, Fault> {
        let paths = paths.iter().map(String::as_str);
        let paths: Vec<&str> = paths.filter(|path| self.is_supplied(path)).collect();
        let folder = tempfile::tempdir().map_err(unreadable)?;
        self.all
            .check_out(self.repository, &paths, folder.path())
            .await?;
        Ok(folder)
    }
}
