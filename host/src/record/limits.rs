//! What one run of a probe may spend.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub fuel: u64,
    pub time_ms: u64,
    /// Bytes, over all memories and tables.
    pub memory: u64,
    /// Bytes of answers, over all requests.
    pub read: u64,
    /// HTTP requests. Only a check that may make some has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requests: Option<u64>,
    /// For compiling a custom probe that is not in the cache.
    pub compile_ms: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // Ten times what `expect` on a 64 MB JSON file takes.
            fuel: 100_000_000_000,
            time_ms: 60_000,
            // Holds the tree of such a file. Pages count against the machine only once touched.
            memory: 2 << 30,
            read: 4 << 30,
            requests: None,
            // A JavaScript component takes about 10 s on two cores.
            compile_ms: 120_000,
        }
    }
}

impl Limits {
    /// Enough for the links of a large page. `each` gives every item a run of its own.
    pub const REQUESTS: u64 = 1000;

    pub fn time(&self) -> Duration {
        Duration::from_millis(self.time_ms)
    }

    /// The host's own listing of items has bounds of its own on its requests.
    pub fn for_survey(self) -> Self {
        Self {
            requests: None,
            ..self
        }
    }

    /// The larger of each limit.
    pub fn widest(self, other: Self) -> Self {
        Self {
            fuel: self.fuel.max(other.fuel),
            time_ms: self.time_ms.max(other.time_ms),
            memory: self.memory.max(other.memory),
            read: self.read.max(other.read),
            requests: self.requests.max(other.requests),
            compile_ms: self.compile_ms.max(other.compile_ms),
        }
    }
}

/// The limits that a contract sets.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Overrides {
    pub fuel: Option<u64>,
    pub time: Option<Duration>,
    pub memory: Option<u64>,
    pub read: Option<u64>,
    pub requests: Option<u64>,
    pub compile: Option<Duration>,
}

impl Overrides {
    /// With `other`'s for those that it does not set.
    pub fn or(self, other: Self) -> Self {
        Self {
            fuel: self.fuel.or(other.fuel),
            time: self.time.or(other.time),
            memory: self.memory.or(other.memory),
            read: self.read.or(other.read),
            requests: self.requests.or(other.requests),
            compile: self.compile.or(other.compile),
        }
    }

    pub fn over(self, base: Limits) -> Limits {
        Limits {
            fuel: self.fuel.unwrap_or(base.fuel),
            time_ms: self.time.map_or(base.time_ms, millis),
            memory: self.memory.unwrap_or(base.memory),
            read: self.read.unwrap_or(base.read),
            requests: self.requests.or(base.requests),
            compile_ms: self.compile.map_or(base.compile_ms, millis),
        }
    }
}

fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX).max(1)
}
