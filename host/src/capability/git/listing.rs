//! The files of a work tree: git says which they are, and a scan how each stands.

use std::collections::HashSet;

use super::Repository;
use crate::{
    capability::files::Scan,
    record::request::Fault,
    system::task::blocking,
    text::pattern::{is_outside, normalise},
};

pub(crate) struct Listing {
    /// Every path that is tracked, or untracked and not ignored, with those of submodules.
    pub scan: Scan,
    /// Those of them that the repository's own index lacks.
    pub untracked: Vec<String>,
}

impl Listing {
    pub(super) fn has_all(&self, paths: &[String]) -> bool {
        let listed: HashSet<&String> = self.scan.files.iter().map(|seen| &seen.path).collect();
        paths.iter().all(|path| listed.contains(path))
    }
}

impl Repository {
    pub(in crate::capability) async fn listing(&self) -> Result<Listing, Fault> {
        let flags = [
            "ls-files",
            "-z",
            "-t",
            "--cached",
            "--others",
            "--exclude-standard",
        ];
        let listed = self.git().output(&flags).await?;
        let (top, others) = (self.top.clone(), self.inner_work_trees());
        let mut listing = blocking(move || {
            let (paths, untracked) = parse(&listed, &others);
            Scan::of(&top, paths).map(|scan| Listing { scan, untracked })
        })
        .await?;
        self.enter_nested(&mut listing.scan).await?;
        Ok(listing)
    }

    /// Every path that is tracked, or untracked and not ignored.
    pub async fn files(&self) -> Result<Vec<String>, Fault> {
        let files = self.listing().await?.scan.files;
        Ok(files.into_iter().map(|seen| seen.path).collect())
    }

    /// Puts the files of each repository inside this one in the place of its folder.
    async fn enter_nested(&self, scan: &mut Scan) -> Result<(), Fault> {
        for index in (0..scan.files.len()).rev() {
            let seen = &scan.files[index];
            if seen.stamp.is_some_and(|stamp| stamp.is_folder())
                && let Some(nested) = self.nested(&seen.path)
            {
                let mut inner = Box::pin(nested.listing()).await?.scan.files;
                for file in &mut inner {
                    file.path = format!("{}/{}", seen.path, file.path);
                }
                scan.files.splice(index..=index, inner);
            }
        }
        Ok(())
    }
}

/// All the paths, and the untracked ones. A file in conflict is listed once for each side.
fn parse(listed: &str, left_out: &[String]) -> (Vec<String>, Vec<String>) {
    let (mut paths, mut untracked) = (Vec::new(), Vec::new());
    let entries = listed.split_terminator('\0');
    for (tag, path) in entries.filter_map(|entry| entry.split_at_checked(2)) {
        let path = normalise(path);
        if path == "."
            || is_outside(&path)
            || left_out.contains(&path)
            || paths.last() == Some(&path)
        {
            continue;
        }
        if tag == "? " {
            untracked.push(path.clone());
        }
        paths.push(path);
    }
    (paths, untracked)
}
