//! Getting at the store: opening it again when its file has changed, and waiting for its lock.

use std::{
    sync::{MutexGuard, atomic::Ordering},
    thread,
    time::{Duration, Instant},
};

use tokio_util::sync::CancellationToken;

use super::{Ledger, Store, Tables};
use crate::{Error, Result, error::SystemContext, system::task::lock};

/// Writers queue for a few milliseconds each. This long means that one is stuck.
const LOCK_WAIT: Duration = Duration::from_secs(60);
/// After this long we say what we wait for, and a cancelled tick gives up on its record.
const PATIENCE: Duration = Duration::from_secs(2);

impl Ledger {
    pub(super) fn with_store<T>(&self, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        self.when_ready(&CancellationToken::new(), |_| Ok(true), work)
    }

    pub(super) fn write<T>(&self, work: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T> {
        self.write_unless(&CancellationToken::new(), work)
    }

    /// No other writer runs meanwhile. `cancel` ends only a long wait for the lock.
    pub(super) fn write_unless<T>(
        &self,
        cancel: &CancellationToken,
        work: impl FnOnce(&Tables<'_>) -> Result<T>,
    ) -> Result<T> {
        let written = self.when_ready(cancel, Store::try_lock, |store| store.write(work));
        self.is_failing.store(
            matches!(written, Err(Error::System { .. })),
            Ordering::Relaxed,
        );
        written
    }

    /// It waits for no lock, and writes only to learn whether a failure is over.
    #[cfg(feature = "cli")]
    pub fn check_health(&self) -> Result<()> {
        let action = format!("write to the ledger {}", self.path.display());
        if !self.exists() {
            return Err("it is gone").system_context(action);
        }
        let is_failing = self.is_failing.load(Ordering::Relaxed);
        match &*self.current()? {
            Some(store) if !store.is_writable() => {
                Err("its disk is full or read-only").system_context(action)
            }
            _ if !is_failing => Ok(()),
            Some(store) if store.try_lock()? => {
                store.write(|tables| tables.touch())?;
                self.is_failing.store(false, Ordering::Relaxed);
                Ok(())
            }
            _ => Err("another program holds its lock").system_context(action),
        }
    }

    /// From now on, whoever cannot get the lock soon is cancelled.
    #[cfg(feature = "cli")]
    pub fn stop_waiting(&self) {
        self.give_up.cancel();
    }

    #[cfg(feature = "cli")]
    pub fn close(&self) {
        *lock(&self.store) = None;
    }

    /// It sleeps without the mutex, so that a writer who waits holds up no reader.
    fn when_ready<T>(
        &self,
        cancel: &CancellationToken,
        is_ready: fn(&Store) -> Result<bool>,
        work: impl FnOnce(&mut Store) -> Result<T>,
    ) -> Result<T> {
        let started = Instant::now();
        let mut has_warned = false;
        loop {
            if let Some(store) = &mut *self.current()?
                && is_ready(store)?
            {
                return work(store);
            }
            let (waited, path) = (started.elapsed(), self.path.display());
            if waited > LOCK_WAIT {
                return Err("another program has held its lock for a minute; end that one")
                    .system_context(format_args!("use the ledger {path}"));
            }
            if waited > PATIENCE && !std::mem::replace(&mut has_warned, true) {
                tracing::warn!("waiting for another program to unlock the ledger {path}");
            }
            if waited > PATIENCE && (cancel.is_cancelled() || self.give_up.is_cancelled()) {
                return Err(Error::Cancelled);
            }
            thread::sleep((waited / 4).clamp(Duration::from_millis(1), Duration::from_millis(50)));
        }
    }

    /// The store for the file that is at our path now. `None` while that is locked whole.
    fn current(&self) -> Result<MutexGuard<'_, Option<Store>>> {
        let mut store = lock(&self.store);
        store.take_if(|store| !store.is_in_place() || !store.is_writable());
        if store.is_none() {
            *store = Store::open(&self.path)?;
        }
        Ok(store)
    }
}
