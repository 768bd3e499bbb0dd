//! Taking an item's steps. The rules are the ledger's: this gathers the proof,
//! asks the ledger, and records what it refuses.

use std::collections::BTreeMap;

use crate::{
    Cancel, Contract, ContractPath, Error, Result, Tick, TickBuilder, TickId,
    contract::is_of_env,
    record::{Digest, Pins, Step, StepKind},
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
    let mut pins = pins::take(runner, &plan).await?;
    // Whoever closes it has an environment of their own choosing.
    let mut from_env = plan.vars.derived;
    from_env.retain(|name, _| is_of_env(name));
    pins.vars.append(&mut from_env);
    let step = Step::Open {
        title: one_line(title),
        contract: contract.id(),
        pins,
    };
    let id = id.to_owned();
    runner.blocking(move |runner| take(runner, &id, step)).await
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
    let id = id.to_owned();
    let fix = runner.blocking({
        let id = id.clone();
        move |runner| Fix::awaiting(runner, &id)
    });
    // Where the ledger is bound to refuse, spare the tick.
    let proof = match fix.await? {
        Some(fix) => fix.prove(runner, cancel).await.map(Some),
        None => Ok(None),
    };
    runner
        .blocking(move |runner| record_closure(runner, &id, proof))
        .await
}

/// An error that kept the contract from running is a refusal too, unless it is the machine's.
fn record_closure(runner: &Runner, id: &str, proof: Result<Option<Tick>>) -> Result<Closing> {
    match proof {
        Ok(tick) => {
            let proof = tick.as_ref().map(|tick| tick.id().clone());
            Ok(Closing {
                tick,
                result: take(runner, id, Step::Close { proof }),
            })
        }
        Err(error @ (Error::Contract(_) | Error::Usage(_) | Error::Refused(_))) => Ok(Closing {
            tick: None,
            result: refuse(runner, id, StepKind::Close, &error.to_string(), None),
        }),
        Err(error) => Err(error),
    }
}

/// A fix that nobody has verified yet.
struct Fix {
    contract: ContractPath,
    pins: Pins,
    /// Of the entry that resolved the item.
    digest: Digest,
}

impl Fix {
    /// `None` unless the item's last step is a fix by someone else.
    fn awaiting(runner: &Runner, id: &str) -> Result<Option<Self>> {
        let mut taken = runner.ledger.item_entries(Some(id))?;
        taken.retain(|entry| entry.record.step.kind() != StepKind::Refuse);
        let verifier = runner.key()?.id();
        let [first, .., last] = taken.as_slice() else {
            return Ok(None);
        };
        Ok(match (&first.record.step, &last.record.step) {
            (Step::Open { contract, pins, .. }, Step::Resolve { .. })
                if last.record.link.signer != verifier =>
            {
                Some(Self {
                    contract: contract.path.clone(),
                    pins: pins.clone(),
                    digest: last.digest,
                })
            }
            _ => None,
        })
    }

    /// The nonce shows that the tick began after the fix.
    async fn prove(self, runner: &Runner, cancel: &Cancel) -> Result<Tick> {
        let vars = self.pins.vars.clone().into();
        TickBuilder::new(runner, &Contract::load(&self.contract)?)
            .pinned(self.pins, vars)
            .skip_nothing()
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
    match runner.ledger.append_step(runner.key()?, id, &step) {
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
    runner.ledger.append_step(runner.key()?, id, &refusal)?;
    Err(Error::Refused(format!("cannot {attempt} {id}: {why}")))
}
