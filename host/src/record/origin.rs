//! Where a record was made, and for whom.

use serde::{Deserialize, Serialize};

/// Where a tick or an event took place. A part is `None` if it does not apply,
/// or if the record is from before it was kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Origin {
    /// The harness whose hook asked.
    pub harness: Option<String>,
    /// The harness's id for the conversation.
    pub conversation: Option<String>,
    /// The machine's name.
    pub host: Option<String>,
    /// Where the repository was cloned from, such as `github.com/acme/shop`. With no remote, it is
    /// the machine's name and the folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "cli", schema(nullable = false))]
    pub repository: Option<String>,
    /// The branch that was checked out.
    pub branch: Option<String>,
    /// The commit that was checked out.
    pub commit: Option<String>,
}
