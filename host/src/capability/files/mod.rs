//! The files capability: which names are granted, and reading what they lead to.

mod manifest;
mod memo;
mod reads;
mod root;
mod scan;
mod tree;
mod walk;

use std::{
    collections::{BTreeSet, HashMap},
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use tokio_util::sync::CancellationToken;

pub(crate) use self::root::Root;
use self::root::{LastStep, open_in, stamp_in};
pub(super) use self::{
    manifest::executable,
    memo::Memo,
    reads::Reads,
    root::{Entry, fault},
    scan::{Scan, Seen},
    walk::{Walk, excluder},
};
use super::too_large;
use crate::{
    record::{
        Digest, Grants, Payload,
        request::{Fault, Filter, Metadata},
    },
    system::Stamp,
    text::{
        name::to_path,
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
            patterns: grants
                .read
                .iter()
                .flat_map(|glob| Pattern::alternatives(glob))
                .collect(),
            follow_links: grants.follow_links,
        }
    }

    pub fn allow(&self, path: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(path))
    }

    /// A listing must start inside a grant. Each file in it then needs one too.
    pub fn allow_listing(&self, pattern: &str) -> bool {
        Pattern::alternatives(pattern)
            .iter()
            .any(|asked| self.cover(asked))
    }

    fn cover(&self, asked: &Pattern) -> bool {
        if self.allow(&asked.literal) {
            return true;
        }
        let mut wild = self.patterns.iter().filter(|granted| !granted.is_literal());
        !asked.is_literal() && wild.any(|granted| granted.is_above(&asked.base))
    }

    /// Whether a granted name may lead, through links, to this real path.
    fn allow_target(&self, root: &Root, name: &str, real: &Path) -> bool {
        self.patterns.iter().any(|pattern| {
            respelled(pattern, root, real).is_some_and(|real| {
                self.follow_links && pattern.matches(name) || pattern.matches(&real)
            })
        })
    }
}

/// A real path as a grant would spell it, unless it lies beyond the grant's reach.
fn respelled(grant: &Pattern, root: &Root, real: &Path) -> Option<String> {
    let base = if is_outside(&grant.base) {
        grant.base.as_str()
    } else {
        "."
    };
    let fence = root.path().join(base).canonicalize().ok()?;
    let below = real.strip_prefix(fence).ok()?.to_str()?;
    Some(normalise(&format!("{base}/{below}")))
}

pub(crate) struct Files<'a> {
    pub root: &'a Root,
    pub grants: &'a ReadGrants,
    pub reads: &'a Reads,
    pub stop: &'a CancellationToken,
}

impl Files<'_> {
    fn reach<T>(&self, path: &str, last_step: LastStep<T>) -> Result<T, Fault> {
        let name = normalise(path);
        if !self.grants.allow(&name) {
            return Err(not_granted(path));
        }
        let allowed = |real: &Path| self.grants.allow_target(self.root, &name, real);
        self.root.reach(&name, allowed, last_step)
    }

    fn open(&self, path: &str) -> Result<Entry, Fault> {
        self.reach(path, open_in)
    }

    fn stamp(&self, path: &str) -> Result<Stamp, Fault> {
        self.reach(path, stamp_in)
    }

    pub fn read(
        &self,
        path: &str,
        offset: u64,
        length: u64,
        allowance: u64,
    ) -> Result<Payload, Fault> {
        let (mut file, stamp) = match self.open(path)? {
            Entry::File(file, stamp) => (file, stamp),
            Entry::Folder => return Err(Fault::Invalid(format!("{path} is a folder, not a file"))),
            Entry::Other => return Err(Fault::Invalid(format!("{path} is not a regular file"))),
        };
        let expected = stamp.size.saturating_sub(offset).min(length);
        let mut bytes = Vec::new();
        if expected > allowance || bytes.try_reserve_exact(expected as usize).is_err() {
            return Err(too_large(
                &format!("{path}, at {},", show_size(expected)),
                allowance,
            ));
        }
        if offset > 0 {
            file.seek(SeekFrom::Start(offset.min(stamp.size)))
                .map_err(|error| fault(path, &error))?;
        }
        // The file may be growing, so the allowance bounds the read itself.
        file.take(length.min(allowance.saturating_add(1)))
            .read_to_end(&mut bytes)
            .map_err(|error| fault(path, &error))?;
        let size = bytes.len() as u64;
        let payload = Payload::new(bytes, show_size(size));
        if offset == 0 && size == stamp.size {
            let whole = || self.root.path().join(to_path(&normalise(path)));
            self.reads.note(stamp, payload.digest(), whole);
        }
        Ok(payload)
    }

    /// The digest of a file's first `length` bytes, without holding them.
    pub fn digest(&self, path: &str, length: u64) -> Option<Digest> {
        let stamp = self.stamp(path).ok()?;
        if let Some(digest) = self.reads.recall(&stamp).filter(|_| length >= stamp.size) {
            return Some(digest);
        }
        let Ok(Entry::File(file, _)) = self.open(path) else {
            return None;
        };
        Digest::of_reader(file.take(length)).ok()
    }

    pub fn stat(&self, path: &str) -> Result<Payload, Fault> {
        Ok(match self.open(path)? {
            Entry::File(_, Stamp { size, .. }) => {
                Payload::json(&Metadata::File(size), show_size(size))
            }
            Entry::Folder => Payload::json(&Metadata::Folder, "a folder"),
            Entry::Other => Payload::json(&Metadata::Other, "a special file"),
        })
    }

    /// A match without a grant denies the whole listing: leaving it out would
    /// let a check pass on a part of what it was asked about.
    pub async fn glob(&self, glob: &str, filter: &Filter) -> Result<Vec<String>, Fault> {
        let patterns = Pattern::alternatives(glob);
        let mut paths = BTreeSet::new();
        for (index, pattern) in patterns.iter().enumerate() {
            // The last of several is the glob's own spelling, which few grants cover.
            if self.grants.cover(pattern) {
                paths.extend(self.list(pattern, filter).await?);
            } else if index + 1 < patterns.len() {
                return Err(ungranted(pattern));
            }
        }
        Ok(Vec::from_iter(paths))
    }

    async fn list(&self, pattern: &Pattern, filter: &Filter) -> Result<Vec<String>, Fault> {
        if self.grants.allow(&pattern.literal) {
            match self.stamp(&pattern.literal) {
                Ok(stamp) if stamp.is_file() => return Ok(vec![pattern.literal.clone()]),
                Ok(_) | Err(Fault::NotFound(_))
                    if filter.everything && self.has_entry(&pattern.literal) =>
                {
                    return Ok(vec![pattern.literal.clone()]);
                }
                Ok(_) | Err(Fault::NotFound(_) | Fault::Invalid(_)) => {}
                Err(fault) => return Err(fault),
            }
        }
        if pattern.is_literal() {
            return Ok(Vec::new());
        }
        let walk = Walk::new(filter, self.stop);
        let mut paths = walk.list(self.root, pattern)?;
        if filter.skip_ignored {
            paths.extend(walk.tracked(self.root, pattern).await?);
        }
        if !paths.iter().all(|path| self.grants.allow(path)) {
            return Err(ungranted(pattern));
        }
        let mut targets = HashMap::new();
        for path in &paths {
            self.check_folder(path, &mut targets)?;
        }
        Ok(paths)
    }

    /// Whether anything has this name, even a link to nothing.
    fn has_entry(&self, path: &str) -> bool {
        self.root.path().join(path).symlink_metadata().is_ok()
    }

    /// A linked folder would show the names in its target, so that needs the grant too.
    /// `targets` remembers where each folder leads, if anywhere else.
    fn check_folder(
        &self,
        path: &str,
        targets: &mut HashMap<PathBuf, Option<PathBuf>>,
    ) -> Result<(), Fault> {
        let whole = self.root.path().join(to_path(path));
        let (folder, name) = whole
            .parent()
            .zip(whole.file_name())
            .unwrap_or((&whole, "".as_ref()));
        let target = targets
            .entry(folder.to_owned())
            .or_insert_with(|| folder.canonicalize().ok().filter(|real| real != folder));
        match target {
            Some(real) if !self.grants.allow_target(self.root, path, &real.join(name)) => {
                Err(Fault::Denied(format!(
                    "a link in the listing leads to {0}, which the check may not read; \
                     leave the link out, or add \"{0}/**\" to `allow.read`",
                    real.display()
                )))
            }
            _ => Ok(()),
        }
    }
}

fn not_granted(path: &str) -> Fault {
    Fault::Denied(format!(
        "the check may not read {path}; if it should, add {path:?} to `allow.read`"
    ))
}

fn ungranted(pattern: &Pattern) -> Fault {
    Fault::Denied(format!(
        "{0} matches files that the check may not read; if it should, add {0:?} to `allow.read`",
        pattern.literal
    ))
}
