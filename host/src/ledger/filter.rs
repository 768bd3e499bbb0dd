//! Which ticks to list.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    index::{Cursor, Need},
    open::EntryKind,
};
use crate::{ContractPath, Verdict};

/// Chooses ticks for [`Gate::history`](crate::Gate::history).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TickFilter {
    pub(crate) contract: Option<String>,
    /// The contract's name in all clones, which is what counts are kept by.
    pub(crate) common_name: Option<String>,
    pub(crate) path: Option<ContractPath>,
    pub(crate) signer: Option<String>,
    pub(crate) repository: Option<String>,
    pub(crate) host: Option<String>,
    pub(crate) harness: Option<String>,
    pub(crate) conversation: Option<String>,
    pub(crate) unmet: Option<String>,
    pub(crate) kind: Option<EntryKind>,
    pub(crate) kinds: Kinds,
    pub(crate) only_cheats: bool,
    /// Only the entries that say why some work waits for a person now.
    pub(crate) need: Option<Need>,
    pub(crate) max_age: Option<Duration>,
    pub(crate) since: Option<Timestamp>,
    pub(crate) limit: Option<u32>,
    pub(crate) is_oldest_first: bool,
    /// The last entry of the page before.
    pub(crate) beyond: Option<Cursor>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Kinds {
    #[default]
    Both,
    Ticks,
    Events,
}

impl TickFilter {
    pub(crate) const DEFAULT_LIMIT: u32 = 20;

    /// A filter that takes the last 20 ticks, whatever they are.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only ticks of a contract with this name.
    pub fn contract(mut self, name: impl Into<String>) -> Self {
        self.contract = Some(name.into());
        self
    }

    /// Only ticks of the contract at this path.
    pub fn path(mut self, path: &ContractPath) -> Self {
        self.path = Some(path.clone());
        self
    }

    /// Only ticks with this verdict.
    pub fn verdict(mut self, verdict: Verdict) -> Self {
        self.kind = Some(verdict.into());
        self
    }

    /// Only ticks that are no older than this.
    pub fn max_age(mut self, age: Duration) -> Self {
        self.max_age = Some(age);
        self
    }

    /// Only ticks in which this check neither passed nor was skipped.
    pub fn unmet(mut self, check: impl Into<String>) -> Self {
        self.unmet = Some(check.into());
        self
    }

    /// Only ticks that this identity signed.
    pub fn signer(mut self, identity: impl Into<String>) -> Self {
        self.signer = Some(identity.into().to_lowercase());
        self
    }

    /// Only ticks in this repository, as [`Origin`](crate::Origin) names it.
    pub fn repository(mut self, name: impl Into<String>) -> Self {
        self.repository = Some(name.into());
        self
    }

    /// Only ticks on the machine of this name.
    pub fn host(mut self, name: impl Into<String>) -> Self {
        self.host = Some(name.into());
        self
    }

    /// Only ticks that this harness asked for.
    pub fn harness(mut self, name: impl Into<String>) -> Self {
        self.harness = Some(name.into());
        self
    }

    /// Only ticks of the conversation with this id.
    pub fn conversation(mut self, id: impl Into<String>) -> Self {
        self.conversation = Some(id.into());
        self
    }

    /// At most this many ticks.
    pub fn limit(mut self, ticks: u32) -> Self {
        self.limit = Some(ticks);
        self
    }

    pub(crate) fn only(mut self, kinds: Kinds) -> Self {
        self.kinds = kinds;
        self
    }

    /// The earliest time that it takes.
    pub(super) fn start(&self) -> Option<Timestamp> {
        let by_age = self
            .max_age
            .and_then(|age| Timestamp::now().checked_sub(age).ok());
        by_age
            .filter(|start| *start > Timestamp::UNIX_EPOCH)
            .max(self.since)
    }
}
