//! What happens to a contract besides a tick.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{ContractPath, Digest, Link, Origin, Predicate};

/// A moment at which work went unverified. See [`Gate::events`](crate::Gate::events).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    #[serde(rename = "event")]
    pub(crate) kind: EventKind,
    pub(crate) contract: Named,
    pub(crate) reason: String,
    pub(crate) origin: Origin,
    #[serde(flatten)]
    pub(crate) link: Link,
}

/// What kind of thing happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EventKind {
    /// No tick was run, since the contract or a file that it pins is not as approved.
    Refused,
    /// An agent stopped while the work was not done.
    GaveUp,
}

/// The contract's file may be gone, so this has no fingerprint.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Named {
    pub name: String,
    pub path: ContractPath,
}

impl Event {
    /// What kind of thing happened.
    pub fn kind(&self) -> EventKind {
        self.kind
    }

    /// The contract's name.
    pub fn contract(&self) -> &str {
        &self.contract.name
    }

    /// Why, in words.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// Where it took place.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// When it was signed.
    pub fn time(&self) -> SystemTime {
        self.link.system_time()
    }
}

impl Predicate for Event {
    const TYPE: &str = "urn:donegate:event:v1";

    fn subject(&self) -> (&str, Digest) {
        (&self.contract.name, Digest::of(&*self.contract.path))
    }
}
