//! The files that a sparse checkout leaves out. That must not hide a test, so they come from
//! the index, and a copy is that of a whole checkout.

use std::{collections::BTreeSet, path::Path};

use tempfile::TempDir;

use super::unreadable;
use crate::{
    capability::git::{LeftOut, Repository},
    record::request::Fault,
    system::cache,
};

pub(super) struct Absent<'a> {
    repository: &'a Repository,
    pub all: LeftOut,
    /// Those that a partial clone lacks, and that the work can do without.
    pub omitted: BTreeSet<String>,
}

impl<'a> Absent<'a> {
    /// For work in `folder`. At the top, it needs them all.
    pub async fn list(repository: &'a Repository, folder: &str) -> Result<Self, Fault> {
        let all = repository.left_out().await?;
        let omitted = if folder == "." {
            BTreeSet::new()
        } else {
            let mut unfetched = all.unfetched(repository).await?;
            unfetched.retain(|path| !is_needed(Path::new(path), Path::new(folder)));
            unfetched
        };
        Ok(Self {
            repository,
            all,
            omitted,
        })
    }

    /// Those that come from the index.
    pub fn supplied(&self) -> Vec<String> {
        let paths = self.all.files().filter(|path| self.is_supplied(path));
        paths.map(Into::into).collect()
    }

    pub fn is_supplied(&self, path: &str) -> bool {
        self.all.contains(path) && !self.omitted.contains(path)
    }

    /// A folder with those of the paths that come from the index.
    pub async fn check_out(&self, paths: &[String]) -> Result<TempDir, Fault> {
        let paths = paths.iter().map(String::as_str);
        let paths: Vec<&str> = paths.filter(|path| self.is_supplied(path)).collect();
        let folder = cache::scratch(&self.repository.top).map_err(unreadable)?;
        self.all
            .check_out(self.repository, &paths, folder.path())
            .await?;
        Ok(folder)
    }
}

/// Whether it is under the folder, or right in a folder above it.
fn is_needed(file: &Path, folder: &Path) -> bool {
    file.starts_with(folder) || file.parent().is_some_and(|above| folder.starts_with(above))
}
