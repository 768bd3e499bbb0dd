//! Approvals, and the pins that they and items carry.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    ContractId, Digest, Fingerprint, Link, Origin, Predicate, Snapshot, request::Manifest,
};

/// What a contract was, when someone vouched for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pins {
    pub contract: Fingerprint,
    /// The included and member files. The fingerprint covers them, and this names them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: Manifest,
    /// The members' folders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<String>,
    /// Defaults, and values that were given then. Any other variable is open.
    pub vars: BTreeMap<String, String>,
    /// Custom probes. Built-ins go by name, so that an upgrade needs no new approval.
    pub probes: BTreeMap<String, Digest>,
    /// The files under `protect`.
    pub protected: Manifest,
}

/// What an approval was of, in lines for a person, so that the next one can show what differs.
/// Nothing is enforced by them.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Terms {
    /// What each check may do.
    pub checks: BTreeMap<String, Vec<String>>,
    /// The keys of each of the contract's files.
    pub files: BTreeMap<String, Vec<String>>,
}

/// A folder, as every clone of its repository knows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub repository: String,
    /// From the top of the work tree.
    pub folder: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ApprovalRecord {
    pub root: String,
    /// Only if it holds in the other clones too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    pub contract: ContractId,
    /// `None` takes an earlier approval back.
    pub pins: Option<Pins>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<Terms>,
    /// Only for a contract that compares the work with a base.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Snapshot>,
    #[serde(default)]
    pub origin: Origin,
    #[serde(flatten)]
    pub link: Link,
}

impl Predicate for ApprovalRecord {
    const TYPE: &str = "urn:donegate:approval:v1";

    fn subject(&self) -> (&str, Digest) {
        (&self.contract.name, self.contract.fingerprint.digest())
    }
}
