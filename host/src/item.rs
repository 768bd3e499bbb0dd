//! Items: work that one identity fixes and another closes.
//!
//! The rules of each step are the ledger's own triggers. This module gathers the
//! proof, asks the ledger, and records what it refuses.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    Contract, Error, Gate, Result, Tick, TickBuilder, TickId,
    contract::Vars,
    record::{ItemRecord, Pins, SignerId, Step},
    text,
    tick::{Observer, Plan, Probes},
};

/// An item, as its steps add up.
#[derive(Serialize)]
pub(crate) struct Item {
    pub id: String,
    pub title: String,
    pub state: &'static str,
    pub contract: String,
    pub fixer: Option<SignerId>,
    pub root_cause: Option<String>,
    pub verifier: Option<SignerId>,
    pub tick: Option<TickId>,
    pub evidence: Vec<Proof>,
    pub refused: usize,
    #[serde(skip)]
    pub steps: Vec<ItemRecord>,
}

#[derive(Serialize)]
pub(crate) struct Proof {
    pub kind: &'static str,
    pub check: String,
}

impl Gate {
    pub(crate) async fn open_item(
        &self,
        id: &str,
        title: &str,
        contract: &Contract,
        vars: Vars,
    ) -> Result<()> {
        if title.trim().is_empty() {
            return Err(Error::Usage(
                "an item needs a title that is not blank".into(),
            ));
        }
        let plan = Plan::new(
            self,
            contract,
            vars,
            Probes::read(contract)?,
            &Observer::default(),
        )
        .await?;
        let pins = Pins::take(&plan, &self.world(contract)?.root)?;
        self.take_step(
            id,
            Step::Open {
                title: text::one_line(title),
                contract: contract.id(),
                pins,
            },
        )
    }

    pub(crate) fn resolve_item(&self, id: &str, root_cause: Option<&str>) -> Result<()> {
        self.take_step(
            id,
            Step::Resolve {
                root_cause: root_cause.map(text::one_line),
            },
        )
    }

    /// Gives the tick, if it came to one, beside the ledger's answer.
    pub(crate) async fn close_item(
        &self,
        id: &str,
        prepare: impl FnOnce(TickBuilder) -> TickBuilder,
    ) -> Result<(Option<Tick>, Result<()>)> {
        let steps = self
            .0
            .ledger
            .item_entries(Some(id))?
            .into_iter()
            .map(|entry| (entry.record, entry.digest))
            .collect::<Vec<_>>();
        let taken: Vec<_> = steps
            .iter()
            .filter(|(record, _)| !matches!(record.step, Step::Refuse { .. }))
            .collect();
        let me = self.key()?.id();
        // Where the ledger is bound to refuse, spare the tick.
        let tick = match (taken.first().map(|(record, _)| &record.step), taken.last()) {
            (
                Some(Step::Open { contract, pins, .. }),
                Some((
                    ItemRecord {
                        step: Step::Resolve { .. },
                        link,
                        ..
                    },
                    resolve,
                )),
            ) if link.signer != me => {
                let run = async {
                    let mut tick = prepare(self.tick(&Contract::load(&contract.path)?))
                        .nonce(resolve.to_string());
                    (tick.vars, tick.pins) = (pins.vars.clone().into(), Some(pins.clone()));
                    tick.run().await
                };
                match run.await {
                    Err(error @ (Error::Contract(_) | Error::Usage(_) | Error::Refused(_))) => {
                        return Ok((None, self.refuse(id, "close", error.to_string(), None)));
                    }
                    other => Some(other?),
                }
            }
            _ => None,
        };
        let answer = self.take_step(
            id,
            Step::Close {
                proof: tick.as_ref().map(|tick| tick.id().clone()),
            },
        );
        Ok((tick, answer))
    }

    fn take_step(&self, id: &str, step: Step) -> Result<()> {
        if id.is_empty()
            || id.len() > 100
            || id.contains(char::is_whitespace)
            || text::one_line(id) != id
        {
            return Err(Error::Usage(format!(
                "{id:?} is no id for an item; use 1 to 100 characters, without spaces"
            )));
        }
        let (attempt, proof) = match &step {
            Step::Open { .. } => ("open", None),
            Step::Resolve { .. } => ("resolve", None),
            Step::Close { proof } | Step::Refuse { proof, .. } => ("close", proof.clone()),
        };
        match self.append_step(id, step) {
            Err(Error::Refused(why)) => self.refuse(id, attempt, why, proof),
            other => other,
        }
    }

    fn refuse(&self, id: &str, attempt: &str, why: String, proof: Option<TickId>) -> Result<()> {
        self.append_step(
            id,
            Step::Refuse {
                attempt: attempt.into(),
                why: text::one_line(&why),
                proof,
            },
        )?;
        Err(Error::Refused(format!("cannot {attempt} {id}: {why}")))
    }

    fn append_step(&self, id: &str, step: Step) -> Result<()> {
        self.0.ledger.append_step(self.key()?, id, step)
    }

    /// One item or all, in the order that they were opened.
    pub(crate) fn items(&self, id: Option<&str>) -> Result<Vec<Item>> {
        let ledger = &self.0.ledger;
        let (mut items, mut places) = (Vec::<Item>::new(), BTreeMap::new());
        for crate::ledger::ItemEntry { record, .. } in ledger.item_entries(id)? {
            if let Step::Open {
                title, contract, ..
            } = &record.step
            {
                places.insert(record.item.clone(), items.len());
                let (fixer, root_cause, verifier, tick, evidence, refused, steps) =
                    Default::default();
                let (id, title, contract) = (
                    record.item.clone(),
                    title.clone(),
                    contract.path.to_string(),
                );
                items.push(Item {
                    id,
                    title,
                    state: "open",
                    contract,
                    fixer,
                    root_cause,
                    verifier,
                    tick,
                    evidence,
                    refused,
                    steps,
                });
            }
            let Some(item) = places.get(&record.item).map(|&place| &mut items[place]) else {
                continue;
            };
            let signer = Some(record.link.signer.clone());
            match &record.step {
                Step::Open { .. } => {}
                Step::Refuse { .. } => item.refused += 1,
                Step::Resolve { root_cause } => {
                    (item.state, item.fixer, item.root_cause) =
                        ("resolved", signer, root_cause.clone())
                }
                Step::Close { proof } => {
                    let tick = ledger.tick(proof.as_deref().unwrap_or("none"))?;
                    let proofs = tick.checks.iter().filter_map(|check| {
                        Some(Proof {
                            kind: check.closure_kind()?,
                            check: check.name().into(),
                        })
                    });
                    (item.state, item.verifier, item.tick, item.evidence) =
                        ("closed", signer, proof.clone(), proofs.collect());
                }
            }
            item.steps.push(record);
        }
        Ok(items)
    }
}
