//! Git trees that no commit has: the work as it stands, and the merge of two bases.
//! They are made in a scratch repository, and those that must last move to the state folder.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    LeftOut, Repository, Scratch,
    command::Git,
    repository::SUBMODULE,
    scratch::{self, no_scratch},
};
use crate::{
    record::request::{Fault, FileState},
    system::{cache, file},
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
        // No copy has it, so it is no change even where nobody has had git ignore it.
        scratch.add_line("info/exclude", "__pycache__/")?;
        for folder in repository.inner_work_trees() {
            scratch.add_line("info/exclude", &format!("/{}/", escape(&folder)))?;
        }
        Ok(Self { scratch, store })
    }

    pub async fn of_commit(&self, commit: &str) -> Result<String, Fault> {
        self.id(&["rev-parse", &format!("{commit}^{{tree}}")]).await
    }

    /// Every file that git does not ignore. A fresh index trusts no size, time or flag.
    pub async fn of_work(&self, left_out: &LeftOut) -> Result<String, Fault> {
        self.id(&["read-tree", "HEAD"]).await?;
        // `add` would look inside a submodule, with that one's own config and programs.
        let submodules = self.submodules().await?;
        let outside: Vec<String> = submodules
            .iter()
            .map(|path| format!(":(exclude,literal){path}"))
            .collect();
        // What git cannot add, such as a repository with no commit, it could not commit either.
        let mut add = vec!["add", "--all", "--ignore-errors", "--", "."];
        add.extend(outside.iter().map(String::as_str));
        self.scratch
            .git()
            .config([("core.looseCompression", "1")])
            .run(&add)
            .await?;
        for path in &submodules {
            self.scratch
                .git()
                .run(&["update-index", "--remove", "--", path])
                .await?;
        }
        left_out.add_to(&self.scratch).await?;
        // A partial clone lacks the content of what it leaves out.
        self.id(&["write-tree", "--missing-ok"]).await
    }

    /// Those of the tree that was last read or written.
    pub async fn submodules(&self) -> Result<Vec<String>, Fault> {
        let listing = self
            .scratch
            .git()
            .output(&["ls-files", "-z", "--stage"])
            .await?;
        let entries = listing
            .split('\0')
            .filter(|entry| entry.starts_with(SUBMODULE));
        Ok(entries
            .filter_map(|entry| Some(entry.split_once('\t')?.1.into()))
            .collect())
    }

    /// Those of the paths that no `.gitignore` in the tree covers, sorted.
    pub async fn unignored(&self, tree: &str, paths: &[String]) -> Result<Vec<String>, Fault> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let files = self.scratch.read_tree(tree).await?;
        // A partial clone may lack the others.
        let folders = paths.iter().flat_map(|path| Path::new(path).ancestors());
        let folders: BTreeSet<&Path> = folders.collect();
        let rules = files.iter().map(String::as_str).filter(|path| {
            let path = Path::new(path);
            path.ends_with(".gitignore") && path.parent().is_some_and(|up| folders.contains(up))
        });
        let (git_dir, folder) = (
            scratch::init(&self.scratch.work_tree, tree, None)?,
            cache::scratch(&self.scratch.work_tree).map_err(no_scratch)?,
        );
        self.scratch
            .check_out(&rules.collect::<Vec<_>>(), folder.path())
            .await?;
        let names: String = paths.iter().map(|path| format!("./{path}\0")).collect();
        let git = Git::new(git_dir.path(), folder.path())
            .env("GIT_WORK_TREE", folder.path())
            .config([("core.excludesFile", "/dev/null")]);
        let covered = git
            .input(&names)?
            .run(&["check-ignore", "--no-index", "--stdin", "-z"])
            .await?
            .stdout;
        let mut unignored = BTreeSet::from_iter(paths.iter().map(String::as_str));
        for path in covered
            .split('\0')
            .filter_map(|name| name.strip_prefix("./"))
        {
            unignored.remove(path);
        }
        Ok(unignored.into_iter().map(Into::into).collect())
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

    /// A submodule at another commit is one change.
    pub async fn changes(&self, from: &str, to: &str) -> Result<Vec<(String, FileState)>, Fault> {
        let flags = [
            "-r",
            "-z",
            "--name-status",
            "--no-renames",
            "--ignore-submodules=none",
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
