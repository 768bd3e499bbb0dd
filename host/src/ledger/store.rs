//! The two places where a ledger can be.

use std::{
    fmt,
    sync::atomic::{AtomicBool, Ordering},
};

use super::{Tables, Wait, postgres, sqlite};
use crate::{Error, Result};

pub(super) struct Store {
    pub backend: Backend,
    /// The machine, or the server, failed the last write.
    is_failing: AtomicBool,
}

pub(super) enum Backend {
    /// One machine's own, with one chain.
    File(sqlite::File),
    /// A team's, with a chain that all write to, and those that machines have pushed.
    Server(postgres::Server),
}

impl Store {
    pub fn new(backend: Backend) -> Self {
        Self {
            backend,
            is_failing: AtomicBool::new(false),
        }
    }

    /// Entries may be added while `work` runs.
    pub fn read<T>(&self, wait: &Wait, work: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T> {
        match &self.backend {
            Backend::File(file) => file.read(wait, work),
            Backend::Server(server) => server.read(wait, work),
        }
    }

    /// Keeps all that `work` writes, or on an error none of it, and returns once that is on disk.
    /// No other writer runs meanwhile. After a lost connection, `work` may run again.
    pub fn write<T>(&self, wait: &Wait, work: impl FnMut(&Tables<'_>) -> Result<T>) -> Result<T> {
        let written = match &self.backend {
            Backend::File(file) => file.write(wait, work),
            Backend::Server(server) => server.write(wait, work),
        };
        let has_failed = matches!(written, Err(Error::System { .. }));
        self.is_failing.store(has_failed, Ordering::Relaxed);
        written
    }

    /// Succeeds if a write could now. It writes only to learn whether a failure is over.
    #[cfg(feature = "cli")]
    pub fn check_health(&self) -> Result<()> {
        let must_write = self.is_failing.load(Ordering::Relaxed);
        match &self.backend {
            Backend::File(file) => file.check_health(must_write)?,
            Backend::Server(server) => server.check_health(must_write)?,
        }
        if must_write {
            self.is_failing.store(false, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// With no password.
impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.backend {
            Backend::File(file) => file.path.display().fmt(f),
            Backend::Server(server) => f.write_str(server.name()),
        }
    }
}
