//! Tasks: criteria that a person adds to a contract's, for one piece of work.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Digest, Link, Origin, Predicate, Snapshot, TickId, event::Named, request::Manifest,
    workspace::Bytes,
};
use crate::text;

/// All that a task says. Its files are kept whole, so nothing that happens to them later counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Criteria {
    pub name: String,
    /// Like the keys of `sources`, a path from the contract's folder.
    pub file: String,
    /// That file, and those that it includes.
    pub sources: BTreeMap<String, Bytes>,
    pub vars: BTreeMap<String, String>,
    /// Custom probes.
    pub probes: BTreeMap<String, Digest>,
    pub protected: Manifest,
    /// The work as it stood. Only for a task that compares the work with a base.
    pub base: Option<Snapshot>,
}

/// How a verdict names a task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TaskId {
    /// The place of its start in the ledger.
    pub id: i64,
    pub name: String,
    /// Of its criteria's JSON.
    pub sha256: Digest,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TaskRecord {
    pub contract: Named,
    pub branch: Option<String>,
    #[serde(default)]
    pub origin: Origin,
    #[serde(flatten)]
    pub act: Act,
    #[serde(flatten)]
    pub link: Link,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "act", rename_all = "kebab-case")]
pub(crate) enum Act {
    Start {
        criteria: Criteria,
    },
    /// An agent took the work to this branch.
    Follow {
        task: i64,
    },
    Finish {
        task: i64,
        proof: TickId,
    },
    Drop {
        task: i64,
    },
}

impl Criteria {
    pub fn json(&self) -> Vec<u8> {
        text::json(self).into_bytes()
    }
}

/// What the names of a task's checks start with.
pub(crate) fn prefix(task: &str) -> String {
    format!("task:{task}/")
}

impl Predicate for TaskRecord {
    const TYPE: &str = "urn:donegate:task:v1";

    fn subject(&self) -> (&str, Digest) {
        (&self.contract.name, Digest::of(&*self.contract.path))
    }
}
