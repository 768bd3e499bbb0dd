//! What the host looked at to decide which checks run.

use serde::{Deserialize, Serialize};

use super::{Base, CheckName, Digest, Grants};

/// The evidence for one check's `when` or `each`. All its results rest on that, besides their own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Survey {
    pub check: CheckName,
    pub key: SurveyKey,
    /// A member's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    pub grants: Grants,
    pub evidence: Digest,
    /// What `changed` was measured from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Base>,
    /// The tree of an earlier base that it was measured from too, since the check had not passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// The check ran for another reason than a change that its `when` names.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ran_anyway: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum SurveyKey {
    When,
    Each,
}
