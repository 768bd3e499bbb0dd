//! The record of one check in one tick.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Base, CheckName, Confinement, Digest, Evidence, Finding, Grants, Limits, Outcome, Predicate,
    Reason, Status, TickId,
};
use crate::text;

/// A check with its variables filled in: all that decides a run, besides the probe and the world.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ResolvedCheck {
    pub description: Option<String>,
    /// A member's folder, from the contract's. The check's paths start there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    pub options: Value,
    pub grants: Grants,
    pub limits: Limits,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProbeId {
    pub name: String,
    pub builtin: bool,
    pub sha256: Digest,
}

/// Which check's `each` a result is from, and for which of its items.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OneOf {
    pub check: CheckName,
    pub item: String,
}

/// How one check came out in one tick.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckResult {
    pub(crate) tick: TickId,
    pub(crate) name: CheckName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) each: Option<OneOf>,
    pub(crate) required: bool,
    pub(crate) probe: ProbeId,
    #[serde(flatten)]
    pub(crate) outcome: Outcome,
    #[serde(flatten)]
    pub(crate) resolved: ResolvedCheck,
    /// Of the last run, as the evidence is.
    pub(crate) fuel: u64,
    /// Of all runs, and the waits between them.
    pub(crate) duration_us: u64,
    pub(crate) runs: u64,
    pub(crate) evidence: Digest,
    /// What the work was compared with, if the probe asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) base: Option<Base>,
    /// Only if it started a command under `confine`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) confinement: Option<Confinement>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
}

impl Predicate for CheckResult {
    const TYPE: &str = "urn:donegate:result:v1";

    fn subject(&self) -> (&str, Digest) {
        (&self.name, self.evidence)
    }
}

impl CheckResult {
    /// The check's name. A member's starts with its folder, as in `packages/a/tests`, and
    /// one from `each` ends with its item, as in `posts[hello.md]`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The item that it ran for, if the check has `each`.
    pub fn item(&self) -> Option<&str> {
        self.each.as_ref().map(|each| each.item.as_str())
    }

    /// The name of the contract's check that it is a result of.
    pub(crate) fn check(&self) -> &CheckName {
        self.each.as_ref().map_or(&self.name, |each| &each.check)
    }

    /// The built-in's name, or the path of the custom probe.
    pub fn probe(&self) -> &str {
        &self.probe.name
    }

    /// The criterion in words, if the contract has them.
    pub fn description(&self) -> Option<&str> {
        self.resolved.description.as_deref()
    }

    /// Whether the check counts toward the verdict.
    pub fn is_required(&self) -> bool {
        self.required
    }

    /// How it came out.
    pub fn status(&self) -> Status {
        self.outcome.status
    }

    /// Why it is blocked, if it is.
    pub fn reason(&self) -> Option<Reason> {
        self.outcome.reason
    }

    /// For a check that is blocked, skipped or not run: what happened, and what to do. For one that
    /// failed under `confine`: what its command may have lacked.
    pub fn message(&self) -> Option<&str> {
        self.outcome.message.as_deref()
    }

    /// What the probe compared.
    pub fn findings(&self) -> &[Finding] {
        &self.outcome.findings
    }

    /// What looks like a slip in the contract, and did not decide the status.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How far its commands were confined. `None` for a check that cannot have started any.
    pub fn confinement(&self) -> Option<Confinement> {
        let grants = &self.resolved.grants;
        if grants.runs_commands() && grants.confine.is_none() && self.runs > 0 {
            return Some(Confinement::None);
        }
        self.confinement
    }

    /// The fuel that the last run used.
    pub fn fuel(&self) -> u64 {
        self.fuel
    }

    /// The time from the first run's start to the last run's end.
    pub fn duration(&self) -> Duration {
        Duration::from_micros(self.duration_us)
    }

    /// Stands for the check and the evidence that it passed or failed on. Two results that differ
    /// on the same are flaky. Only a command can make them, since a probe's own code is replayable.
    pub(crate) fn judged_on(&self, find: impl Fn(Digest) -> Option<Evidence>) -> Option<Digest> {
        let is_decided = matches!(self.status(), Status::Pass | Status::Fail);
        if !is_decided || !self.resolved.grants.runs_commands() {
            return None;
        }
        let seen = find(self.evidence)?.before_commands()?;
        let check = (&self.name, self.probe.sha256, &self.resolved, seen);
        Some(Digest::of(text::json(&check)))
    }

    /// The kind of evidence that this is for closing an item, if any.
    pub(crate) fn closure_kind(&self) -> Option<&'static str> {
        let kind = match self.probe.name.as_str() {
            "command" | "tests" => "TEST",
            "red-green" => "REPRO",
            _ => return None,
        };
        (self.probe.builtin && self.required && self.status() == Status::Pass).then_some(kind)
    }
}
