//! The broker: it takes every request of one run, and keeps the recording of them.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::{
    Tape, World,
    authorise::{Authorised, Permissions},
    http,
    perform::Allowance,
    process::{self, Confined},
    within,
};
use crate::{
    record::{
        Answer, Base, Contents, Evidence, Exchange, Grants, Limits, Payload,
        request::{Fault, HttpRequest, Request},
    },
    system::task::lock,
    text::{self, url::parse_url},
};

/// What the recording of one run may hold. It fits a listing and a read for each
/// of 250,000 files.
const MAX_RECORDING: usize = 96 << 20;
/// What an exchange takes up, besides the text of its request.
const EXCHANGE_SIZE: usize = 256;
/// Compiling a glob recurses on its braces, on the guest's stack, and cannot be interrupted.
const MAX_BRACES: usize = 64;
const MAX_GLOB: usize = 4096;
const MAX_GLOBS: usize = 256;
/// Of one run's requests.
const MAX_IN_FLIGHT: usize = 16;
/// Past this, a clock steps on by itself and the recording stops growing.
const MAX_CLOCK_READINGS: usize = 10_000;

/// Where a run's answers come from.
pub(crate) enum Source {
    Live {
        world: Arc<World>,
        /// Keep every answer whole, for a bundle.
        keep_contents: bool,
    },
    /// For a probe's tests. Grants hold as they do live.
    #[cfg(feature = "cli")]
    Stubbed {
        world: Arc<World>,
        stubs: Stubs,
    },
    Replay(Mutex<Tape>),
    /// For `describe`, which has no grants.
    Nothing,
}

/// Answers a request, or leaves it to the world.
#[cfg(feature = "cli")]
pub(crate) type Stubs = Box<dyn Fn(&Request) -> Option<Result<Payload, Fault>> + Send + Sync>;

/// The probe has asked for more than it may.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Flood {
    #[error("the probe made too many requests, or too large ones; split the check")]
    Recording,
    #[error(
        "the check needs more than its {0} HTTP requests; if it is not looping, raise `limits.requests`"
    )]
    Http(u64),
}

pub(crate) struct Broker {
    source: Source,
    permissions: Permissions,
    pub limits: Limits,
    /// Ends blocking work when the run is over.
    pub stop: CancellationToken,
    http: http::Session,
    commands: process::Session,
    recording: Mutex<Recording>,
}

#[derive(Default)]
pub(crate) struct Recording {
    pub evidence: Evidence,
    pub contents: Contents,
    /// The request that is under way, to name when time runs out.
    pub pending: Option<Request>,
    /// After a replay: how the run strayed from its tape, if it did.
    pub strayed: Option<String>,
    /// What the probe was given to compare the work with.
    pub base: Option<Base>,
    /// What the probe leaves to a person.
    pub question: Option<String>,
    /// How long a server asked us to stay away.
    pub retry_after: Option<Duration>,
    pub warnings: Vec<String>,
    pub confined: Confined,
    /// It blocks the check even where the probe was not trapped, as under `wasi:http`.
    pub flood: Option<Flood>,
    /// Why a look through `wasi:filesystem` got no answer. It blocks the check.
    pub failed_look: Option<Fault>,
    size: usize,
    http_requests: u64,
    bytes_read: u64,
    last_clock: [u64; 2],
}

#[derive(Clone, Copy)]
pub(crate) enum Clock {
    Wall,
    Monotonic,
}

impl Broker {
    pub fn new(source: Source, grants: &Grants, limits: Limits, stop: CancellationToken) -> Self {
        Self {
            source,
            permissions: Permissions::new(grants),
            limits,
            stop,
            http: http::Session::default(),
            commands: process::Session::default(),
            recording: Mutex::default(),
        }
    }

    /// A denial is a value that the probe receives. A flood is a trap.
    pub async fn call(&self, request: Request) -> Result<Result<Bytes, Fault>, Flood> {
        Ok(self.call_whole(request).await?.map(|payload| payload.bytes))
    }

    /// With what goes beside the bytes.
    pub async fn call_whole(&self, request: Request) -> Result<Result<Payload, Fault>, Flood> {
        let allowance = self.meter(&request)?;
        lock(&self.recording).pending = Some(request.clone());
        let result = self.answer(&request, allowance).await;
        self.record(request, &result);
        Ok(result)
    }

    /// Performs several at once. They are recorded in their own order, whichever ends first, so
    /// that a replay is told the same.
    pub async fn call_all(
        &self,
        requests: Vec<Request>,
    ) -> Result<Vec<Result<Bytes, Fault>>, Flood> {
        let performed = stream::iter(requests.clone()).map(|request| async move {
            let allowance = self.meter(&request)?;
            Ok::<_, Flood>(self.answer(&request, allowance).await)
        });
        let mut performed = performed.buffered(MAX_IN_FLIGHT);
        let (mut answers, mut room) = (Vec::new(), self.room());
        for request in requests {
            lock(&self.recording).pending = Some(request.clone());
            let Some(result) = performed.try_next().await? else {
                break;
            };
            let result = result.and_then(|payload| within(room, &request, payload));
            room -= result
                .as_ref()
                .map_or(0, |payload| payload.bytes.len() as u64);
            self.record(request, &result);
            answers.push(result.map(|payload| payload.bytes));
        }
        Ok(answers)
    }

    /// For answers. What cannot fit in the probe is not worth holding in the host.
    fn room(&self) -> u64 {
        let bytes_read = lock(&self.recording).bytes_read;
        let unread = self.limits.read.saturating_sub(bytes_read);
        unread.min(self.limits.memory)
    }

    fn meter(&self, request: &Request) -> Result<Allowance<'_>, Flood> {
        let bytes = self.room();
        let mut recording = lock(&self.recording);
        recording.count(request, self.limits);
        if let Some(flood) = recording.flood {
            return Err(flood);
        }
        Ok(Allowance {
            bytes,
            time: self.limits.time(),
            stop: &self.stop,
            http: &self.http,
            commands: &self.commands,
        })
    }

    async fn answer(&self, request: &Request, allowance: Allowance<'_>) -> Result<Payload, Fault> {
        match &self.source {
            Source::Live { world, .. } => self.authorise(world, request)?.perform(allowance).await,
            #[cfg(feature = "cli")]
            Source::Stubbed { world, stubs } => {
                let authorised = self.authorise(world, request)?;
                match stubs(request) {
                    Some(answer) => within(allowance.bytes, request, answer?),
                    None => authorised.perform(allowance).await,
                }
            }
            Source::Replay(tape) => lock(tape).play(request),
            Source::Nothing => Err(Fault::Denied("`describe` may ask for nothing".into())),
        }
    }

    fn authorise<'a>(
        &'a self,
        world: &'a World,
        request: &'a Request,
    ) -> Result<Authorised<'a>, Fault> {
        self.permissions
            .authorise(world, request)
            .map_err(Fault::Denied)
    }

    fn record(&self, request: Request, result: &Result<Payload, Fault>) {
        let answer = Answer::of(result);
        let mut recording = lock(&self.recording);
        // A request that was cut short is still what the run was waiting on.
        if !self.stop.is_cancelled() {
            recording.pending = None;
        }
        recording.size += answer.summary().len();
        if let (Ok(payload), Some(digest)) = (result, answer.digest()) {
            recording.bytes_read += payload.bytes.len() as u64;
            recording.warnings.extend(payload.warning.clone());
            let keeps_all = matches!(
                self.source,
                Source::Live {
                    keep_contents: true,
                    ..
                }
            );
            if keeps_all || matches!(request, Request::Watch { .. }) {
                recording.contents.insert(digest, payload.bytes.clone());
            }
        }
        recording
            .evidence
            .exchanges
            .push(Exchange { request, answer });
    }

    pub fn note_base(&self, base: &Base) {
        lock(&self.recording).base = Some(base.clone());
    }

    pub fn hold_base(&self) {
        if let Some(base) = &mut lock(&self.recording).base {
            base.vouches_for = None;
        }
    }

    pub fn note_question(&self, question: String) {
        lock(&self.recording).question = Some(question);
    }

    pub fn note_failed_look(&self, fault: Fault) {
        lock(&self.recording).failed_look.get_or_insert(fault);
    }

    /// Whether the probe gets `wasi:filesystem`. A replay is told the same.
    pub fn offers_filesystem(&self) -> bool {
        let is_offered = match &self.source {
            Source::Replay(tape) => lock(tape).has_filesystem,
            other => !matches!(other, Source::Nothing),
        };
        lock(&self.recording).evidence.has_filesystem = is_offered;
        is_offered
    }

    pub fn allows_read(&self, path: &str) -> bool {
        self.permissions.files.allow(path)
    }

    pub fn allows_url(&self, url: &str) -> bool {
        parse_url(url).is_ok_and(|url| self.permissions.http.allow_url(&url))
    }

    pub fn allows_request(&self, request: &HttpRequest) -> bool {
        self.permissions.http.check(request).is_ok()
    }

    /// Reads a clock, in nanoseconds, so that a replay reads the same.
    pub fn clock(&self, clock: Clock, live: impl FnOnce() -> u64) -> u64 {
        let mut recording = lock(&self.recording);
        let reading = match &self.source {
            _ if recording.evidence.clocks.len() == MAX_CLOCK_READINGS => None,
            Source::Replay(tape) => lock(tape).clock(),
            _ => Some(live()),
        };
        recording.evidence.clocks.extend(reading);
        let last = &mut recording.last_clock[clock as usize];
        *last = reading.unwrap_or(last.saturating_add(1_000_000));
        *last
    }

    pub fn last_reading(&self, clock: Clock) -> u64 {
        lock(&self.recording).last_clock[clock as usize]
    }

    pub fn take_recording(&self) -> Recording {
        let mut recording = std::mem::take(&mut *lock(&self.recording));
        recording.retry_after = self.http.retry_after();
        recording.confined = self.commands.take_confined();
        if let Source::Replay(tape) = &self.source {
            recording.strayed = lock(tape).difference();
        }
        recording
    }
}

impl Recording {
    fn count(&mut self, request: &Request, limits: Limits) {
        self.size += EXCHANGE_SIZE + text::json(request).len();
        match request {
            Request::Workspace { query } => self.size += query.unrecorded_size(),
            Request::Http(_) => self.http_requests += 1,
            _ => {}
        }
        if self.size > MAX_RECORDING || has_costly_globs(request) {
            self.flood = Some(Flood::Recording);
        } else if let Some(limit) = limits.requests.filter(|limit| self.http_requests > *limit) {
            self.flood = Some(Flood::Http(limit));
        }
    }
}

fn has_costly_globs(request: &Request) -> bool {
    let globs = request.globs();
    globs.len() > MAX_GLOBS
        || globs
            .iter()
            .any(|glob| glob.len() > MAX_GLOB || glob.matches('{').count() > MAX_BRACES)
}
