//! Listing the files that match a glob.

use std::{
    io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::{
    DirEntry, WalkBuilder,
    gitignore::{Gitignore, GitignoreBuilder},
};
use tokio_util::sync::CancellationToken;

use super::Root;
use crate::{
    record::request::{Fault, Filter},
    text::pattern::{Pattern, normalise},
};

/// A listing is never cut short: past this it is an error.
const MAX_FILES: usize = 1_000_000;

pub(crate) struct Walk<'a> {
    pub filter: &'a Filter,
    /// Heed `.gitignore` even outside a repository, and no `.ignore`.
    pub git_only: bool,
    /// Enter every linked folder, wherever it leads.
    pub through_links: bool,
    pub stop: &'a CancellationToken,
}

/// Where a walk starts, and what it does not enter.
struct Scope {
    /// The real path of the pattern's base.
    base: PathBuf,
    /// The base, as the pattern spells it.
    prefix: String,
    state: PathBuf,
    excluded: Gitignore,
    skip_hidden: bool,
}

impl<'a> Walk<'a> {
    pub fn new(filter: &'a Filter, stop: &'a CancellationToken) -> Self {
        Self {
            filter,
            git_only: false,
            through_links: false,
            stop,
        }
    }

    pub fn list(&self, root: &Root, pattern: &Pattern) -> Result<Vec<String>, Fault> {
        let base = if self.through_links {
            root.resolve(&pattern.base, |_| true)
        } else {
            root.resolve_within(&pattern.base)
        };
        let base = match base {
            Ok(base) if base.is_dir() => base,
            Ok(_) | Err(Fault::NotFound(_)) => return Ok(Vec::new()),
            Err(fault) => return Err(fault),
        };
        let scope = Arc::new(Scope {
            base,
            prefix: pattern.base.clone(),
            state: root.state().into(),
            excluded: excluder(&self.filter.exclude)?,
            skip_hidden: self.filter.skip_hidden && !pattern.spells_dot(),
        });

        let mut paths = Vec::new();
        for entry in self.entries(scope.clone(), pattern) {
            let entry = match entry {
                Ok(_) if self.stop.is_cancelled() => {
                    return Err(Fault::Unavailable("stopped".into()));
                }
                Ok(entry) => entry,
                // Gone since it was listed, or a link to nothing.
                Err(error)
                    if error.io_error().map(io::Error::kind) == Some(io::ErrorKind::NotFound) =>
                {
                    continue;
                }
                // What a loop leads to has been listed.
                Err(error) if self.through_links && error.io_error().is_none() => continue,
                Err(error) => {
                    return Err(Fault::Unavailable(format!(
                        "cannot list {}: {error}",
                        pattern.literal
                    )));
                }
            };
            let name = scope.name_of(entry.path());
            if !self.lists(&entry) || !pattern.matches(&name) {
                continue;
            }
            if entry.path().to_str().is_none() {
                return Err(Fault::Unavailable(format!(
                    "the name of {name} is not UTF-8; rename or exclude it"
                )));
            }
            paths.push(name);
            if paths.len() > MAX_FILES {
                return Err(Fault::TooLarge(format!(
                    "{} matches over {MAX_FILES} files; narrow it",
                    pattern.literal
                )));
            }
        }
        paths.sort_unstable();
        Ok(paths)
    }

    fn entries(&self, scope: Arc<Scope>, pattern: &Pattern) -> ignore::Walk {
        let ignoring = self.filter.skip_ignored;
        WalkBuilder::new(&scope.base)
            .standard_filters(ignoring)
            .hidden(false)
            .ignore(ignoring && !self.git_only)
            .require_git(!self.git_only)
            .max_depth(pattern.depth())
            // As in a shell, `*` goes through a linked folder and `**` does not.
            .follow_links(self.through_links || !ignoring && pattern.depth() > Some(1))
            .filter_entry(move |entry| scope.admits(entry))
            .build()
    }

    /// A broken link is listed, so that reading it fails. Ripgrep's walk has no links at all.
    fn lists(&self, entry: &DirEntry) -> bool {
        let lists_links = !self.filter.skip_ignored || self.git_only;
        let is_file = entry.file_type().is_some_and(|kind| {
            kind.is_file() || kind.is_symlink() && lists_links && !entry.path().is_dir()
        });
        is_file || self.filter.everything && entry.depth() > 0
    }
}

impl Scope {
    fn name_of(&self, path: &Path) -> String {
        let below = path.strip_prefix(&self.base).unwrap_or(path);
        normalise(&format!("{}/{}", self.prefix, below.to_string_lossy()))
    }

    fn admits(&self, entry: &DirEntry) -> bool {
        let name = entry.file_name();
        if name == ".git"
            || self.skip_hidden && name.as_bytes().starts_with(b".")
            || entry.path() == self.state
        {
            return false;
        }
        let is_dir = entry.file_type().is_some_and(|kind| kind.is_dir());
        self.excluded.is_empty()
            || !self
                .excluded
                .matched(self.name_of(entry.path()), is_dir)
                .is_ignore()
    }
}

/// Matches paths against patterns in the syntax of `.gitignore`.
pub(crate) fn excluder(patterns: &[String]) -> Result<Gitignore, Fault> {
    let mut builder = GitignoreBuilder::new(".");
    for pattern in patterns {
        // `./a` means what `/a` does there.
        let line = if pattern.starts_with("./") {
            &pattern[1..]
        } else {
            pattern
        };
        builder.add_line(None, line).map_err(invalid)?;
    }
    builder.build().map_err(invalid)
}

fn invalid(error: ignore::Error) -> Fault {
    Fault::Invalid(error.to_string())
}
