//! The rules of an item's steps. The store's triggers keep the same rules, for a
//! writer that is not this code, and a test shows that the two agree.

#[cfg(test)]
mod tests;

use super::ItemEntry;
use crate::{
    Error, Tick,
    record::{SignerId, Step, StepKind},
};

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[cfg_attr(test, derive(strum::VariantArray))]
pub(super) enum Violation {
    #[error("an item with this id exists; choose another")]
    Exists,
    #[error("there is no such item; open it first")]
    NotOpened,
    #[error("the item is closed")]
    Closed,
    #[error("the item has no fixer; resolve it first")]
    NotResolved,
    #[error("a fixer cannot verify the fix; close it as someone with another name and another key")]
    FixerVerifies,
    #[error("closing needs a tick by the verifier that began after the fix")]
    NoFreshTick,
    #[error("closing needs a tick of the contract that the item pins")]
    OtherContract,
    #[error("closing needs a verdict of done")]
    NotDone,
    #[error("closing needs TEST or REPRO evidence: a required command, tests or red-green check")]
    NoTestEvidence,
}

impl From<Violation> for Error {
    fn from(violation: Violation) -> Self {
        Self::Refused(violation.to_string())
    }
}

/// `last` is the item's last step that was not a refusal.
pub(super) fn check_order(last: Option<StepKind>, next: StepKind) -> Result<(), Violation> {
    match (last, next) {
        (_, StepKind::Refuse) | (None, StepKind::Open) => Ok(()),
        (Some(_), StepKind::Open) => Err(Violation::Exists),
        (None, _) => Err(Violation::NotOpened),
        (Some(StepKind::Close), _) => Err(Violation::Closed),
        (Some(StepKind::Open), StepKind::Close) => Err(Violation::NotResolved),
        (Some(_), StepKind::Resolve | StepKind::Close) => Ok(()),
    }
}

/// Whether this verifier may close an item with these steps, on the strength of this tick.
pub(super) fn check_closure(
    steps: &[ItemEntry],
    verifier: &SignerId,
    proof: Option<&Tick>,
) -> Result<(), Violation> {
    let fixes: Vec<&ItemEntry> = steps
        .iter()
        .filter(|entry| entry.record.step.kind() == StepKind::Resolve)
        .collect();
    let mut fixers = fixes.iter().map(|fix| &fix.record.link.signer);
    if fixers.any(|fixer| fixer.name == verifier.name || fixer.key == verifier.key) {
        return Err(Violation::FixerVerifies);
    }

    let last_fix = fixes.last().ok_or(Violation::NotResolved)?;
    let proof =
        proof.filter(|tick| tick.record.link.signer == *verifier && began_after(tick, last_fix));
    let proof = proof.ok_or(Violation::NoFreshTick)?;

    let ran = &proof.record.contract;
    let is_pinned = steps.iter().any(|entry| match &entry.record.step {
        Step::Open { contract, .. } => {
            contract.path == ran.path && contract.fingerprint == ran.fingerprint
        }
        _ => false,
    });
    if !is_pinned {
        return Err(Violation::OtherContract);
    }
    if !proof.is_done() {
        return Err(Violation::NotDone);
    }
    if !proof
        .checks()
        .iter()
        .any(|check| check.closure_kind().is_some())
    {
        return Err(Violation::NoTestEvidence);
    }
    Ok(())
}

/// Its nonce is the digest of the fix's entry, which nobody knew before.
fn began_after(tick: &Tick, fix: &ItemEntry) -> bool {
    tick.record.nonce == Some(fix.digest.to_string())
        && tick.record.link.sequence > fix.record.link.sequence
}
