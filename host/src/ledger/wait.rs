//! Waiting for the ledger's lock.

use std::{
    cell::Cell,
    fmt::Display,
    thread,
    time::{Duration, Instant},
};

use tokio_util::sync::CancellationToken;

use crate::{Error, Result, error::SystemContext};

/// Writers queue for a few milliseconds each. This long means that one is stuck.
const LOCK_WAIT: Duration = Duration::from_secs(60);
/// After this long we say what we wait for, and a cancelled tick gives up on its record.
const PATIENCE: Duration = Duration::from_secs(2);

/// Of one read or write, over all its attempts.
pub(super) struct Wait {
    started: Instant,
    has_warned: Cell<bool>,
    cancels: Vec<CancellationToken>,
}

impl Wait {
    pub fn new(cancel: &CancellationToken) -> Self {
        Self {
            started: Instant::now(),
            has_warned: Cell::new(false),
            cancels: vec![cancel.clone()],
        }
    }

    pub fn or(mut self, cancel: &CancellationToken) -> Self {
        self.cancels.push(cancel.clone());
        self
    }

    pub fn is_cancelled(&self) -> bool {
        self.started.elapsed() > PATIENCE
            && self.cancels.iter().any(CancellationToken::is_cancelled)
    }

    /// Sleeps until it is time for the next attempt, or says why there is none.
    pub fn for_lock(&self, ledger: impl Display) -> Result<()> {
        let waited = self.started.elapsed();
        if waited > LOCK_WAIT {
            return Err("another program has held its lock for a minute; end that one")
                .system_context(format_args!("use the ledger {ledger}"));
        }
        if waited > PATIENCE && !self.has_warned.replace(true) {
            tracing::warn!("waiting for another program to unlock the ledger {ledger}");
        }
        if self.is_cancelled() {
            return Err(Error::Cancelled);
        }
        thread::sleep((waited / 4).clamp(Duration::from_millis(1), Duration::from_millis(50)));
        Ok(())
    }
}
