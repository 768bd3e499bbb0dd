//! Where a record was made, and for whom.

use std::path::Path;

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
    /// The contract's folder in that repository. At its top, it is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "cli", schema(nullable = false))]
    pub folder: Option<String>,
    /// The branch that was checked out.
    pub branch: Option<String>,
    /// The commit that was checked out.
    pub commit: Option<String>,
}

impl Origin {
    /// What to call a contract in all clones. By default it has its folder's name, and at the top
    /// of a repository each clone and work tree has another. The repository's then stands for it.
    pub(crate) fn common_name<'a>(&'a self, name: &'a str, folder: &Path) -> &'a str {
        match (&self.repository, self.folder.as_deref()) {
            (Some(repository), Some("")) if folder.ends_with(name) => {
                let last = repository.rsplit('/').next().unwrap_or_default();
                last.strip_suffix(".git").unwrap_or(last)
            }
            _ => name,
        }
    }
}
