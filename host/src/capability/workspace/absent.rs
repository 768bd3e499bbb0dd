//! The files that a sparse checkout leaves out. That must not hide a test, so they come from
//! the index, and a copy is that of a whole checkout.

use std::{collections::BTreeSet, path::Path};

use tempfile::TempDir;

use super::unreadable;
use crate::{
    capability::git::{LeftOut, Repository},
    record::request::Fault,
};

pub(super) struct Absent<'a> {
    repository: &'a Repository,
    pub all: LeftOut,
    /// Those that a partial clone lacks, and that the work can do without.
    pub omitted: BTreeSet<String>,
}

impl<'a> Absent<'a> {
    /// The work needs what is under `folder`, or right in a folder above it.
    pub async fn list(repository: &'a Repository, folder: &str) -> Result<Self, Fault> {
        let all = repository.left_out().await?;
        let mut omitted = all.unfetched(repository).await?;
        let folder = Path::new(folder);
        omitted.retain(|path| {
            let file = Path::new(path);
            let is_above = file.parent().is_some_and(|above| folder.starts_with(above));
            !(folder == Path::new(".") || file.starts_with(folder) || is_above)
        });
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
        let folder = tempfile::tempdir().map_err(unreadable)?;
        self.all
            .check_out(self.repository, &paths, folder.path())
            .await?;
        Ok(folder)
    }
}
