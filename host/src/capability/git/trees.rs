//! Git trees that no commit has: the work as it stands, and the merge of two bases.
//! They are made in a scratch repository, and those that must last move to the state folder.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{Repository, Scratch, scratch::no_scratch};
use crate::{
    record::request::{Fault, FileState},
    system::file,
    text::pattern::escape,
};

pub(crate) struct Trees {
    pub scratch: Scratch,
    /// A folder of git objects.
    store: PathBuf,
}

impl Trees {
    pub async fn open(repository: &Repository, head: &str, store: PathBuf) -> Result<Self, Fault> {
        let scratch = Scratch::over(repository, head).await?;
        file::create_private(&store).map_err(no_scratch)?;
        scratch.add_line("objects/info/alternates", &store.to_string_lossy())?;
        for folder in repository.inner_work_trees() {
            scratch.add_line("info/exclude", &format!("/{}/", escape(&folder)))?;
        }
        Ok(Self { scratch, store })
    }

    pub async fn of_commit(&self, commit: &str) -> Result<String, Fault> {
        self.id(&["rev-parse", &format!("{commit}^{{tree}}")]).await
    }

    /// Every file that git does not ignore. A fresh index trusts no size, time or flag.
    pub async fn of_work(&self) -> Result<String, Fault> {
        self.id(&["read-tree", "HEAD"]).await?;
        // What git cannot add, such as a repository with no commit, it could not commit either.
        let git = self.scratch.git().config([("core.looseCompression", "1")]);
        git.run(&["add", "--all", "--ignore-errors"]).await?;
        self.id(&["write-tree"]).await
    }

    /// A commit of `tree` on top of `parents`, which is the same one each time.
    pub async fn commit(&self, tree: &str, parents: &[&str]) -> Result<String, Fault> {
        let mut git = self.scratch.git();
        for role in ["AUTHOR", "COMMITTER"] {
            for (part, value) in [("NAME", "donegate"), ("EMAIL", ""), ("DATE", "@0 +0000")] {
                git = git.env(format!("GIT_{role}_{part}"), value);
            }
        }
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", "-m", "base", tree];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        Ok(git.output(&arguments).await?.trim().into())
    }

    /// `None` if they conflict, or git is older than 2.38.
    pub async fn merge(&self, one: &str, other: &str) -> Result<Option<String>, Fault> {
        let merged = self
            .scratch
            .git()
            .run(&["merge-tree", "--write-tree", one, other])
            .await?;
        if merged.code != Some(0) {
            return Ok(None);
        }
        self.commit(merged.stdout.trim(), &[one, other])
            .await
            .map(Some)
    }

    /// Files only: a submodule is no change here.
    pub async fn changes(&self, from: &str, to: &str) -> Result<Vec<(String, FileState)>, Fault> {
        let flags = [
            "-r",
            "-z",
            "--name-status",
            "--no-renames",
            "--ignore-submodules",
        ];
        let arguments = [&["diff-tree"], &flags[..], &[from, to]].concat();
        let listing = self.scratch.git().output(&arguments).await?;
        let fields: Vec<&str> = listing.split('\0').collect();
        let changes = fields
            .as_chunks()
            .0
            .iter()
            .map(|&[status, path]| match status {
                "A" => (path.into(), FileState::Untracked),
                "D" => (path.into(), FileState::Missing),
                _ => (path.into(), FileState::Modified),
            });
        Ok(changes.collect())
    }

    /// Keeps all that has been made so far.
    pub fn keep(&self) -> Result<(), Fault> {
        copy_objects(&self.scratch.path().join("objects"), &self.store).map_err(no_scratch)
    }

    async fn id(&self, arguments: &[&str]) -> Result<String, Fault> {
        Ok(self.scratch.git().output(arguments).await?.trim().into())
    }
}

fn copy_objects(from: &Path, to: &Path) -> io::Result<()> {
    for folder in fs::read_dir(from)? {
        let name = folder?.file_name();
        if name == "info" {
            continue;
        }
        for object in fs::read_dir(from.join(&name))? {
            let object = object?;
            let target = to.join(&name).join(object.file_name());
            file::create_once(&target, |draft| fs::write(draft, fs::read(object.path())?))?;
        }
    }
    Ok(())
}
