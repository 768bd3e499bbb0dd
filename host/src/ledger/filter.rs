//! Which ticks to list.

use std::time::Duration;

use crate::{ContractPath, Verdict};

/// Chooses ticks for [`Gate::history`](crate::Gate::history).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TickFilter {
    pub(super) contract: Option<String>,
    pub(super) path: Option<ContractPath>,
    pub(super) verdict: Option<Verdict>,
    pub(super) max_age: Option<Duration>,
    pub(super) unmet: Option<String>,
    pub(super) signer: Option<String>,
    pub(super) limit: Option<u32>,
    pub(super) until: Option<i64>,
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
        self.verdict = Some(verdict);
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

    /// Only entries up to this place in the ledger.
    pub(crate) fn until(mut self, sequence: Option<i64>) -> Self {
        self.until = sequence;
        self
    }

    /// At most this many ticks.
    pub fn limit(mut self, ticks: u32) -> Self {
        self.limit = Some(ticks);
        self
    }
}
