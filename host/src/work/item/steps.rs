//! Taking an item's steps. The rules are the ledger's: this gathers the proof,
//! asks the ledger, and records what it refuses.

use std::collections::BTreeMap;

use crate::{
    Cancel, Contract, Error, Result, Tick, TickBuilder, TickId,
    ledger::ItemEntry,
    record::{ContractId, Digest, Pins, SignerId, Step, StepKind},
    text::one_line,
    tick::{Plan, Runner, pins},
};

/// How a try at closing an item came out. See [`Gate::close_item`](crate::Gate::close_item).
#[derive(Debug)]
#[must_use = "the item is closed only if `result` is `Ok`"]
#[non_exhaustive]
pub struct Closing {
    /// The tick that was run as proof, if it came to one.
    pub tick: Option<Tick>,
    /// `Ok` if the item is closed, and [`Error::Refused`] if a rule stands against that.
    pub result: Result<()>,
}

pub(crate) async fn open(
    runner: &Runner,
    id: &str,
    title: &str,
    contract: &Contract,
    vars: BTreeMap<String, String>,
) -> Result<()> {
    if title.trim().is_empty() {
        return Err(Error::Usage(
            "an item needs a title that is not blank".into(),
        ));
    }
    let plan = Plan::read(runner, contract, vars.into()).await?;
    let pins = pins::take(&plan, &runner.access.world(contract)?.root)?;
    take(
        runner,
        id,
        Step::Open {
            title: one_line(title),
            contract: contract.id(),
            pins,
        },
    )
}

pub(crate) fn resolve(runner: &Runner, id: &str, root_cause: Option<&str>) -> Result<()> {
    take(
        runner,
        id,
        Step::Resolve {
            root_cause: root_cause.map(one_line),
        },
    )
}

pub(crate) async fn close(runner: &Runner, id: &str, cancel: &Cancel) -> Result<Closing> {
    let entries = runner.ledger.item_entries(Some(id))?;
    // Where the ledger is bound to refuse, spare the tick.
    let Some(fix) = Fix::awaiting(&entries, &runner.signer.key()?.id()) else {
        return Ok(Closing {
            tick: None,
            result: take(runner, id, Step::Close { proof: None }),
        });
    };
    match fix.prove(runner, cancel).await {
        Ok(tick) => Ok(Closing {
            result: take(
                runner,
                id,
                Step::Close {
                    proof: Some(tick.id().clone()),
                },
            ),
            tick: Some(tick),
        }),
        Err(error @ (Error::Contract(_) | Error::Usage(_) | Error::Refused(_))) => Ok(Closing {
            tick: None,
            result: refuse(runner, id, StepKind::Close, &error.to_string(), None),
        }),
        Err(error) => Err(error),
    }
}

/// A fix that nobody has verified yet.
struct Fix<'a> {
    contract: &'a ContractId,
    pins: &'a Pins,
    /// Of the entry that resolved the item.
    digest: Digest,
}

impl<'a> Fix<'a> {
    /// `None` unless the item's last step is a fix by someone else.
    fn awaiting(entries: &'a [ItemEntry], verifier: &SignerId) -> Option<Self> {
        let mut taken = entries
            .iter()
            .filter(|entry| entry.record.step.kind() != StepKind::Refuse);
        let Step::Open { contract, pins, .. } = &taken.next()?.record.step else {
            return None;
        };
        let ItemEntry { record, digest } = taken.next_back()?;
        let awaits = record.step.kind() == StepKind::Resolve && record.link.signer != *verifier;
        awaits.then_some(Self {
            contract,
            pins,
            digest: *digest,
        })
    }

    /// The nonce shows that the tick began after the fix.
    async fn prove(&self, runner: &Runner, cancel: &Cancel) -> Result<Tick> {
        TickBuilder::new(runner, &Contract::load(&self.contract.path)?)
            .pinned(self.pins, self.pins.vars.clone().into())
            .nonce(self.digest.to_string())
            .cancel_on(cancel)
            .run()
            .await
    }
}

fn take(runner: &Runner, id: &str, step: Step) -> Result<()> {
    if id.is_empty() || id.len() > 100 || id.contains(char::is_whitespace) || one_line(id) != id {
        return Err(Error::Usage(format!(
            "{id:?} is no id for an item; use 1 to 100 characters, without spaces"
        )));
    }
    let (attempt, proof) = (step.kind(), step.proof().cloned());
    match runner.ledger.append_step(runner.signer.key()?, id, step) {
        Err(Error::Refused(why)) => refuse(runner, id, attempt, &why, proof),
        other => other,
    }
}

/// Records the refusal, and gives it as the error.
fn refuse(
    runner: &Runner,
    id: &str,
    attempt: StepKind,
    why: &str,
    proof: Option<TickId>,
) -> Result<()> {
    let refusal = Step::Refuse {
        attempt: attempt.to_string(),
        why: one_line(why),
        proof,
    };
    runner
        .ledger
        .append_step(runner.signer.key()?, id, refusal)?;
    Err(Error::Refused(format!("cannot {attempt} {id}: {why}")))
}
