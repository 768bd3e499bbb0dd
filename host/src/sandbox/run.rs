//! One run of a probe: a fresh instance, under fuel, a deadline and a memory cap.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio_util::sync::CancellationToken;
use wasmtime::{Store, Trap, UpdateDeadline, WasmBacktrace, component::ResourceTableError};

use super::{
    Probe,
    bindings::{self, donegate::probe::types},
    limiter::{Limiter, OutOfMemory},
    probe::{Description, Linked},
    wasi::{Console, Wasi},
};
use crate::{
    Finding, Location, Reason,
    capability::{Broker, Flood, Recording, Source},
    record::{Grants, Limits, Outcome},
    system::task::joined,
    text::{
        self,
        units::{show_duration, show_size},
    },
};

/// What the guest may hand over in one call or one result.
const MAX_TRANSFER: usize = 16 << 20;
pub(super) const MAX_HANDLES: usize = 1000;
/// How long a stopped run gets to clean up. One that is stuck in the kernel is left behind.
const GRACE: Duration = Duration::from_secs(2);

/// What a store holds.
pub(super) struct Guest {
    pub broker: Arc<Broker>,
    pub console: Console,
    pub seed: [u8; 32],
    /// Made when the guest first calls WASI.
    pub wasi: Option<Box<Wasi>>,
    limiter: Limiter,
}

pub(crate) struct Job {
    pub options: String,
    pub limits: Limits,
    pub broker: Arc<Broker>,
    /// For WASI's random numbers, so that a replay draws the same.
    pub seed: [u8; 32],
}

pub(crate) struct Run {
    pub outcome: Outcome,
    pub record: Recording,
    pub usage: Usage,
}

#[derive(Default)]
pub(crate) struct Usage {
    pub fuel: u64,
    pub peak_memory: u64,
    pub duration: Duration,
    pub console: String,
    pub backtrace: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("stopped")]
struct Stopped;

impl Probe {
    pub async fn check(&self, job: Job) -> Run {
        let (broker, limits) = (job.broker.clone(), job.limits);
        let (result, usage) = self
            .linked
            .supervise(job, |instance, store, options| {
                Box::pin(instance.call_check(store, options))
            })
            .await;
        let record = broker.take_recording();
        let findings = match result {
            Ok(Ok(findings)) => Ok(findings.into_iter().map(Into::into).collect()),
            Ok(Err(error)) => obstacle(error),
            Err(error) => Err(classify(&error, limits, &record, &usage)),
        };
        let outcome = match (record.evidence.denial(), findings) {
            (Some(why), _) => Outcome::blocked(Reason::Denied, why),
            (None, Ok(findings)) => {
                Outcome::from_findings(findings, record.evidence.observed_anything())
            }
            (None, Err(blocked)) => blocked,
        };
        Run {
            outcome,
            record,
            usage,
        }
    }
}

type Call<T> = for<'a> fn(
    &'a bindings::Probe,
    &'a mut Store<Guest>,
    &'a str,
) -> futures_util::future::BoxFuture<'a, wasmtime::Result<T>>;

impl Linked {
    pub async fn describe(&self, limits: Limits) -> Result<Description, Outcome> {
        let broker = Arc::new(Broker::new(
            Source::Nothing,
            &Grants::default(),
            limits,
            CancellationToken::new(),
        ));
        let job = Job {
            options: String::new(),
            limits,
            broker: broker.clone(),
            seed: [0; 32],
        };
        let (result, usage) = self
            .supervise(job, |instance, store, _| {
                Box::pin(instance.call_describe(store))
            })
            .await;
        let record = broker.take_recording();
        let description = result.map_err(|error| classify(&error, limits, &record, &usage))?;
        let types::Description {
            name,
            version,
            summary,
            options_schema: schema,
        } = description;
        record.evidence.denial().map_or(
            Ok(Description {
                name,
                version,
                summary,
                schema,
            }),
            |why| Err(Outcome::blocked(Reason::Denied, why)),
        )
    }

    /// The guest gets a thread, so that neither its loops nor its blocking reads
    /// hold up anything else. From here we can always stop waiting for it.
    async fn supervise<T: Send + 'static>(
        &self,
        job: Job,
        call: Call<T>,
    ) -> (wasmtime::Result<T>, Usage) {
        let (linked, runtime, time) = (
            self.clone(),
            tokio::runtime::Handle::current(),
            job.limits.time(),
        );
        let brake = Brake {
            stop: job.broker.stop.clone(),
            engine: self.pre.engine(),
            armed: true,
        };
        let started = Instant::now();
        let mut thread =
            tokio::task::spawn_blocking(move || runtime.block_on(linked.execute(job, call)));

        let mut finished = brake
            .stop
            .run_until_cancelled(tokio::time::timeout(time, &mut thread))
            .await
            .and_then(Result::ok);
        let stopped = Instant::now();
        while finished.is_none() && stopped.elapsed() < GRACE {
            brake.pull();
            finished = tokio::time::timeout(Duration::from_millis(10), &mut thread)
                .await
                .ok();
        }
        { brake }.armed = false;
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
        let Job {
            options,
            limits,
            broker,
            seed,
        } = job;
        let (started, stop) = (Instant::now(), broker.stop.clone());
        let limiter = Limiter {
            limit: limits.memory,
            used: 0,
        };
        let mut store = Store::new(
            self.pre.engine(),
            Guest {
                broker,
                console: Console::default(),
                seed,
                wasi: None,
                limiter,
            },
        );
        store.limiter(|guest| &mut guest.limiter);
        store.set_hostcall_fuel(MAX_TRANSFER);
        store.set_max_component_handles(MAX_HANDLES);
        // The epoch moves only when some run is stopped. Each guest then checks whether it is the one.
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| match store.data().broker.stop.is_cancelled() {
            true => Err(Stopped.into()),
            false => Ok(UpdateDeadline::Continue(1)),
        });

        let work = async {
            store.set_fuel(limits.fuel)?;
            let instance = self.pre.instantiate_async(&mut store).await?;
            call(&instance, &mut store, &options).await
        };
        // A run that was stopped has no result, even if it limped to an end.
        let result = stop
            .run_until_cancelled(work)
            .await
            .filter(|_| !stop.is_cancelled())
            .unwrap_or_else(|| Err(Stopped.into()));
        let usage = Usage {
            fuel: limits
                .fuel
                .saturating_sub(store.get_fuel().unwrap_or_default()),
            peak_memory: store.data().limiter.used,
            duration: started.elapsed(),
            console: store.data().console.text(),
            backtrace: result
                .as_ref()
                .err()
                .and_then(|error| error.downcast_ref::<WasmBacktrace>())
                .map(|trace| text::clean(&trace.to_string(), 8000)),
        };
        (result, usage)
    }
}

/// Stops a guest, also when whoever waits for it is dropped.
struct Brake<'a> {
    stop: CancellationToken,
    engine: &'a wasmtime::Engine,
    armed: bool,
}

impl Brake<'_> {
    fn pull(&self) {
        self.stop.cancel();
        self.engine.increment_epoch();
    }
}

impl Drop for Brake<'_> {
    fn drop(&mut self) {
        if self.armed {
            self.pull();
        }
    }
}

/// What the probe's own error means for the check.
fn obstacle(error: types::Error) -> Result<Vec<Finding>, Outcome> {
    let failure = |name: &str, expected: &str, observed| {
        Ok(vec![Finding {
            name: name.into(),
            passed: false,
            expected: expected.into(),
            observed,
            location: None,
        }])
    };
    match error {
        types::Error::NotFound(why) => failure("subject", "it exists", why),
        types::Error::Invalid(why) => failure("subject", "it can be checked", why),
        types::Error::Denied(why) => Err(Outcome::blocked(Reason::Denied, &why)),
        types::Error::Unavailable(why) => Err(Outcome::blocked(Reason::Unavailable, &why)),
        types::Error::TooLarge(why) => Err(Outcome::blocked(Reason::TooLarge, &why)),
    }
}

fn classify(error: &wasmtime::Error, limits: Limits, record: &Recording, usage: &Usage) -> Outcome {
    let cause = error.root_cause().to_string();
    let trap = error.downcast_ref::<Trap>();
    // These caps have no public error type. Their words only choose between two reasons to be blocked.
    let is_cap = trap.is_none()
        && ["fuel allocated for hostcalls", "exceeds limit", "handles"]
            .iter()
            .any(|words| cause.contains(words));
    let (reason, message) = if error.is::<Stopped>() {
        let waiting = record
            .pending
            .as_ref()
            .map(|request| format!(", waiting on `{request}`"))
            .unwrap_or_default();
        (
            Reason::Time,
            format!(
                "the check ran out of its {}{waiting}; if that is not a hang, raise `limits.time`",
                show_duration(limits.time())
            ),
        )
    } else if trap == Some(&Trap::OutOfFuel) {
        (
            Reason::Fuel,
            format!(
                "the probe used up its {} fuel; if it is not looping, raise `limits.fuel`",
                limits.fuel
            ),
        )
    } else if error.is::<OutOfMemory>() {
        (
            Reason::Memory,
            format!(
                "the probe needs more than its {}; raise `limits.memory`",
                show_size(limits.memory)
            ),
        )
    } else if is_cap
        || error.is::<Flood>()
        || matches!(error.downcast_ref(), Some(ResourceTableError::Full))
    {
        (
            Reason::TooLarge,
            format!("the probe asked too much of the host: {cause}"),
        )
    } else {
        let last_words = usage
            .console
            .lines()
            .rfind(|line| !line.trim().is_empty() && !line.starts_with("note: "));
        let last_words = last_words
            .map(|line| format!(" after printing {:?}", text::clean(line, 300)))
            .unwrap_or_default();
        (
            Reason::Crashed,
            format!("the probe crashed ({cause}){last_words}; `donegate probe run` shows where"),
        )
    };
    Outcome::blocked(reason, &message)
}

impl From<types::Finding> for Finding {
    fn from(
        types::Finding {
            name,
            passed,
            expected,
            observed,
            location,
        }: types::Finding,
    ) -> Self {
        Self {
            name,
            passed,
            expected,
            observed,
            location: location.map(|types::Location { path, line, column }| Location {
                path,
                line,
                column,
            }),
        }
    }
}
