//! The files capability: which names are granted, and reading what they lead to.

mod root;
mod walk;

use std::{
    io::{Read, Seek, SeekFrom},
    path::Path,
};

use tokio_util::sync::CancellationToken;

pub(crate) use self::root::Root;
pub(super) use self::{
    root::{Entry, fault},
    walk::{Walk, excluder},
};
use super::too_large;
use crate::{
    record::{
        Digest, Grants, Payload,
        request::{Fault, Filter, Manifest, Metadata},
    },
    text::{
        pattern::{Pattern, is_outside, normalise},
        units::show_size,
    },
};

pub(crate) struct ReadGrants {
    patterns: Vec<Pattern>,
    follow_links: bool,
}

impl ReadGrants {
    pub fn new(grants: &Grants) -> Self {
        Self {
            patterns: grants.read.iter().map(|glob| Pattern::new(glob)).collect(),
            follow_links: grants.follow_links,
        }
    }

    pub fn allow(&self, path: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(path))
    }

    /// A listing must start inside a grant. Each file in it then needs one too.
    pub fn allow_listing(&self, pattern: &str) -> bool {
        let asked = Pattern::new(pattern);
        let starts_inside =
            |granted: &Pattern| !granted.is_literal() && granted.is_above(&asked.base);
        self.allow(&asked.literal) || !asked.is_literal() && self.patterns.iter().any(starts_inside)
    }

    /// Whether a granted name may lead, through links, to this real path.
    fn allow_target(&self, root: &Root, name: &str, real: &Path) -> bool {
        self.patterns.iter().any(|pattern| {
            let base = if is_outside(&pattern.base) {
                pattern.base.as_str()
            } else {
                "."
            };
            let below = root
                .path()
                .join(base)
                .canonicalize()
                .ok()
                .and_then(|fence| Some(real.strip_prefix(fence).ok()?.to_str()?.to_owned()));
            below.is_some_and(|below| {
                self.follow_links && pattern.matches(name)
                    || pattern.matches(&normalise(&format!("{base}/{below}")))
            })
        })
    }
}

pub(crate) struct Files<'a> {
    pub root: &'a Root,
    pub grants: &'a ReadGrants,
    pub stop: &'a CancellationToken,
}

impl Files<'_> {
    fn open(&self, path: &str) -> Result<Entry, Fault> {
        let name = normalise(path);
        if !self.grants.allow(&name) {
            return Err(Fault::Denied(format!(
                "the check may not read {path}; if it should, add {path:?} to `allow.read`"
            )));
        }
        self.root.open_entry(&name, |real| {
            self.grants.allow_target(self.root, &name, real)
        })
    }

    pub fn read(
        &self,
        path: &str,
        offset: u64,
        length: u64,
        allowance: u64,
    ) -> Result<Payload, Fault> {
        let (mut file, size) = match self.open(path)? {
            Entry::File(file, size) => (file, size),
            Entry::Folder => return Err(Fault::Invalid(format!("{path} is a folder, not a file"))),
            Entry::Other => return Err(Fault::Invalid(format!("{path} is not a regular file"))),
        };
        let expected = size.saturating_sub(offset).min(length);
        let mut bytes = Vec::new();
        if expected > allowance || bytes.try_reserve_exact(expected as usize).is_err() {
            return Err(too_large(
                &format!("{path}, at {},", show_size(expected)),
                allowance,
            ));
        }
        if offset > 0 {
            file.seek(SeekFrom::Start(offset.min(size)))
                .map_err(|error| fault(path, &error))?;
        }
        // The file may be growing, so the allowance bounds the read itself.
        file.take(length.min(allowance.saturating_add(1)))
            .read_to_end(&mut bytes)
            .map_err(|error| fault(path, &error))?;
        Ok(Payload {
            summary: show_size(bytes.len() as u64),
            bytes,
        })
    }

    /// A file's digest, without holding the file.
    pub fn digest(&self, path: &str) -> Option<Digest> {
        let Ok(Entry::File(file, _)) = self.open(path) else {
            return None;
        };
        Digest::of_reader(file).ok()
    }

    pub fn stat(&self, path: &str) -> Result<Payload, Fault> {
        Ok(match self.open(path)? {
            Entry::File(_, size) => Payload::json(&Metadata::File(size), show_size(size)),
            Entry::Folder => Payload::json(&Metadata::Folder, "a folder"),
            Entry::Other => Payload::json(&Metadata::Other, "a special file"),
        })
    }

    /// A match without a grant denies the whole listing: leaving it out would
    /// let a check pass on a part of what it was asked about.
    pub fn glob(&self, pattern: &str, filter: &Filter) -> Result<Vec<String>, Fault> {
        let pattern = Pattern::new(pattern);
        if self.grants.allow(&pattern.literal) {
            match self.open(&pattern.literal) {
                Ok(Entry::File(..)) => return Ok(vec![pattern.literal]),
                Ok(_) | Err(Fault::NotFound(_))
                    if filter.everything
                        && self
                            .root
                            .path()
                            .join(&pattern.literal)
                            .symlink_metadata()
                            .is_ok() =>
                {
                    return Ok(vec![pattern.literal]);
                }
                Ok(_) | Err(Fault::NotFound(_) | Fault::Invalid(_)) => {}
                Err(fault) => return Err(fault),
            }
        }
        if pattern.is_literal() {
            return Ok(Vec::new());
        }
        let paths = Walk {
            filter,
            git_only: false,
            stop: self.stop,
        }
        .list(self.root, &pattern)?;
        // A linked folder would show the names in its target, so that needs the grant too.
        let mut linked = std::collections::HashMap::new();
        let mut is_granted = |path: &str| {
            let whole = self.root.path().join(path);
            let (Some(folder), Some(name)) = (whole.parent(), whole.file_name()) else {
                return false;
            };
            let real = linked
                .entry(folder.to_owned())
                .or_insert_with(|| folder.canonicalize().ok().filter(|real| real != folder));
            self.grants.allow(path)
                && real
                    .as_ref()
                    .is_none_or(|real| self.grants.allow_target(self.root, path, &real.join(name)))
        };
        match paths.iter().find(|path| !is_granted(path)) {
            Some(_) => Err(Fault::Denied(format!(
                "{0} matches files that the check may not read; if it should, add {0:?} to `allow.read`",
                pattern.literal
            ))),
            None => Ok(paths),
        }
    }
}

impl Root {
    /// The digest of every file that the patterns cover, less those after a `!`.
    pub fn manifest(
        &self,
        patterns: &[String],
        stop: &CancellationToken,
    ) -> Result<Manifest, Fault> {
        let (exclude, include): (Vec<&String>, Vec<&String>) = patterns
            .iter()
            .partition(|pattern| pattern.starts_with('!'));
        let exclude = exclude
            .into_iter()
            .map(|pattern| &pattern[1..])
            .chain(["__pycache__"])
            .map(Into::into)
            .collect();
        let walk = Walk {
            filter: &Filter {
                exclude,
                ..Filter::default()
            },
            git_only: false,
            stop,
        };
        let mut paths = Vec::new();
        for pattern in include {
            let own = Pattern::new(pattern);
            if !own.is_literal() {
                paths.extend(walk.list(self, &own)?);
            }
            paths.extend(walk.list(self, &Pattern::new(&format!("{pattern}/**")))?);
            paths.push(own.literal);
        }
        self.digests(paths, stop)
    }

    /// The digest of each path that is a file. A link that cannot be followed counts by its text.
    pub(super) fn digests(
        &self,
        paths: Vec<String>,
        stop: &CancellationToken,
    ) -> Result<Manifest, Fault> {
        let mut manifest = Manifest::new();
        for path in paths {
            if stop.is_cancelled() {
                return Err(Fault::Unavailable("stopped".into()));
            }
            let digest = match self.open_entry(&path, |real| {
                is_outside(&path) || real.starts_with(self.path())
            }) {
                Ok(Entry::File(file, _)) => {
                    Some(Digest::of_reader(file).map_err(|error| fault(&path, &error))?)
                }
                Err(unreadable @ Fault::Unavailable(_)) => return Err(unreadable),
                _ => self
                    .path()
                    .join(&path)
                    .read_link()
                    .ok()
                    .map(|target| Digest::of(target.as_os_str().as_encoded_bytes())),
            };
            manifest.extend(digest.map(|digest| (path, digest)));
        }
        Ok(manifest)
    }
}
