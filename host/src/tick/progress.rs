//! Watching a tick, and ending it early.

use std::sync::Arc;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::Status;

/// Something that happened during a tick. None of it is a verdict: a check that
/// finished with a pass is still blocked if its evidence changes before the end.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Progress<'a> {
    /// A probe is not in the cache, and is being compiled.
    #[non_exhaustive]
    Compiling {
        /// Its name in the contract.
        probe: &'a str,
    },
    /// That probe's compile is over.
    #[non_exhaustive]
    Compiled {
        /// Its name in the contract.
        probe: &'a str,
    },
    /// A check has started.
    #[non_exhaustive]
    Started {
        /// Its name.
        check: &'a str,
    },
    /// A check did not pass, and will be tried again.
    #[non_exhaustive]
    Retrying {
        /// Its name.
        check: &'a str,
        /// How many times it has run.
        runs: u64,
        /// What was wrong, on one line.
        why: &'a str,
    },
    /// A check that started has finished.
    #[non_exhaustive]
    Finished {
        /// Its name.
        check: &'a str,
        /// How it came out.
        status: Status,
    },
}

/// Ends the ticks that were given it. Clones share the signal.
#[derive(Clone, Debug, Default)]
pub struct Cancel(pub(crate) CancellationToken);

impl Cancel {
    /// A signal that has not been given.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops every probe and command of those ticks.
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

type Observe = dyn Fn(Progress<'_>) + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct Observer(Option<Arc<Observe>>);

impl Observer {
    pub fn new(observe: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(observe)))
    }

    pub fn tell(&self, progress: Progress<'_>) {
        tracing::debug!(?progress);
        if let Some(observe) = &self.0 {
            observe(progress);
        }
    }
}
