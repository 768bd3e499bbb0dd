//! The files that a tick has read, so that its second look need not read them again.

use std::{collections::HashMap, path::PathBuf, sync::Mutex};

use crate::{
    record::Digest,
    system::{Stamp, Witness, task::lock},
};

pub(crate) struct Reads {
    witness: Witness,
    digests: Mutex<HashMap<Stamp, Digest>>,
}

impl Reads {
    /// The stamp is from before the read, so a write during that leaves the file with another.
    pub(super) fn note(&self, stamp: Stamp, digest: Digest, path: impl FnOnce() -> PathBuf) {
        if self.witness.vouches_for(&stamp, path) {
            lock(&self.digests).insert(stamp, digest);
        }
    }

    pub(super) fn recall(&self, stamp: &Stamp) -> Option<Digest> {
        lock(&self.digests).get(stamp).copied()
    }
}

impl Default for Reads {
    fn default() -> Self {
        Self {
            witness: Witness::now(),
            digests: Mutex::default(),
        }
    }
}
