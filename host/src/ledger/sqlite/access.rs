//! Getting at the file: opening it again when it has changed, and waiting for its lock.

use std::{
    path::PathBuf,
    sync::{Mutex, MutexGuard},
};

use super::Open;
use crate::{
    Result,
    ledger::{Tables, Wait},
    system::task::lock,
};

pub(in crate::ledger) struct File {
    pub path: PathBuf,
    /// Opened on first use, so that a command which needs no ledger makes none.
    open: Mutex<Option<Open>>,
}

impl File {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            open: Mutex::default(),
        }
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    pub fn read<T>(&self, wait: &Wait, work: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T> {
        self.when_ready(wait, |_| Ok(true), |open| work(&open.reader()))
    }

    pub fn write<T>(&self, wait: &Wait, work: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T> {
        self.when_ready(wait, Open::try_lock, |open| {
            open.write(|writer| work(writer))
        })
    }

    #[cfg(feature = "cli")]
    pub fn check_health(&self, must_write: bool) -> Result<()> {
        use crate::error::SystemContext;

        let action = format!("write to the ledger {}", self.path.display());
        if !self.exists() {
            return Err("it is gone").system_context(action);
        }
        match &*self.current()? {
            Some(open) if !open.is_writable() => {
                Err("its disk is full or read-only").system_context(action)
            }
            _ if !must_write => Ok(()),
            Some(open) if open.try_lock()? => open.write(|writer| writer.touch()),
            _ => Err("another program holds its lock").system_context(action),
        }
    }

    #[cfg(feature = "cli")]
    pub fn close(&self) {
        *lock(&self.open) = None;
    }

    /// It sleeps without the mutex, so that a writer who waits holds up no reader.
    fn when_ready<T>(
        &self,
        wait: &Wait,
        is_ready: fn(&Open) -> Result<bool>,
        work: impl FnOnce(&Open) -> Result<T>,
    ) -> Result<T> {
        loop {
            if let Some(open) = &*self.current()?
                && is_ready(open)?
            {
                return work(open);
            }
            wait.for_lock(self.path.display())?;
        }
    }

    /// The file that is at our path now. `None` while that is locked whole.
    fn current(&self) -> Result<MutexGuard<'_, Option<Open>>> {
        let mut open = lock(&self.open);
        open.take_if(|open| !open.is_in_place() || !open.is_writable());
        if open.is_none() {
            *open = Open::at(&self.path)?;
        }
        Ok(open)
    }
}
