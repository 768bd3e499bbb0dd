//! WASI's clocks, whose readings are recorded, and its timers.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::{
    HostMonotonicClock, HostWallClock,
    clocks::WasiClocksView,
    p2::{DynPollable, Pollable, bindings::clocks::monotonic_clock, subscribe},
};

use super::Guest;
use crate::capability::{Broker, Clock};

/// In place of wasmtime's own, whose timers know only the real time.
pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    monotonic_clock::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

#[derive(Clone)]
pub(super) struct Clocks {
    broker: Arc<Broker>,
    started: Instant,
}

impl Clocks {
    pub fn new(broker: &Arc<Broker>) -> Self {
        Self {
            broker: broker.clone(),
            started: Instant::now(),
        }
    }
}

impl HostWallClock for Clocks {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(self.broker.clock(Clock::Wall, || {
            SystemTime::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .as_nanos() as u64
        }))
    }
}

impl HostMonotonicClock for Clocks {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.broker.clock(Clock::Monotonic, || {
            self.started.elapsed().as_nanos() as u64
        })
    }
}

impl monotonic_clock::Host for Guest {
    fn now(&mut self) -> wasmtime::Result<u64> {
        self.clocks().now()
    }

    fn resolution(&mut self) -> wasmtime::Result<u64> {
        self.clocks().resolution()
    }

    fn subscribe_duration(&mut self, duration: u64) -> wasmtime::Result<Resource<DynPollable>> {
        self.clocks().subscribe_duration(duration)
    }

    fn subscribe_instant(&mut self, when: u64) -> wasmtime::Result<Resource<DynPollable>> {
        let wait = when.saturating_sub(self.now()?);
        let end = match Instant::now().checked_add(Duration::from_nanos(wait)) {
            Some(end) if wait > 0 => end,
            _ => return self.subscribe_duration(wait),
        };
        let broker = self.broker.clone();
        let table = &mut self.wasi().table;
        let timer = table.push(Timer { broker, when, end })?;
        subscribe(table, timer)
    }
}

/// A replay's answers take no time. Its clock still shows what they took, so a timer that they
/// outlasted is due there too.
struct Timer {
    broker: Arc<Broker>,
    when: u64,
    end: Instant,
}

#[async_trait::async_trait]
impl Pollable for Timer {
    async fn ready(&mut self) {
        if self.broker.last_reading(Clock::Monotonic) < self.when {
            tokio::time::sleep_until(self.end.into()).await;
        }
    }
}
