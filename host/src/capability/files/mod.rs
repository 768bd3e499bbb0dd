//! The files capability: which names are granted, and reading what they lead to.

mod manifest;
mod root;
mod walk;

use std::{
    collections::HashMap,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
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
        request::{Fault, Filter, Metadata},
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
        if self.allow(&asked.literal) {
            return true;
        }
        let mut wild = self.patterns.iter().filter(|granted| !granted.is_literal());
        !asked.is_literal() && wild.any(|granted| granted.is_above(&asked.base))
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
                    if filter.everything && self.has_entry(&pattern.literal) =>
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
        let paths = Walk::new(filter, self.stop).list(self.root, &pattern)?;
        let mut targets = HashMap::new();
        if !paths.iter().all(|path| self.may_list(path, &mut targets)) {
            return Err(Fault::Denied(format!(
                "{0} matches files that the check may not read; \
                 if it should, add {0:?} to `allow.read`",
                pattern.literal
            )));
        }
        Ok(paths)
    }

    /// Whether anything has this name, even a link to nothing.
    fn has_entry(&self, path: &str) -> bool {
        self.root.path().join(path).symlink_metadata().is_ok()
    }

    /// A linked folder would show the names in its target, so that needs the grant too.
    /// `targets` remembers where each folder leads, if anywhere else.
    fn may_list(&self, path: &str, targets: &mut HashMap<PathBuf, Option<PathBuf>>) -> bool {
        let whole = self.root.path().join(path);
        let (Some(folder), Some(name)) = (whole.parent(), whole.file_name()) else {
            return false;
        };
        let target = targets
            .entry(folder.to_owned())
            .or_insert_with(|| folder.canonicalize().ok().filter(|real| real != folder));
        self.grants.allow(path)
            && target
                .as_ref()
                .is_none_or(|real| self.grants.allow_target(self.root, path, &real.join(name)))
    }
}
