//! Items: work that one identity fixes and another closes.

mod steps;

use std::collections::HashMap;

use serde::Serialize;

pub use self::steps::Closing;
pub(crate) use self::steps::{close, open, resolve};
use crate::{
    ContractPath, Result, Tick,
    ledger::{ItemEntry, Ledger},
    record::{ItemRecord, SignerId, Step, StepKind},
};

/// How far an item has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum ItemState {
    /// Nobody has claimed a fix.
    Open,
    /// Someone has, and nobody has verified it.
    Resolved,
    /// Someone else ran its contract after the fix, and that was done.
    Closed,
}

/// An item, as its steps add up. See [`Gate::items`](crate::Gate::items).
#[derive(Clone, Debug)]
pub struct Item {
    id: String,
    title: String,
    contract: ContractPath,
    /// From its opening on, the refused ones too.
    pub(crate) steps: Vec<ItemRecord>,
    proof: Option<Tick>,
}

impl Item {
    /// The id that it was opened with.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What is wrong.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The contract that it pins.
    pub fn contract(&self) -> &ContractPath {
        &self.contract
    }

    /// How far it has come.
    pub fn state(&self) -> ItemState {
        if self.last(StepKind::Close).is_some() {
            ItemState::Closed
        } else if self.last(StepKind::Resolve).is_some() {
            ItemState::Resolved
        } else {
            ItemState::Open
        }
    }

    /// The identity that last resolved it.
    pub fn fixer(&self) -> Option<&str> {
        Some(&self.signer_of(StepKind::Resolve)?.name)
    }

    /// Why it was wrong, if the fixer said.
    pub fn root_cause(&self) -> Option<&str> {
        match &self.last(StepKind::Resolve)?.step {
            Step::Resolve { root_cause } => root_cause.as_deref(),
            _ => None,
        }
    }

    /// The identity that closed it.
    pub fn verifier(&self) -> Option<&str> {
        Some(&self.signer_of(StepKind::Close)?.name)
    }

    /// The tick that closed it.
    pub fn proof(&self) -> Option<&Tick> {
        self.proof.as_ref()
    }

    /// How many steps were tried and refused.
    pub fn refused(&self) -> usize {
        self.steps
            .iter()
            .filter(|record| record.step.kind() == StepKind::Refuse)
            .count()
    }

    pub(crate) fn signer_of(&self, kind: StepKind) -> Option<&SignerId> {
        Some(&self.last(kind)?.link.signer)
    }

    fn last(&self, kind: StepKind) -> Option<&ItemRecord> {
        self.steps.iter().rfind(|record| record.step.kind() == kind)
    }
}

/// One item or all, in the order that they were opened.
pub(crate) fn list(ledger: &Ledger, id: Option<&str>) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    let mut places = HashMap::new();
    for ItemEntry { record, .. } in ledger.item_entries(id)? {
        if let Step::Open {
            title, contract, ..
        } = &record.step
        {
            places.insert(record.item.clone(), items.len());
            items.push(Item {
                id: record.item.clone(),
                title: title.clone(),
                contract: contract.path.clone(),
                steps: Vec::new(),
                proof: None,
            });
        }
        // A refusal may be about an id that was not open.
        let Some(&place) = places.get(&record.item) else {
            continue;
        };
        if let Step::Close { proof } = &record.step {
            items[place].proof = Some(ledger.tick(proof.as_deref().unwrap_or("none"))?);
        }
        items[place].steps.push(record);
    }
    Ok(items)
}
