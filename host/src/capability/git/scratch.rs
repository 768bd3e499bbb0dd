//! A throwaway git folder with a config of our own, which borrows a repository's
//! objects and looks at its work tree.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use rustix::fs::{Mode, OFlags};
use tempfile::TempDir;

use super::{
    command::Git,
    destination::values,
    repository::{Repository, SUBMODULE, Setting},
};
use crate::{
    record::request::{Fault, FileState},
    system::cache,
    text::pattern::{is_outside, normalise},
};

/// The settings that say how files on disk relate to committed ones, and name no program.
const WORK_TREE_SETTINGS: [&str; 9] = [
    "core.autocrlf",
    "core.eol",
    "core.filemode",
    "core.ignorecase",
    "core.symlinks",
    "core.precomposeunicode",
    "core.excludesfile",
    "core.attributesfile",
    "core.checkroundtripencoding",
];

/// What `git lfs install --local` writes. The program is the user's own.
const LFS_FILTERS: [&str; 4] = [
    "git-lfs clean -- %f",
    "git-lfs smudge -- %f",
    "git-lfs filter-process",
    "true",
];

pub(crate) struct Scratch {
    /// The filters that only the repository's own config defines.
    pub(super) unrun_filters: Vec<String>,
    pub(super) is_sparse: bool,
    folder: TempDir,
    pub(super) work_tree: PathBuf,
    settings: Vec<Setting>,
    index: PathBuf,
}

/// Where a repository keeps its parts.
pub(super) struct Layout {
    pub objects: PathBuf,
    pub is_shallow: bool,
    common: PathBuf,
    index: PathBuf,
}

impl Repository {
    pub(super) async fn layout(&self) -> Result<Layout, Fault> {
        let listing = self
            .git()
            .output(&[
                "rev-parse",
                "--git-common-dir",
                "--git-path",
                "index",
                "--is-shallow-repository",
            ])
            .await?;
        let [common, index, shallow] = listing.lines().collect::<Vec<_>>()[..] else {
            return Err(Fault::Unavailable(
                "git cannot read a repository whose path has a line break".into(),
            ));
        };
        let common = self.top.join(common);
        Ok(Layout {
            objects: common.join("objects"),
            is_shallow: shallow == "true",
            index: self.top.join(index),
            common,
        })
    }

    /// Makes a git folder for a copy, with our commits, refs and index, and none of our config.
    /// Builds ask git for a version, and tests for the top of the tree.
    pub async fn lend(&self, git_dir: &Path) -> Result<(), Fault> {
        let Ok(head) = self.resolve("HEAD").await else {
            return Ok(());
        };
        let refs = self
            .git()
            .output(&["for-each-ref", "--format=%(objectname) %(refname)"]);
        let (layout, refs) = tokio::try_join!(self.layout(), refs)?;
        let lent = || {
            fill(git_dir, &head.commit, Some(&layout.objects))?;
            fs::write(git_dir.join("packed-refs"), refs)?;
            if let Some(branch) = &head.current_branch {
                fs::write(git_dir.join("HEAD"), format!("ref: refs/heads/{branch}\n"))?;
            }
            copy(&layout.common.join("shallow"), &git_dir.join("shallow"))?;
            copy(&layout.index, &git_dir.join("index"))
        };
        lent().map_err(no_scratch)
    }
}

/// An empty repository for ids like `commit`, which can read the objects in `borrowed`.
pub(super) fn init(
    work_tree: &Path,
    commit: &str,
    borrowed: Option<&Path>,
) -> Result<TempDir, Fault> {
    let folder = cache::scratch(work_tree).map_err(no_scratch)?;
    fill(folder.path(), commit, borrowed).map_err(no_scratch)?;
    Ok(folder)
}

fn fill(git_dir: &Path, commit: &str, borrowed: Option<&Path>) -> std::io::Result<()> {
    for part in ["refs", "info", "objects/info"] {
        fs::create_dir_all(git_dir.join(part))?;
    }
    let format = if commit.len() == 64 { "sha256" } else { "sha1" };
    fs::write(
        git_dir.join("config"),
        format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {format}\n"),
    )?;
    fs::write(
        git_dir.join("HEAD"),
        borrowed.map_or("ref: refs/heads/none", |_| commit),
    )?;
    if let Some(objects) = borrowed {
        fs::write(
            git_dir.join("objects/info/alternates"),
            objects.as_os_str().as_encoded_bytes(),
        )?;
    }
    Ok(())
}

pub(super) fn no_scratch(error: std::io::Error) -> Fault {
    Fault::Unavailable(format!("cannot make a scratch repository: {error}"))
}

impl Scratch {
    /// With HEAD at `commit`, and no index yet.
    pub async fn over(repository: &Repository, commit: &str) -> Result<Self, Fault> {
        let (layout, mut settings) = tokio::try_join!(repository.layout(), repository.settings())?;
        let is_sparse = values(&settings, "core.sparsecheckout").last() == Some("true");
        let unrun = settings.iter().filter(|setting| !carries_over(setting));
        let mut unrun_filters: Vec<String> =
            unrun.filter_map(cleaning_filter).map(Into::into).collect();
        settings.retain(carries_over);
        unrun_filters.retain(|name| {
            !settings
                .iter()
                .any(|setting| cleaning_filter(setting) == Some(name))
        });
        let folder = init(&repository.top, commit, Some(&layout.objects))?;
        // People do link their lists. Where a link leads may be a secret, so that stays out of sight.
        let may_follow = cache::holds(folder.path());
        for name in ["info/exclude", "info/attributes", "shallow"] {
            let list = layout.common.join(name);
            let followed = list.canonicalize().ok().filter(|_| may_follow);
            copy(&followed.unwrap_or(list), &folder.path().join(name)).map_err(no_scratch)?;
        }
        Ok(Self {
            unrun_filters,
            is_sparse,
            folder,
            work_tree: repository.top.clone(),
            settings,
            index: layout.index,
        })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// To one of git's own lists.
    pub(super) fn add_line(&self, file: &str, line: &str) -> Result<(), Fault> {
        let file = fs::File::options()
            .create(true)
            .append(true)
            .open(self.path().join(file));
        file.and_then(|mut file| write!(file, "\n{line}\n"))
            .map_err(no_scratch)
    }

    pub(super) fn git(&self) -> Git {
        let settings = self
            .settings
            .iter()
            .map(|setting| (setting.key.as_str(), setting.value.as_str()));
        Git::new(self.folder.path(), &self.work_tree)
            .env("GIT_WORK_TREE", &self.work_tree)
            .config(settings)
    }

    /// Takes the repository's index, less the flags that tell git to overlook a
    /// file, and lists the submodules in it.
    pub(super) async fn copy_index(&self) -> Result<Vec<String>, Fault> {
        copy(&self.index, &self.folder.path().join("index")).map_err(no_scratch)?;
        let beside = self
            .index
            .parent()
            .and_then(|folder| fs::read_dir(folder).ok())
            .into_iter()
            .flatten()
            .flatten();
        for shared in beside.filter(|entry| {
            entry
                .file_name()
                .to_string_lossy()
                .starts_with("sharedindex.")
        }) {
            copy(&shared.path(), &self.folder.path().join(shared.file_name()))
                .map_err(no_scratch)?;
        }
        let listing = self
            .git()
            .output(&["ls-files", "-z", "-v", "--stage"])
            .await?;
        let (mut overlooked, mut submodules) = (Vec::new(), Vec::new());
        let entries = listing.split_terminator('\0');
        for (about, path) in entries.filter_map(|entry| entry.split_once('\t')) {
            let (tag, entry) = about.split_once(' ').unwrap_or_default();
            if self.is_overlooked(tag, path) {
                overlooked.push(path);
            }
            if entry.starts_with(SUBMODULE) {
                submodules.push(path.into());
            }
        }
        for paths in overlooked.chunks(500) {
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                self.git()
                    .output(&[&["update-index", flag, "--"], paths].concat())
                    .await?;
            }
        }
        Ok(submodules)
    }

    /// `tag` is from `ls-files -v`. A sparse checkout marks the files that it leaves out,
    /// and those are not changes.
    fn is_overlooked(&self, tag: &str, path: &str) -> bool {
        tag == "h" || matches!(tag, "S" | "s") && self.work_tree.join(path).exists()
    }

    pub(super) async fn status(&self, more: &[&str]) -> Result<Vec<(String, FileState)>, Fault> {
        // Looking inside a submodule would run git with the submodule's own config.
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=all",
            "--no-renames",
            "--ignore-submodules=dirty",
        ];
        let listing = self.git().output(&[&status, more].concat()).await?;
        Ok(listing
            .split_terminator('\0')
            .filter_map(status_entry)
            .filter(|(path, _)| !is_outside(path))
            .collect())
    }

    /// The paths in a commit.
    pub async fn read_tree(&self, commit: &str) -> Result<Vec<String>, Fault> {
        self.git().output(&["read-tree", commit]).await?;
        Ok(self
            .git()
            .output(&["ls-files", "-z"])
            .await?
            .split_terminator('\0')
            .map(Into::into)
            .collect())
    }

    /// Writes files of the tree that was read into another folder.
    pub async fn check_out(&self, paths: &[&str], into: &Path) -> Result<(), Fault> {
        let prefix = format!("--prefix={}/", into.display());
        for paths in paths.chunks(500) {
            self.git()
                .output(&[&["checkout-index", "--force", &prefix, "--"], paths].concat())
                .await?;
        }
        Ok(())
    }
}

/// Git would miss the user's filters that are included for this repository alone.
fn carries_over(Setting { local, key, value }: &Setting) -> bool {
    WORK_TREE_SETTINGS.contains(&key.as_str())
        || key.starts_with("filter.") && !local
        || key.starts_with("filter.lfs.") && LFS_FILTERS.contains(&value.as_str())
}

fn cleaning_filter(setting: &Setting) -> Option<&str> {
    let (name, role) = setting.key.strip_prefix("filter.")?.rsplit_once('.')?;
    matches!(role, "clean" | "process").then_some(name)
}

/// A line of `status --porcelain`.
fn status_entry(line: &str) -> Option<(String, FileState)> {
    let state = match line.get(..2)? {
        "??" | "A " | "AM" | " A" => FileState::Untracked,
        "!!" => FileState::Ignored,
        code if code.contains('D') => FileState::Missing,
        _ => FileState::Modified,
    };
    Some((normalise(line.get(3..)?), state))
}

/// Copies a regular file, if it is there and is no link, with its time: git compares an index's
/// time with its entries' to know which of them it can trust.
fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    if !from.symlink_metadata().is_ok_and(|entry| entry.is_file()) {
        return Ok(());
    }
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut source = fs::File::from(rustix::fs::open(from, flags, Mode::empty())?);
    let mut file = fs::File::create(to)?;
    std::io::copy(&mut source, &mut file)?;
    file.set_modified(source.metadata()?.modified()?)
}
