//! Listing the files that match a glob.

use std::{os::unix::ffi::OsStrExt, path::Path};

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
    pub stop: &'a CancellationToken,
}

impl Walk<'_> {
    pub fn list(&self, root: &Root, pattern: &Pattern) -> Result<Vec<String>, Fault> {
        let base = match root.resolve_within(&pattern.base) {
            Ok(base) if base.is_dir() => base,
            Ok(_) | Err(Fault::NotFound(_)) => return Ok(Vec::new()),
            Err(fault) => return Err(fault),
        };
        let name_of = {
            let (base, prefix) = (base.clone(), pattern.base.clone());
            move |path: &Path| {
                normalise(&format!(
                    "{prefix}/{}",
                    path.strip_prefix(&base).unwrap_or(path).to_string_lossy()
                ))
            }
        };
        let keep = {
            let (name_of, state) = (name_of.clone(), root.state().to_owned());
            let excluded = excluder(&self.filter.exclude)?;
            let skip_hidden = self.filter.skip_hidden && !pattern.spells_dot();
            move |entry: &DirEntry| {
                let is_dir = entry.file_type().is_some_and(|kind| kind.is_dir());
                let is_hidden = entry.file_name() == ".git"
                    || skip_hidden && entry.file_name().as_bytes().starts_with(b".");
                !is_hidden
                    && entry.path() != state
                    && (excluded.is_empty()
                        || !excluded.matched(name_of(entry.path()), is_dir).is_ignore())
            }
        };
        let ignoring = self.filter.skip_ignored;
        let mut walk = WalkBuilder::new(&base);
        walk.standard_filters(ignoring)
            .hidden(false)
            .ignore(ignoring && !self.git_only)
            .require_git(!self.git_only);
        // As in a shell, `*` goes through a linked folder and `**` does not.
        walk.max_depth(pattern.depth())
            .follow_links(!ignoring && pattern.depth() > Some(1))
            .filter_entry(keep);

        let mut paths = Vec::new();
        for entry in walk.build() {
            let entry = match entry {
                Ok(_) if self.stop.is_cancelled() => {
                    return Err(Fault::Unavailable("stopped".into()));
                }
                Ok(entry) => entry,
                // Gone since it was listed, or a link to nothing.
                Err(error)
                    if error
                        .io_error()
                        .is_some_and(|error| error.kind() == std::io::ErrorKind::NotFound) =>
                {
                    continue;
                }
                Err(error) => {
                    return Err(Fault::Unavailable(format!(
                        "cannot list {}: {error}",
                        pattern.literal
                    )));
                }
            };
            // A broken link is listed, so that reading it fails. Ripgrep's walk has no links at all.
            let is_file = |kind: std::fs::FileType| {
                kind.is_file()
                    || kind.is_symlink() && (!ignoring || self.git_only) && !entry.path().is_dir()
            };
            let name = name_of(entry.path());
            if !(entry.file_type().is_some_and(is_file)
                || self.filter.everything && entry.depth() > 0)
                || !pattern.matches(&name)
            {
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
}

/// Matches paths against patterns in the syntax of `.gitignore`.
pub(crate) fn excluder(patterns: &[String]) -> Result<Gitignore, Fault> {
    let mut builder = GitignoreBuilder::new(".");
    let invalid = |error: ignore::Error| Fault::Invalid(error.to_string());
    for pattern in patterns {
        builder
            .add_line(
                None,
                pattern
                    .strip_prefix('.')
                    .filter(|rest| rest.starts_with('/'))
                    .unwrap_or(pattern),
            )
            .map_err(invalid)?;
    }
    builder.build().map_err(invalid)
}
