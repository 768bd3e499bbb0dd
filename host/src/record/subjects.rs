//! The work that a verdict is about, besides its contract.

use serde::{Deserialize, Serialize};

use super::request::Manifest;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Subjects {
    /// HEAD, if no file differed from it as the tick began, and as it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// What the contract has under `subjects`, filled in, and starting in its folder.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patterns: Vec<String>,
    #[serde(skip_serializing_if = "Manifest::is_empty")]
    pub files: Manifest,
    /// Why a pattern has no file in `files`. The verdict is then not done.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lacking: Vec<String>,
}

impl Subjects {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
