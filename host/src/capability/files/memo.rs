//! The digests that a watch found last time, each by its file's stamp.
//!
//! A memo is a file in the state folder: sorted records of a stamp and a digest, and then a
//! checksum. One that is lost or damaged costs time, and nothing else.

use std::{fs, path::PathBuf, time::Duration};

use super::Root;
use crate::{
    record::Digest,
    system::{Stamp, State, file},
    text,
};

const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

type Record = [u8; Stamp::SIZE + 32];

pub(crate) struct Memo {
    path: PathBuf,
    records: Vec<u8>,
}

impl Memo {
    pub fn open(state: &State, root: &Root, patterns: &[String]) -> Self {
        let name = Digest::of(text::json(&(root.path().to_string_lossy(), patterns)));
        let path = state.digests().join(name.to_string());
        Self {
            records: fs::read(&path).ok().and_then(intact).unwrap_or_default(),
            path,
        }
    }

    pub(super) fn recall(&self, stamp: &Stamp) -> Option<Digest> {
        let (records, stamp): (&[Record], _) = (self.records.as_chunks().0, stamp.bytes());
        let found = records.binary_search_by(|record| record[..Stamp::SIZE].cmp(&stamp));
        Some(Digest::from(*records[found.ok()?].last_chunk()?))
    }

    /// These take the place of all that it had.
    pub(super) fn replace(self, files: impl Iterator<Item = (Stamp, Digest)>) {
        let mut records = Vec::from_iter(files.map(record));
        records.sort_unstable();
        let mut bytes = records.into_flattened();
        bytes.extend(*blake3::hash(&bytes).as_bytes());
        if let Err(error) = file::overwrite_private(&self.path, &bytes) {
            tracing::debug!(%error, "the digests were not noted");
        }
        file::remove_older(&self.path.with_file_name(""), KEPT_FOR);
    }
}

fn record((stamp, digest): (Stamp, Digest)) -> Record {
    let mut record = [0; _];
    record[..Stamp::SIZE].copy_from_slice(&stamp.bytes());
    record[Stamp::SIZE..].copy_from_slice(&digest.bytes());
    record
}

/// The records without their checksum, if that holds.
fn intact(mut bytes: Vec<u8>) -> Option<Vec<u8>> {
    let checksum = bytes.split_off(bytes.len().checked_sub(blake3::OUT_LEN)?);
    (blake3::hash(&bytes) == checksum[..]).then_some(bytes)
}
