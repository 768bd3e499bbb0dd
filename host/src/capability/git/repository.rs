//! A repository: its commits, its config and its files.

use std::path::{Path, PathBuf};

use super::{command::Git, complaint};
use crate::{
    capability::{Root, launch::search_path},
    record::request::{Fault, Revision},
    system::WorkTree,
    text::pattern::{escape, is_outside, normalise},
};

/// How an entry of the index starts, if it is one.
pub(super) const SUBMODULE: &str = "160000 ";

pub(crate) struct Repository {
    /// The top of the work tree. It is found here, since config could move git's own idea of it.
    pub top: PathBuf,
    /// The folder that the check named.
    named: PathBuf,
    pub(super) git_dir: PathBuf,
}

#[derive(Clone)]
pub(in crate::capability) struct Setting {
    /// From the repository's own config, and not the user's or the system's.
    pub local: bool,
    pub key: String,
    pub value: String,
}

impl Setting {
    /// A key with no value is true.
    pub fn parse(scope: &str, entry: &str) -> Self {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        Self {
            local: matches!(scope, "local" | "worktree"),
            key: key.into(),
            value: value.into(),
        }
    }
}

impl Repository {
    pub fn find(folder: &Path) -> Option<Self> {
        let is_bare = !has_dot_git(folder) && is_git_dir(folder);
        let top = if is_bare {
            folder
        } else {
            folder.ancestors().find(|top| has_dot_git(top))?
        };
        search_path::distrust(top);
        Some(Self {
            top: top.into(),
            named: folder.into(),
            git_dir: if is_bare {
                top.into()
            } else {
                top.join(".git")
            },
        })
    }

    /// Only for plumbing that neither reads the work tree's content nor talks to a remote.
    pub(super) fn git(&self) -> Git {
        Git::new(&self.git_dir, &self.top).env("GIT_WORK_TREE", &self.top)
    }

    pub async fn resolve(&self, revision: &str) -> Result<Revision, Fault> {
        match revision {
            "HEAD" => self.head().await,
            _ => self.rev_parse(revision).await,
        }
    }

    pub(super) async fn rev_parse(&self, revision: &str) -> Result<Revision, Fault> {
        if revision.starts_with(['-', '^']) || revision.contains("..") {
            return Err(no_such_commit(revision));
        }
        // With `--revs-only`, git leaves out a name that is no commit, and fails only
        // if it cannot look.
        let commit = format!("{revision}^{{commit}}");
        let found = self
            .git()
            .run(&[
                "rev-parse",
                "--revs-only",
                &commit,
                "--symbolic-full-name",
                "HEAD",
            ])
            .await?;
        if found.code != Some(0) {
            let why = complaint::explain(&found.stderr);
            return Err(Fault::Unavailable(format!(
                "git cannot read the repository: {why}"
            )));
        }
        let [commit, head] = found.stdout.lines().collect::<Vec<_>>()[..] else {
            return Err(no_such_commit(revision));
        };
        Ok(Revision {
            commit: super::object_id(commit)?.into(),
            current_branch: head.strip_prefix("refs/heads/").map(Into::into),
        })
    }

    /// Of several tags at a commit, the highest version. `v2.0` is above `v2.0-rc1`, and that
    /// above `latest`.
    pub async fn tag_at(&self, commit: &str) -> Result<Option<String>, Fault> {
        let at = format!("--points-at={commit}");
        let listing = [
            "for-each-ref",
            "--sort=-version:refname",
            "--format=%(refname:strip=2)",
            &at,
            "refs/tags",
        ];
        let tags = self
            .git()
            .config([("versionsort.suffix", "-")])
            .output(&listing)
            .await?;
        let is_version = |tag: &&str| tag.contains(|c: char| c.is_ascii_digit());
        let highest = tags.lines().find(is_version).or(tags.lines().next());
        Ok(highest.map(Into::into))
    }

    pub(in crate::capability) async fn settings(&self) -> Result<Vec<Setting>, Fault> {
        self.git().settings().await
    }

    pub async fn tracked(&self) -> Result<Vec<String>, Fault> {
        self.list(&["--cached"]).await
    }

    pub async fn tracked_and_ignored(&self) -> Result<Vec<String>, Fault> {
        self.list(&["--cached", "--ignored", "--exclude-standard"])
            .await
    }

    async fn list(&self, flags: &[&str]) -> Result<Vec<String>, Fault> {
        let listing = self
            .git()
            .output(&[&["ls-files", "-z"], flags].concat())
            .await?;
        let paths = listing.split_terminator('\0').map(normalise);
        Ok(paths.filter(|path| !is_outside(path)).collect())
    }

    /// Paths from the top of the work tree, as they are from a folder in it.
    pub fn paths_from<'a>(
        &self,
        folder: &Path,
        paths: impl IntoIterator<Item = &'a String>,
    ) -> impl Iterator<Item = String> {
        let below = folder.strip_prefix(&self.top).unwrap_or(folder);
        let up = "../".repeat(below.components().count());
        paths.into_iter().map(move |path| {
            if up.is_empty() {
                return path.clone();
            }
            match Path::new(path).strip_prefix(below) {
                Ok(inside) => inside.to_string_lossy().into(),
                Err(_) => format!("{up}{path}"),
            }
        })
    }

    /// The files and whole folders that git ignores.
    pub async fn ignored(&self) -> Result<Vec<String>, Fault> {
        let flags = ["--others", "--ignored", "--exclude-standard", "--directory"];
        let mut paths: Vec<String> = Vec::new();
        // A folder that ignores all of its own files is listed, and then so are they.
        for path in self.list(&flags).await? {
            if !paths
                .last()
                .is_some_and(|last| Path::new(&path).starts_with(last))
            {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    /// The repository's other work trees that lie inside this one. They are no part of its work.
    pub(super) fn inner_work_trees(&self) -> Vec<String> {
        let others = WorkTree::at(&self.top)
            .map(|tree| tree.others())
            .unwrap_or_default();
        let inner = others
            .iter()
            .filter_map(|other| other.top.strip_prefix(&self.top).ok());
        inner.map(|path| path.to_string_lossy().into()).collect()
    }

    /// The contract's folder, from the top of the work tree.
    pub fn folder_of(&self, root: &Root) -> String {
        let below = root.path().strip_prefix(&self.top).unwrap_or(Path::new(""));
        normalise(&below.to_string_lossy())
    }

    /// A submodule, or another repository inside this one.
    pub(super) fn nested(&self, path: &str) -> Option<Self> {
        let folder = self.top.join(path);
        if !folder.join(".git").exists() || folder.canonicalize().ok()? != folder {
            return None;
        }
        Self::find(&folder).filter(|nested| nested.top == folder)
    }

    /// From a glob in the contract to one from the top of the work tree. Where
    /// the contract's folder is no way into the repository, it starts at `repo`.
    pub fn pattern(&self, root: &Root, glob: &str) -> String {
        [root.path(), &self.named]
            .into_iter()
            .find_map(|folder| self.rebase(folder, glob))
            .unwrap_or_else(|| glob.into())
    }

    /// `None` if the glob, starting from `folder`, lies outside the work tree.
    fn rebase(&self, folder: &Path, glob: &str) -> Option<String> {
        let whole = if glob.starts_with('/') {
            normalise(glob)
        } else {
            normalise(&format!("{}/{glob}", escape(&folder.to_string_lossy())))
        };
        let inside = Path::new(&whole)
            .strip_prefix(escape(&self.top.to_string_lossy()))
            .ok()?;
        Some(normalise(&inside.to_string_lossy()))
    }
}

impl Git {
    pub(super) async fn settings(self) -> Result<Vec<Setting>, Fault> {
        let listing = self
            .output(&["config", "--list", "--show-scope", "-z"])
            .await?;
        let fields: Vec<&str> = listing.split('\0').collect();
        let pairs = fields.as_chunks().0.iter();
        Ok(pairs
            .map(|[scope, entry]| Setting::parse(scope, entry))
            .collect())
    }
}

fn no_such_commit(revision: &str) -> Fault {
    Fault::NotFound(match revision {
        "HEAD" => "the repository has no commit yet".into(),
        _ => format!("the repository has no commit {revision:?}"),
    })
}

fn is_git_dir(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

/// In a linked work tree or a submodule, `.git` is a file.
fn has_dot_git(folder: &Path) -> bool {
    let dot_git = folder.join(".git");
    dot_git.is_file() || is_git_dir(&dot_git)
}
