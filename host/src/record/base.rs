//! The base: the commit that the work is compared with, which an agent cannot choose.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(utoipa::ToSchema))]
pub(crate) struct Base {
    pub commit: String,
    #[cfg_attr(feature = "cli", schema(inline))]
    pub source: BaseSource,
    /// Other trusted commits that it lacks. `tree` is then their merge.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged: Vec<String>,
    /// The id of its files. It has the edits that were not yet committed when a person approved.
    pub tree: String,
    /// The commit that is a base from now on, if the tick is done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vouches_for: Option<String>,
}

/// Why a commit is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(utoipa::ToSchema))]
pub(crate) enum BaseSource {
    Approved,
    Done,
    Remote,
    /// By the contract, where there is no history.
    Named,
    /// There is no history and no remote.
    Head,
}

impl fmt::Display for BaseSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Approved => "which was approved",
            Self::Done => "which was done",
            Self::Remote => "from the remote's default branch",
            Self::Named => "which the contract names",
            Self::Head => "which is HEAD, for want of an approval or a remote",
        })
    }
}

/// The work, as a person saw it when they approved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub commit: String,
    /// A git tree in the state folder, if some edits were not committed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited: Option<String>,
}
