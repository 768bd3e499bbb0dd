//! Looking at a project that has no contract yet.

use std::{
    env,
    path::Path,
    process::{Command, Stdio},
};

use ignore::WalkBuilder;

use crate::system::{WorkTree, file};

/// Deep enough for a package in a workspace, and for its tests.
const DEPTH: usize = 5;

pub(super) struct Project<'a> {
    folder: &'a Path,
}

impl<'a> Project<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder }
    }

    pub fn has(&self, path: &str) -> bool {
        self.folder.join(path).exists()
    }

    /// Empty for a file that is not there.
    pub fn read(&self, path: &str) -> String {
        file::read_text(&self.folder.join(path)).unwrap_or_default()
    }

    /// How far below the top of a git work tree it lies.
    pub fn depth_in_git(&self) -> Option<usize> {
        let folder = self
            .folder
            .canonicalize()
            .or_else(|_| std::path::absolute(self.folder))
            .ok()?;
        let below = folder.strip_prefix(WorkTree::find(&folder)?.top).ok()?;
        Some(below.components().count())
    }

    /// In order, less what is hidden, ignored or installed.
    pub fn files(&self) -> Vec<String> {
        let walk = WalkBuilder::new(self.folder)
            .max_depth(Some(DEPTH))
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| {
                entry.file_name() != "node_modules" && !entry.path().join("pyvenv.cfg").exists()
            })
            .build();
        let paths = walk.flatten().filter_map(|entry| {
            Some(
                entry
                    .path()
                    .strip_prefix(self.folder)
                    .ok()?
                    .to_str()?
                    .into(),
            )
        });
        paths.collect()
    }

    /// Of a command that succeeds.
    pub fn output(&self, argv: &[&str]) -> Option<String> {
        let output = Command::new(argv[0])
            .args(&argv[1..])
            .current_dir(self.folder)
            .env_remove("GIT_DIR")
            .stdin(Stdio::null())
            .output()
            .ok()?;
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).into())
    }
}

pub(super) fn is_on_path(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(program).is_file())
}
