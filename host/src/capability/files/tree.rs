//! Folders and links, one step at a time, as a language's own file functions meet them.

use std::{
    fs::{self, FileType},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use super::{Entry, Files, ReadGrants, Root, fault, respelled, walk::MAX_FILES};
use crate::{
    record::{
        Payload,
        request::{Fault, Node, NodeKind},
    },
    text::{
        self,
        name::{from_bytes, to_path},
        pattern::{escape, is_outside, join, normalise},
    },
};

impl ReadGrants {
    pub fn allow_look(&self, path: &str) -> bool {
        self.allow(path) || self.lead_through(path)
    }

    /// Whether a folder of this name could hold a granted file.
    fn lead_through(&self, folder: &str) -> bool {
        self.patterns
            .iter()
            .any(|pattern| pattern.leads_through(folder))
    }

    fn spell(&self, folder: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.spells(folder))
    }

    /// Whether a folder's name may lead, through links, to this real path.
    fn allow_folder(&self, root: &Root, name: &str, real: &Path) -> bool {
        is_outside(name) && self.spell(name)
            || self.patterns.iter().any(|pattern| {
                respelled(pattern, root, real)
                    .is_some_and(|real| pattern.matches(&real) || pattern.leads_through(&real))
            })
    }
}

impl Files<'_> {
    pub fn look(&self, path: &str, follow: bool) -> Result<Payload, Fault> {
        let name = normalise(path);
        let link = if follow {
            None
        } else {
            self.link_target(&name)
        };
        let (node, metadata) = match link {
            Some(target) => (Node::Link(target), None),
            None if self.grants.allow(&name) => match self.open(&name)? {
                Entry::File(file, stamp) => (Node::File(stamp.size), file.metadata().ok()),
                Entry::Folder => (
                    Node::Folder,
                    self.folder(&name)
                        .ok()
                        .and_then(|real| real.metadata().ok()),
                ),
                Entry::Other => (Node::Other, None),
            },
            None => (self.folder(&name).map(|_| Node::Folder)?, None),
        };
        Ok(Payload {
            modified: metadata.and_then(nanoseconds),
            ..Payload::json(&node, node.to_string())
        })
    }

    /// Sorted. One name without a grant denies it all: leaving that out would call it absent.
    pub fn list_folder(&self, path: &str) -> Result<Payload, Fault> {
        let folder = normalise(path);
        let real = self.folder(&folder)?;
        let mut entries = Vec::new();
        for entry in fs::read_dir(&real).map_err(|error| fault(path, &error))? {
            let (entry, kind) = entry
                .and_then(|entry| entry.file_type().map(|kind| (entry, kind_of(kind))))
                .map_err(|error| fault(path, &error))?;
            if entry.path() == self.root.state() {
                continue;
            }
            let name = from_bytes(entry.file_name().as_bytes()).to_string();
            if !self.may_show(&join(&folder, &name), &entry.path(), kind, &real) {
                let all = join(&escape(&folder), "*");
                return Err(Fault::Denied(format!(
                    "{folder} holds files that the check may not read; \
                     to list it, add {all:?} to `allow.read`"
                )));
            }
            if entries.len() == MAX_FILES {
                return Err(Fault::TooLarge(format!(
                    "{folder} holds over {MAX_FILES} files"
                )));
            }
            entries.push((name, kind));
        }
        entries.sort_unstable();
        Ok(Payload::json(&entries, text::count(entries.len(), "name")))
    }

    fn may_show(&self, name: &str, real: &Path, kind: NodeKind, folder: &Path) -> bool {
        let is_unlinked = || self.root.path().join(to_path(name)).parent() == Some(folder);
        self.grants.allow(name)
            && (is_unlinked() || self.grants.allow_target(self.root, name, real))
            || kind == NodeKind::Folder && self.grants.lead_through(name)
    }

    /// The real path of a folder that is granted, or on the way to a grant.
    fn folder(&self, name: &str) -> Result<PathBuf, Fault> {
        let real = self
            .root
            .resolve(name, |real| self.grants.allow_folder(self.root, name, real));
        let is_named = self.grants.allow(name) || self.grants.spell(name);
        match real {
            Ok(real) if real.is_dir() => Ok(real),
            Err(fault) if is_named => Err(fault),
            // Only a folder could be on the way, so nothing is said of anything else.
            _ => Err(super::not_granted(name)),
        }
    }

    fn link_target(&self, name: &str) -> Option<String> {
        let last = to_path(name).file_name()?.to_owned();
        let link = self.folder(&join(name, "..")).ok()?.join(last);
        let target = link.read_link().ok()?;
        let is_shown = self.grants.allow(name) && self.grants.allow_target(self.root, name, &link);
        is_shown.then(|| from_bytes(target.as_os_str().as_bytes()).to_string())
    }
}

fn nanoseconds(metadata: fs::Metadata) -> Option<u64> {
    let since = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    since.as_nanos().try_into().ok()
}

fn kind_of(kind: FileType) -> NodeKind {
    if kind.is_file() {
        NodeKind::File
    } else if kind.is_dir() {
        NodeKind::Folder
    } else if kind.is_symlink() {
        NodeKind::Link
    } else {
        NodeKind::Other
    }
}
