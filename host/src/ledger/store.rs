//! The two places where a ledger can be.

use std::fmt;

use super::{Tables, Wait, postgres, sqlite};
use crate::Result;

pub(super) enum Store {
    /// One machine's own, with one chain.
    File(sqlite::File),
    /// A team's, with a chain that all write to, and those that machines have pushed.
    Server(postgres::Server),
}

impl Store {
    pub fn exists(&self) -> bool {
        match self {
            Self::File(file) => file.exists(),
            Self::Server(_) => true,
        }
    }

    /// Entries may be added while `work` runs.
    pub fn read<T>(&self, wait: &Wait, work: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T> {
        match self {
            Self::File(file) => file.read(wait, work),
            Self::Server(server) => server.read(wait, work),
        }
    }

    /// Keeps all that `work` writes, or on an error none of it, and returns once that is on disk.
    /// No other writer runs meanwhile. After a lost connection, `work` may run again.
    pub fn write<T>(&self, wait: &Wait, work: impl FnMut(&Tables<'_>) -> Result<T>) -> Result<T> {
        match self {
            Self::File(file) => file.write(wait, work),
            Self::Server(server) => server.write(wait, work),
        }
    }

    /// Succeeds if a write could now. It waits for no lock.
    #[cfg(feature = "cli")]
    pub fn check_health(&self) -> Result<()> {
        match self {
            Self::File(file) => file.check_health(),
            Self::Server(server) => server.check_health(),
        }
    }
}

/// With no password.
impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(file) => file.path.display().fmt(f),
            Self::Server(server) => f.write_str(server.name()),
        }
    }
}
