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
