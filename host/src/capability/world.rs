//! The world that requests are about, and how much of it the operator opens to them.

use std::sync::Arc;

use super::{Root, User, http::Clients};
use crate::{Capability, Contract, Result, error::SystemContext, system::State};

/// What holds for every contract that one host runs.
pub(crate) struct Access {
    state: State,
    /// Kinds that the operator denies, whatever a contract grants.
    pub(super) denied: Vec<Capability>,
    pub(super) run_as: Option<User>,
    pub(super) clients: Clients,
}

/// What all the checks of one tick share.
pub(crate) struct World {
    pub root: Root,
    pub(super) access: Arc<Access>,
    /// The variables that hold secrets, which no command inherits.
    pub(super) secret_variables: Vec<String>,
}

impl Access {
    pub fn new(state: State, denied: Vec<Capability>, run_as: Option<User>) -> Self {
        Self {
            state,
            denied,
            run_as,
            clients: Clients::default(),
        }
    }

    pub fn world(self: &Arc<Self>, contract: &Contract) -> Result<Arc<World>> {
        let root = Root::open(contract.root(), self.state.folder().into())
            .system_context(format_args!("open {}", contract.root().display()))?;
        let secrets = contract
            .checks()
            .iter()
            .flat_map(|check| check.secret_headers.values());
        Ok(Arc::new(World {
            root,
            access: self.clone(),
            secret_variables: secrets.cloned().collect(),
        }))
    }
}
