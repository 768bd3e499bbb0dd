//! One tick: plan, run, look again, sign, record.

mod attempt;
mod builder;
pub(crate) mod pins;
mod plan;
mod probes;
mod progress;
mod schedule;
mod seal;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

#[cfg(feature = "cli")]
pub(crate) use self::plan::load;
pub(crate) use self::{
    attempt::seed,
    plan::{Plan, PlannedCheck},
    probes::Probes,
    progress::Observer,
};
pub use self::{
    builder::TickBuilder,
    progress::{Cancel, Progress},
};
use crate::{
    TickId,
    capability::{Access, World},
    keys::Signer,
    ledger::Ledger,
    record::Pins,
    sandbox::Sandbox,
    system::task,
};

/// All that a tick needs. Each part opens on first use, and clones share them.
#[derive(Clone)]
pub(crate) struct Runner {
    pub sandbox: Arc<Sandbox>,
    pub signer: Arc<Signer>,
    pub ledger: Arc<Ledger>,
    pub access: Arc<Access>,
    pub observer: Observer,
}

impl Runner {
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
    /// What must still be as it was pinned, at the tick's end too.
    pins: Option<Pins>,
    cancel: CancellationToken,
    /// Keep every answer whole, for a bundle.
    keep_contents: bool,
}
