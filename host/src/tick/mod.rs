//! One tick: plan, run, look again, sign, record.

mod attempt;
mod builder;
pub(crate) mod clones;
pub(crate) mod derive;
mod expand;
mod group;
mod history;
mod pending;
pub(crate) mod pins;
mod plan;
mod probes;
mod progress;
mod review;
mod schedule;
mod seal;
pub(crate) mod subjects;
mod survey;
pub(crate) mod tasks;
mod terms;

use std::{
    path::Path,
    sync::{Arc, atomic::AtomicUsize},
};

use tokio_util::sync::CancellationToken;

#[cfg(feature = "cli")]
pub(crate) use self::plan::load;
pub(crate) use self::{
    attempt::seed,
    expand::ExpandedCheck,
    plan::{Plan, PlannedCheck},
    probes::Probes,
    progress::Observer,
    survey::{Judged, Surveyor},
};
pub use self::{
    builder::TickBuilder,
    progress::{Cancel, Progress},
    tasks::Task,
};
use crate::{
    Origin, Result, TickId,
    capability::{Access, World},
    contract::AddedTask,
    error::SystemContext,
    keys::{Key, Signer},
    ledger::Ledger,
    record::{Digest, request::Manifest},
    sandbox::Sandbox,
    system::task,
    turn::Caller,
};

/// All that a tick needs. Each part opens on first use, and clones share them.
#[derive(Clone)]
pub(crate) struct Runner {
    pub sandbox: Arc<Sandbox>,
    pub signer: Arc<Signer>,
    pub ledger: Arc<Ledger>,
    pub access: Arc<Access>,
    pub observer: Observer,
    pub caller: Caller,
}

impl Runner {
    /// The identity's key. One that has signed is made anew only if its public half is known:
    /// its entries would stop counting.
    pub fn key(&self) -> Result<&Key> {
        let identity = &self.signer.identity;
        // Asked twice, since another process may make the key and sign in between.
        if let Some(path) = self.signer.missing()
            && self.ledger.has_lost_key(identity)?
            && self.signer.missing().is_some()
        {
            return Err(format!(
                "it is gone, and the ledger has entries that `{identity}` signed; \
                 restore it from a backup, or move the ledger away to start afresh"
            ))
            .system_context(format_args!("read the key {}", path.display()));
        }
        self.signer.key()
    }

    /// For a record about the work in a folder.
    pub async fn origin(&self, folder: &Path) -> Origin {
        self.caller.origin(folder, self.access.head(folder).await)
    }

    /// Does work that hashes files or waits on the ledger, without holding up the caller's tasks.
    pub fn blocking<T, F>(&self, work: F) -> impl Future<Output = T> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Self) -> T + Send + 'static,
    {
        let runner = self.clone();
        task::blocking(move || work(&runner))
    }
}

/// What the checks of a running tick share.
struct Running {
    id: TickId,
    runner: Runner,
    plan: Plan,
    world: Arc<World>,
    nonce: Option<String>,
    origin: Origin,
    /// No file differed from the origin's commit as the tick began.
    began_clean: bool,
    past: history::Past,
    skips_nothing: bool,
    /// The files under `protect` as the tick began, if there are any.
    protected: Option<Manifest>,
    /// They must then be the same at the tick's end.
    is_pinned: bool,
    /// The digest of the work tree's files, if it is to be signed.
    files: Option<Digest>,
    cancel: CancellationToken,
    /// Keep every answer whole, for a bundle.
    keep_contents: bool,
    /// How many the checks have listed so far.
    items: AtomicUsize,
}

impl Running {
    fn task_of(&self, check: &PlannedCheck) -> Option<&AddedTask> {
        self.plan.contract.part_of(&check.parsed).task.as_deref()
    }
}
