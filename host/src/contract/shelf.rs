//! The files that a contract takes in: from the disk, or as a record has kept them.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::WalkBuilder;

use super::{
    ContractFile, FILE_NAME,
    file::{MAX_SIZE, read_regular},
};
use crate::{
    ContractPath,
    text::{
        pattern::{Pattern, escape, join},
        units::show_size,
    },
};

/// Each file goes by its path from the top contract's folder.
pub(super) struct Shelf {
    root: PathBuf,
    /// In place of the disk.
    kept: Option<BTreeMap<String, Vec<u8>>>,
    /// Each is read once, so that all who include it get the same.
    pub taken: BTreeMap<String, Arc<ContractFile>>,
    /// A file counts each time that it is taken, since its checks do.
    size: u64,
}

impl Shelf {
    pub fn new(root: &Path, kept: Option<BTreeMap<String, Vec<u8>>>) -> Self {
        Self {
            root: root.into(),
            kept,
            taken: BTreeMap::new(),
            size: 0,
        }
    }

    pub fn has(&self, name: &str) -> bool {
        match &self.kept {
            Some(kept) => kept.contains_key(name),
            None => self.root.join(name).symlink_metadata().is_ok(),
        }
    }

    pub fn take(&mut self, name: &str) -> Result<Arc<ContractFile>, String> {
        let file = match self.taken.get(name) {
            Some(file) => file.clone(),
            None => Arc::new(self.read(name)?),
        };
        self.size += file.bytes.len() as u64;
        if self.size > MAX_SIZE {
            let limit = show_size(MAX_SIZE);
            return Err(format!(
                "with {name}, the contract takes in over {limit}; split it"
            ));
        }
        self.taken.insert(name.into(), file.clone());
        Ok(file)
    }

    fn read(&self, name: &str) -> Result<ContractFile, String> {
        let path = join(&self.root.to_string_lossy(), name);
        let bytes = match &self.kept {
            Some(kept) => kept
                .get(name)
                .cloned()
                .ok_or(io::ErrorKind::NotFound.into()),
            None => read_regular(path.as_ref()),
        };
        let bytes = bytes.map_err(|error| format!("cannot read {path}: {error}"))?;
        let mut file =
            ContractFile::new(ContractPath::new(path), bytes).map_err(|error| error.to_string())?;
        file.root = self.kept.is_none().then(|| self.root.clone());
        Ok(file)
    }

    /// The folders under `folder` that match the glob and hold a contract.
    pub fn members(&self, folder: &str, glob: &str) -> Result<BTreeSet<String>, String> {
        let files = format!("{}/{FILE_NAME}", join(&escape(folder), glob));
        let mut members = BTreeSet::new();
        for pattern in Pattern::alternatives(&files) {
            let mut names = match &self.kept {
                Some(kept) => kept.keys().cloned().collect(),
                None => self.list(&pattern)?,
            };
            names.retain(|name| {
                let mut steps = name.strip_prefix(&pattern.base).unwrap_or(name).split('/');
                pattern.matches(name) && !steps.any(|step| is_passed_over(step, &pattern))
            });
            members.extend(names.iter().map(|name| join(name, "..")));
        }
        members.remove(folder);
        match members.iter().find(|member| self.is_behind_link(member)) {
            Some(member) => Err(format!(
                "{member} lies behind a link; name the folder that it leads to"
            )),
            None => Ok(members),
        }
    }

    fn is_behind_link(&self, folder: &str) -> bool {
        let path = self.root.join(folder);
        self.kept.is_none() && path.canonicalize().ok() != Some(path)
    }

    fn list(&self, pattern: &Pattern) -> Result<Vec<String>, String> {
        let walk = WalkBuilder::new(self.root.join(&pattern.base))
            .standard_filters(false)
            .hidden(!pattern.spells_dot())
            .max_depth(pattern.depth())
            .follow_links(pattern.depth().is_some())
            .filter_entry(|entry| entry.file_name() != DEPENDENCIES)
            .build();
        let mut names = Vec::new();
        for entry in walk {
            match entry {
                Ok(entry) if entry.file_name() == FILE_NAME => {
                    let name = entry
                        .path()
                        .strip_prefix(&self.root)
                        .unwrap_or(entry.path());
                    let name = name
                        .to_str()
                        .ok_or("a member's path is not UTF-8; rename it")?;
                    names.push(join(".", name));
                }
                Err(error)
                    if error
                        .io_error()
                        .is_some_and(|io| io.kind() != io::ErrorKind::NotFound) =>
                {
                    return Err(format!("cannot look for members: {error}"));
                }
                _ => {}
            }
        }
        Ok(names)
    }
}

/// A package that was installed may have a contract of its own.
const DEPENDENCIES: &str = "node_modules";

fn is_passed_over(step: &str, pattern: &Pattern) -> bool {
    step == DEPENDENCIES || step.starts_with('.') && !pattern.spells_dot()
}
