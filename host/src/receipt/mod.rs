//! Receipts: a signed statement for each result, and one for the verdict.

mod envelope;
mod statement;
mod verify;

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

pub(crate) use self::{
    envelope::Signed,
    statement::{ContractId, Link, Predicate, ProbeId, ResultId, VerdictRecord},
};
pub use self::{statement::CheckResult, verify::Verifier};
use crate::{TickId, Verdict};

/// A finished tick: its verdict, its results, and the receipt that proves them.
///
/// One comes only from running a tick, or from verifying a receipt.
#[derive(Clone, Debug)]
pub struct Tick {
    pub(crate) record: VerdictRecord,
    pub(crate) checks: Vec<CheckResult>,
    /// The results in contract order, and the verdict last.
    pub(crate) statements: Vec<Signed>,
}

impl Tick {
    /// The id that `donegate show` takes.
    pub fn id(&self) -> &TickId {
        &self.record.tick
    }

    /// The verdict on the whole contract.
    pub fn verdict(&self) -> Verdict {
        self.record.verdict
    }

    /// Whether the verdict is [`Verdict::Done`].
    pub fn is_done(&self) -> bool {
        self.verdict() == Verdict::Done
    }

    /// The contract's name.
    pub fn contract(&self) -> &str {
        &self.record.contract.name
    }

    /// The value that each variable had.
    pub fn vars(&self) -> &BTreeMap<String, String> {
        &self.record.vars
    }

    /// When the verdict was signed.
    pub fn time(&self) -> SystemTime {
        self.record
            .link
            .time
            .try_into()
            .unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// A result for every check, in contract order.
    pub fn checks(&self) -> &[CheckResult] {
        &self.checks
    }

    /// The receipt: JSON Lines of DSSE envelopes, the verdict last.
    pub fn receipt(&self) -> String {
        self.statements
            .iter()
            .map(|statement| statement.envelope() + "\n")
            .collect()
    }

    /// What is left to do, in a few lines that an agent can act on. Text that a
    /// probe wrote is quoted, and marked as data.
    pub fn feedback(&self) -> String {
        crate::report::feedback(self)
    }

    pub(crate) fn age(&self) -> Duration {
        self.time().elapsed().unwrap_or_default()
    }
}
