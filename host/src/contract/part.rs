//! One of the contracts that a tick covers, with all that it includes.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::ContractFile;
use crate::record::Overrides;

/// The top contract, or a member.
#[derive(Debug)]
pub(crate) struct Part {
    pub file: Arc<ContractFile>,
    /// A member's, from the top contract's.
    pub folder: Option<String>,
    /// What the names of its checks start with.
    pub prefix: String,
    pub protect: Protect,
    pub(super) limits: Overrides,
    /// The full name of each variable that it, or a member above it, has a default for.
    pub(super) own_vars: BTreeMap<String, String>,
}

#[derive(Debug, Default)]
pub(crate) struct Protect {
    pub patterns: Vec<String>,
    /// Those of the patterns that must match nothing.
    pub absent: Vec<String>,
}

impl Part {
    /// Where its paths start.
    pub(super) fn folder_path(&self) -> &Path {
        self.file.path.folder()
    }

    /// The name that one of its variables has in the whole contract.
    pub(super) fn full_name<'a>(&'a self, variable: &'a str) -> &'a str {
        self.own_vars.get(variable).map_or(variable, String::as_str)
    }
}
