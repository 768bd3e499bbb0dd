//! Listing the files that match a glob.

use std::{
    collections::{BTreeSet, HashSet},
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
    capability::git::Repository,
    record::request::{Fault, Filter},
    text::{
        name,
        pattern::{Pattern, normalise},
    },
};

/// A listing is never cut short: past this it is an error.
pub(super) const MAX_FILES: usize = 1_000_000;

pub(crate) struct Walk<'a> {
    pub filter: &'a Filter,
    /// Heed `.gitignore` even outside a repository and no `.ignore`, and take a link as a file.
    pub git_only: bool,
    /// List a file under every name that links give it, wherever they lead.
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

/// What a walk has come across so far.
#[derive(Default)]
struct Found {
    paths: Vec<String>,
    /// Those of the paths that are a link, or lie behind one.
    linked: Vec<String>,
    /// Linked folders that are still to be entered.
    folders: BTreeSet<PathBuf>,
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
        let Some(scope) = self.scope(root, pattern)? else {
            return Ok(Vec::new());
        };
        let mut found = Found::default();
        self.walk(&scope, &scope.base, pattern, &mut found)?;
        // Each is entered once, so that neither a loop nor a web of links multiplies the walk.
        let mut entered = HashSet::new();
        while let Some(folder) = found.folders.pop_first() {
            let real = folder.canonicalize().ok();
            let is_elsewhere =
                |real: &PathBuf| !scope.base.starts_with(real) && !real.starts_with(&scope.state);
            if real
                .filter(is_elsewhere)
                .is_some_and(|real| entered.insert(real))
            {
                self.walk(&scope, &folder, pattern, &mut found)?;
            }
        }
        Ok(found.each_once(root))
    }

    /// The files that [`list`](Self::list) left out as ignored, although git tracks them.
    pub async fn tracked(&self, root: &Root, pattern: &Pattern) -> Result<Vec<String>, Fault> {
        let Some(scope) = self.scope(root, pattern)? else {
            return Ok(Vec::new());
        };
        let Some(repository) = Repository::find(&scope.base) else {
            return Ok(Vec::new());
        };
        let tracked = repository.tracked_and_ignored().await?;
        let paths = tracked
            .iter()
            .map(|path| repository.top.join(name::to_path(path)));
        let admitted = paths.filter(|path| {
            let mut steps = path.ancestors().take_while(|step| *step != scope.base);
            path.starts_with(&scope.base)
                && path.is_file()
                && steps.all(|step| scope.admits(step, step != path))
        });
        let names = admitted.map(|path| scope.name_of(&path));
        Ok(names.filter(|name| pattern.matches(name)).collect())
    }

    /// `None` if the pattern's base is no folder.
    fn scope(&self, root: &Root, pattern: &Pattern) -> Result<Option<Arc<Scope>>, Fault> {
        let base = if self.through_links {
            root.resolve(&pattern.base, |_| true)
        } else {
            root.resolve_within(&pattern.base)
        };
        match base {
            Ok(base) if base.is_dir() => Ok(Some(Arc::new(Scope {
                base,
                prefix: pattern.base.clone(),
                state: root.state().into(),
                excluded: excluder(&self.filter.exclude)?,
                skip_hidden: self.filter.skip_hidden && !pattern.spells_dot(),
            }))),
            Ok(_) | Err(Fault::NotFound(_)) => Ok(None),
            Err(fault) => Err(fault),
        }
    }

    fn walk(
        &self,
        scope: &Arc<Scope>,
        from: &Path,
        pattern: &Pattern,
        found: &mut Found,
    ) -> Result<(), Fault> {
        for entry in self.entries(scope.clone(), from, pattern) {
            let entry = match entry {
                Ok(_) if self.stop.is_cancelled() => {
                    return Err(Fault::Unavailable("stopped".into()));
                }
                Ok(entry) if entry.depth() == 0 => continue,
                Ok(entry) => entry,
                // Gone since it was listed, or a link to nothing.
                Err(error)
                    if error.io_error().map(io::Error::kind) == Some(io::ErrorKind::NotFound) =>
                {
                    continue;
                }
                // What a loop leads to has been listed.
                Err(error) if self.follows_links(pattern) && error.io_error().is_none() => continue,
                Err(error) => {
                    return Err(Fault::Unavailable(format!(
                        "cannot list {}: {error}",
                        pattern.literal
                    )));
                }
            };
            let is_link = entry.file_type().is_some_and(|kind| kind.is_symlink());
            if is_link && pattern.depth().is_none() && !self.git_only && entry.path().is_dir() {
                found.folders.insert(entry.path().into());
            }
            let name = scope.name_of(entry.path());
            if !self.lists(&entry) || !pattern.matches(&name) {
                continue;
            }
            if from != scope.base || is_link && self.is_a_search() {
                found.linked.push(name);
            } else {
                found.paths.push(name);
            }
            if found.paths.len() + found.linked.len() > MAX_FILES {
                return Err(Fault::TooLarge(format!(
                    "{} matches over {MAX_FILES} files; narrow it",
                    pattern.literal
                )));
            }
        }
        Ok(())
    }

    fn entries(&self, scope: Arc<Scope>, from: &Path, pattern: &Pattern) -> ignore::Walk {
        let ignoring = self.filter.skip_ignored;
        WalkBuilder::new(from)
            .standard_filters(ignoring)
            .hidden(false)
            .ignore(ignoring && !self.git_only)
            .require_git(!self.git_only)
            .max_depth(pattern.depth())
            .follow_links(self.follows_links(pattern))
            .filter_entry(move |entry| {
                scope.admits(
                    entry.path(),
                    entry.file_type().is_some_and(|kind| kind.is_dir()),
                )
            })
            .build()
    }

    /// As it meets them. With no `**`, the pattern bounds the walk.
    fn follows_links(&self, pattern: &Pattern) -> bool {
        self.through_links || pattern.depth() > Some(1)
    }

    fn is_a_search(&self) -> bool {
        self.filter.skip_ignored && !self.git_only
    }

    /// A broken link is listed, so that reading it fails. It has nothing for a search to miss.
    fn lists(&self, entry: &DirEntry) -> bool {
        let is_file = entry
            .file_type()
            .is_some_and(|kind| match kind.is_symlink() {
                true if self.is_a_search() => entry.path().is_file(),
                true => !entry.path().is_dir(),
                false => kind.is_file(),
            });
        is_file || self.filter.everything
    }
}

impl Found {
    /// Sorted. A link adds no second name for a file, which would be counted twice.
    fn each_once(mut self, root: &Root) -> Vec<String> {
        if !self.linked.is_empty() {
            let real = |path: &String| root.path().join(name::to_path(path)).canonicalize().ok();
            let mut seen: HashSet<PathBuf> = self.paths.iter().filter_map(real).collect();
            self.linked.sort_unstable();
            self.linked
                .retain(|path| real(path).is_none_or(|real| seen.insert(real)));
            self.paths.append(&mut self.linked);
        }
        self.paths.sort_unstable();
        self.paths
    }
}

impl Scope {
    fn name_of(&self, path: &Path) -> String {
        let below = path.strip_prefix(&self.base).unwrap_or(path);
        let below = name::from_bytes(below.as_os_str().as_bytes());
        normalise(&format!("{}/{below}", self.prefix))
    }

    fn admits(&self, path: &Path, is_dir: bool) -> bool {
        let name = path.file_name().unwrap_or_default();
        if name == ".git"
            || self.skip_hidden && name.as_bytes().starts_with(b".")
            || path == self.state
        {
            return false;
        }
        // `build/` also excludes a link to a folder.
        self.excluded.is_empty()
            || !self
                .excluded
                .matched(self.name_of(path), is_dir || path.is_dir())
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
