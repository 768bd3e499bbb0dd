//! One run of a probe: a fresh instance, under fuel, a deadline and a memory cap.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use wasmtime::{Engine, Store, UpdateDeadline, WasmBacktrace};

use super::{
    bindings::{self, ProbePre},
    budget::{MemoryBudget, Share},
    console::Console,
    limiter::Limiter,
    wasi::Wasi,
};
use crate::{
    capability::{Broker, Source},
    record::ResolvedCheck,
    system::task::joined,
    text,
};

/// What the guest may hand over in one call or one result.
const MAX_TRANSFER: usize = 16 << 20;
pub(super) const MAX_HANDLES: usize = 1000;
/// How long a stopped run gets to clean up. One that is stuck in the kernel is left behind.
const GRACE: Duration = Duration::from_secs(2);

/// A component with its imports resolved.
#[derive(Clone)]
pub(super) struct Linked {
    pub pre: ProbePre<Guest>,
    /// Built by componentize-py.
    pub is_python: bool,
}

/// What a store holds.
pub(super) struct Guest {
    pub broker: Arc<Broker>,
    pub console: Console,
    pub seed: [u8; 32],
    pub is_python: bool,
    /// Made when the guest first calls WASI.
    pub wasi: Option<Box<Wasi>>,
    limiter: Limiter,
}

/// What one run is given. Its limits are its broker's.
pub(crate) struct Job {
    options: String,
    pub(super) broker: Arc<Broker>,
    seed: [u8; 32],
    share: Arc<Share>,
}

impl Job {
    /// `stop` ends the run. `seed` is for WASI's random numbers, so that a replay draws the same.
    pub fn new(
        check: &ResolvedCheck,
        source: Source,
        stop: CancellationToken,
        seed: [u8; 32],
        budget: &MemoryBudget,
    ) -> Self {
        Self {
            options: text::json(&check.options),
            broker: Arc::new(Broker::new(source, &check.grants, check.limits, stop)),
            seed,
            share: Arc::new(budget.share()),
        }
    }
}

#[derive(Default)]
pub(crate) struct Usage {
    pub fuel: u64,
    pub peak_memory: u64,
    pub duration: Duration,
    pub console: String,
    pub backtrace: Option<String>,
}

/// The run was out of time, or its tick was cancelled.
#[derive(Debug, thiserror::Error)]
#[error("stopped")]
pub(super) struct Stopped;

/// The probe gave up, in its own words.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Crash(pub String);

/// Calls one export of an instance, with the job's options.
type Call<T> = for<'a> fn(
    &'a bindings::Probe,
    &'a mut Store<Guest>,
    &'a str,
) -> BoxFuture<'a, wasmtime::Result<T>>;

impl Linked {
    /// The guest gets a thread, so that neither its loops nor its blocking reads
    /// hold up anything else. From here we can always stop waiting for it.
    pub async fn run<T: Send + 'static>(
        &self,
        job: Job,
        call: Call<T>,
    ) -> (wasmtime::Result<T>, Usage) {
        let started = Instant::now();
        let (time, share) = (job.broker.limits.time(), job.share.clone());
        let brake = Brake::new(job.broker.stop.clone(), self.pre.engine());
        let (linked, runtime) = (self.clone(), tokio::runtime::Handle::current());
        let mut thread =
            tokio::task::spawn_blocking(move || runtime.block_on(linked.execute(job, call)));

        let mut finished = None;
        while finished.is_none() && !brake.stop.is_cancelled() {
            // The wait for other runs' memory is none of this one's doing.
            let spent = started.elapsed().saturating_sub(share.waited());
            let Some(left) = time.checked_sub(spent) else {
                break;
            };
            let waiting = brake.stop.run_until_cancelled(timeout(left, &mut thread));
            finished = waiting.await.and_then(Result::ok);
        }
        let stopped = Instant::now();
        while finished.is_none() && stopped.elapsed() < GRACE {
            brake.pull();
            finished = timeout(Duration::from_millis(10), &mut thread).await.ok();
        }
        brake.release();
        share.release();
        match finished {
            Some(result) => joined(result).await,
            None => (
                Err(Stopped.into()),
                Usage {
                    duration: started.elapsed(),
                    ..Usage::default()
                },
            ),
        }
    }

    async fn execute<T>(&self, job: Job, call: Call<T>) -> (wasmtime::Result<T>, Usage) {
        let started = Instant::now();
        let fuel = job.broker.limits.fuel;
        let mut store = self.store(&job);
        let work = async {
            store.set_fuel(fuel)?;
            let instance = self.pre.instantiate_async(&mut store).await?;
            call(&instance, &mut store, &job.options).await
        };
        let stop = &job.broker.stop;
        let result = match stop.run_until_cancelled(work).await {
            Some(result) if !stop.is_cancelled() => result,
            // A run that was stopped has no result, even if it limped to an end.
            _ => Err(Stopped.into()),
        };
        let usage = Usage {
            fuel: fuel.saturating_sub(store.get_fuel().unwrap_or_default()),
            peak_memory: job.share.bytes(),
            duration: started.elapsed(),
            console: store.data().console.text(),
            backtrace: result.as_ref().err().and_then(backtrace),
        };
        (result, usage)
    }

    fn store(&self, job: &Job) -> Store<Guest> {
        let guest = Guest {
            broker: job.broker.clone(),
            console: Console::default(),
            seed: job.seed,
            is_python: self.is_python,
            wasi: None,
            limiter: Limiter {
                limit: job.broker.limits.memory,
                share: job.share.clone(),
            },
        };
        let mut store = Store::new(self.pre.engine(), guest);
        store.limiter_async(|guest| &mut guest.limiter);
        store.set_hostcall_fuel(MAX_TRANSFER);
        store.set_max_component_handles(MAX_HANDLES);
        // The epoch moves only when some run is stopped. Each guest then asks if it is the one.
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            if store.data().broker.stop.is_cancelled() {
                return Err(Stopped.into());
            }
            Ok(UpdateDeadline::Continue(1))
        });
        store
    }
}

fn backtrace(error: &wasmtime::Error) -> Option<String> {
    let trace: &WasmBacktrace = error.downcast_ref()?;
    Some(text::clean(&trace.to_string(), 8000))
}

/// Stops a guest, also when whoever waits for it is dropped.
struct Brake<'a> {
    stop: CancellationToken,
    engine: &'a Engine,
    is_armed: bool,
}

impl<'a> Brake<'a> {
    fn new(stop: CancellationToken, engine: &'a Engine) -> Self {
        Self {
            stop,
            engine,
            is_armed: true,
        }
    }

    fn pull(&self) {
        self.stop.cancel();
        self.engine.increment_epoch();
    }

    /// Lets go without pulling.
    fn release(mut self) {
        self.is_armed = false;
    }
}

impl Drop for Brake<'_> {
    fn drop(&mut self) {
        if self.is_armed {
            self.pull();
        }
    }
}
