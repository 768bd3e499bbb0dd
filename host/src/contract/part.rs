//! One of the contracts that a tick covers, with all that it includes.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use super::{AddedTask, ContractFile, confine::Setting};
use crate::record::Overrides;

/// The top contract, a member or a task.
#[derive(Debug)]
pub(crate) struct Part {
    pub file: Arc<ContractFile>,
    /// A member's, from the top contract's.
    pub folder: Option<String>,
    /// Where its paths start.
    pub(super) root: PathBuf,
    pub task: Option<Arc<AddedTask>>,
    /// What the names of its checks start with.
    pub prefix: String,
    pub protect: Protect,
    pub(super) subjects: Vec<String>,
    pub(super) limits: Overrides,
    /// With what it inherits.
    pub(super) confine: Setting,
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
    /// A task's variables were settled as it started, and are no part of the contract's.
    pub(super) fn settled(&self, variable: &str) -> Option<&String> {
        self.task.as_ref()?.criteria.vars.get(variable)
    }

    /// The name that one of its variables has in the whole contract.
    pub(super) fn full_name<'a>(&'a self, variable: &'a str) -> &'a str {
        self.own_vars.get(variable).map_or(variable, String::as_str)
    }
}
