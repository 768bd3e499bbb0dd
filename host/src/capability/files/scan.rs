//! One look at many files, which opens none of them.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use super::fault;
use crate::{
    record::request::Fault,
    system::{Stamp, Witness, task::map_each},
    text::name::to_path,
};

/// Below this many files, starting threads takes longer than they save.
pub(super) const IN_PARALLEL_FROM: usize = 1000;

pub(crate) struct Scan {
    /// Where the paths start.
    folder: PathBuf,
    pub files: Vec<Seen>,
    witness: Witness,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Seen {
    pub path: String,
    /// `None` if nothing is there.
    pub stamp: Option<Stamp>,
}

impl Scan {
    pub fn of(folder: &Path, paths: Vec<String>) -> Result<Self, Fault> {
        let witness = Witness::now();
        let start = File::open(folder).map_err(|error| fault(&folder.to_string_lossy(), &error))?;
        let files = map_each(paths, IN_PARALLEL_FROM, |path| Seen {
            stamp: Stamp::at(&start, &to_path(&path)).ok(),
            path,
        });
        Ok(Self {
            folder: folder.into(),
            files,
            witness,
        })
    }

    /// Whether a later write to the file would change its stamp.
    pub fn vouches_for(&self, path: &str, stamp: &Stamp) -> bool {
        self.witness.vouches_for(stamp, || {
            let whole = self.folder.join(to_path(path));
            // A link would have us ask about its target.
            if stamp.is_file() {
                whole
            } else {
                whole.with_file_name("")
            }
        })
    }

    /// Stands for the names and the content of all the files, if their stamps can.
    pub fn fingerprint(&self) -> Option<blake3::Hash> {
        let mut listing = Vec::new();
        for Seen { path, stamp } in &self.files {
            let stamp = stamp.filter(|stamp| self.vouches_for(path, stamp))?;
            listing.extend_from_slice(&stamp.bytes());
            listing.extend_from_slice(path.as_bytes());
            listing.push(0);
        }
        Some(blake3::hash(&listing))
    }
}
