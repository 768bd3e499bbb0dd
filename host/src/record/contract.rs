//! How a record names a contract: by where it is, and by what it says.

use std::{collections::BTreeMap, fmt, ops::Deref, path::Path};

use serde::{Deserialize, Serialize};

use super::{Digest, request::Manifest};
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ContractId {
    pub name: String,
    pub path: ContractPath,
    #[serde(rename = "sha256")]
    pub fingerprint: Fingerprint,
}

/// Stands for all that a contract says. Approvals, items, receipts, bundles and
/// `status` all go by this to tell whether that has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint(Digest);

impl Fingerprint {
    /// From the digests of the contract's own file and of the others that it takes in.
    /// For a contract that is one file, this is the file's SHA-256.
    pub fn of(own: Digest, others: &Manifest) -> Self {
        if others.is_empty() {
            return Self(own);
        }
        Self(Digest::of(text::json(&(own, others))))
    }

    pub fn digest(self) -> Digest {
        self.0
    }
}

/// The bytes of all of a contract's files, to read it by once they have changed or gone.
pub(crate) struct Sources {
    pub own: Vec<u8>,
    /// By their paths from the contract's folder.
    pub others: BTreeMap<String, Vec<u8>>,
}

impl Sources {
    pub fn fingerprint(&self) -> Fingerprint {
        let others = self
            .others
            .iter()
            .map(|(name, bytes)| (name.clone(), Digest::of(bytes)));
        Fingerprint::of(Digest::of(&self.own), &others.collect())
    }
}

/// Where a contract is, or was: the name that the ledger knows it by.
///
/// It is absolute, and its folder had no link in it when it was
/// [located](crate::Contract::locate).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ContractPath(String);

impl ContractPath {
    pub(crate) fn new(located: String) -> Self {
        Self(located)
    }

    /// The folder that the contract judges.
    pub(crate) fn folder(&self) -> &Path {
        Path::new(&self.0).parent().unwrap_or(Path::new("/"))
    }
}

impl Deref for ContractPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<Path> for ContractPath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl fmt::Display for ContractPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
