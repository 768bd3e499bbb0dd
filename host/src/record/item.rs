//! The steps of an item: work that one identity fixes and another closes.

use serde::{Deserialize, Serialize};

use super::{ContractId, Digest, Link, Pins, Predicate, TickId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ItemRecord {
    pub item: String,
    #[serde(flatten)]
    pub step: Step,
    #[serde(flatten)]
    pub link: Link,
}

#[derive(Clone, Debug, Serialize, Deserialize, strum::EnumDiscriminants)]
#[serde(tag = "step", rename_all = "kebab-case")]
#[strum_discriminants(
    name(StepKind),
    derive(strum::Display, strum::EnumString),
    strum(serialize_all = "kebab-case")
)]
pub(crate) enum Step {
    Open {
        title: String,
        contract: ContractId,
        pins: Pins,
    },
    Resolve {
        root_cause: Option<String>,
    },
    Close {
        proof: Option<TickId>,
    },
    Refuse {
        attempt: String,
        why: String,
        proof: Option<TickId>,
    },
}

impl Step {
    pub fn kind(&self) -> StepKind {
        self.into()
    }

    /// The tick that a closure offers, or offered, as its proof.
    pub fn proof(&self) -> Option<&TickId> {
        match self {
            Self::Close { proof } | Self::Refuse { proof, .. } => proof.as_ref(),
            Self::Open { .. } | Self::Resolve { .. } => None,
        }
    }
}

impl Predicate for ItemRecord {
    const TYPE: &str = "urn:donegate:item:v1";

    fn subject(&self) -> (&str, Digest) {
        (&self.item, Digest::of(&self.item))
    }
}
