//! A repository's work trees, as the files in `.git` link them. This starts no git.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WorkTree {
    pub top: PathBuf,
    /// The git folder that all the work trees of one repository share.
    pub repository: PathBuf,
    /// The git folder of this work tree alone.
    own: PathBuf,
    is_linked: bool,
}

impl WorkTree {
    /// The one that holds this path, which need not exist.
    pub fn find(path: &Path) -> Option<Self> {
        path.ancestors().find_map(Self::at)
    }

    /// The top of the one that holds this folder, or else the folder. A repository around the home
    /// folder does not count.
    pub fn project_of(folder: &Path) -> PathBuf {
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        let top = Self::find(folder).map(|tree| tree.top);
        top.filter(|top| home.is_none_or(|home| !home.starts_with(top)))
            .unwrap_or_else(|| folder.into())
    }

    pub fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git").canonicalize().ok()?;
        let top = top.canonicalize().ok()?;
        let own = follow(&dot_git, "gitdir:").unwrap_or(dot_git.clone());
        // Any folder can claim to be a work tree. Only the repository's word for it counts.
        let common = follow(&own.join("commondir"), "").filter(|_| {
            follow(&own.join("gitdir"), "").is_some_and(|back| back == top.join(".git"))
        });
        own.join("HEAD").is_file().then(|| Self {
            top,
            is_linked: common.is_some(),
            repository: common.unwrap_or(own.clone()),
            own,
        })
    }

    /// The branch that is checked out. A repository with a reftable keeps that elsewhere.
    pub fn branch(&self) -> Option<String> {
        let head = pointer(&self.own.join("HEAD"), "ref: refs/heads/")?;
        (head != ".invalid").then_some(head)
    }

    /// What HEAD's file or its branch's has for a commit, unchecked. A packed branch has no file.
    pub fn loose_head(&self) -> Option<String> {
        let file = match self.branch() {
            Some(branch) => self.repository.join("refs/heads").join(branch),
            None => self.own.join("HEAD"),
        };
        pointer(&file, "")
    }

    /// The checkout that a linked work tree was made from, unless the repository is bare.
    pub fn main(&self) -> Option<Self> {
        let main = Self::at(self.repository.parent()?)?;
        (self.is_linked && self.is_beside(&main)).then_some(main)
    }

    /// The repository's other work trees, the main one first.
    pub fn others(&self) -> Vec<Self> {
        let linked = fs::read_dir(self.repository.join("worktrees"))
            .into_iter()
            .flatten();
        let linked = linked.filter_map(|entry| {
            Self::at(follow(&entry.ok()?.path().join("gitdir"), "")?.parent()?)
        });
        let all = self.main().into_iter().chain(linked);
        all.filter(|other| self.is_beside(other)).collect()
    }

    /// Those whose approvals hold here too: the main one, or in a bare repository any.
    pub fn lenders(&self) -> Vec<Self> {
        match self.main() {
            Some(main) => vec![main],
            None if self.is_linked => self.others(),
            None => Vec::new(),
        }
    }

    /// Whether it is another work tree of the same repository.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.repository == other.repository && self.top != other.top
    }

    /// A path of this work tree, from its top.
    pub fn inside(&self, path: &Path) -> Option<String> {
        Some(path.strip_prefix(&self.top).ok()?.to_str()?.into())
    }

    /// Where a path of this work tree is in another.
    pub fn counterpart(&self, path: &Path, other: &Self) -> Option<PathBuf> {
        let inside = path.strip_prefix(&self.top).ok()?;
        Some(other.top.components().chain(inside.components()).collect())
    }
}

/// The real path that one of git's pointer files names.
fn follow(file: &Path, label: &str) -> Option<PathBuf> {
    file.parent()?
        .join(pointer(file, label)?)
        .canonicalize()
        .ok()
}

fn pointer(file: &Path, label: &str) -> Option<String> {
    let is_small = file
        .metadata()
        .is_ok_and(|file| file.is_file() && file.len() < 8192);
    let text = is_small.then(|| fs::read_to_string(file))?.ok()?;
    Some(text.strip_prefix(label)?.trim().into())
}
