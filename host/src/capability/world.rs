//! The world that requests are about, and how much of it the operator opens to them.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use tokio_util::sync::CancellationToken;

use super::{Root, User, git, http::Clients, process, workspace::History};
use crate::{
    Capability, Contract, Result,
    error::SystemContext,
    record::{
        Digest,
        request::{Manifest, Revision},
    },
    system::State,
};

/// What holds for every contract that one host runs.
pub(crate) struct Access {
    pub state: State,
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
    secret_variables: OnceLock<BTreeSet<String>>,
    history: OnceLock<History>,
    /// Where Python is to keep its bytecode, if that beside the sources is not to be trusted.
    pub(super) bytecode: OnceLock<PathBuf>,
}

impl World {
    /// Before any check has started.
    pub fn hide_from_commands(&self, variables: BTreeSet<String>) {
        self.secret_variables.get_or_init(|| variables);
    }

    pub(super) fn secret_variables(&self) -> impl Iterator<Item = &str> {
        self.secret_variables
            .get()
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    /// Before any check has started. Without it, there is no history.
    pub fn set_history(&self, history: History) {
        self.history.get_or_init(|| history);
    }

    pub(super) fn history(&self) -> &History {
        self.history.get_or_init(History::default)
    }

    /// Has commands run these files themselves, and no bytecode that claims to be theirs.
    pub fn distrust_bytecode(&self, protected: &Manifest) {
        if let Some(folder) = process::fresh_bytecode(&self.root, protected) {
            self.bytecode.get_or_init(|| folder);
        }
    }

    /// One digest for the content of the work tree, less what git ignores.
    pub async fn files_digest(&self) -> Result<Digest> {
        let watched = process::watch(&self.root, &[], &CancellationToken::new()).await;
        Ok(Digest::of(
            watched.system_context("read the work tree")?.bytes,
        ))
    }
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

    /// What is checked out around a folder, unless the operator denies git.
    pub async fn head(&self, folder: &Path) -> Option<Revision> {
        if self.denied.contains(&Capability::Git) {
            return None;
        }
        git::head(folder).await.map(|(_, head)| head)
    }

    pub fn world(self: &Arc<Self>, contract: &Contract) -> Result<Arc<World>> {
        let root = Root::open(contract.root(), self.state.folder().into())
            .system_context(format_args!("open {}", contract.root().display()))?;
        Ok(Arc::new(World {
            root,
            access: self.clone(),
            secret_variables: OnceLock::new(),
            history: OnceLock::new(),
            bytecode: OnceLock::new(),
        }))
    }
}
