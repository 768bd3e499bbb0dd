//! The one path from a probe to the world. Every request is authorised, metered,
//! performed and recorded here, and a replay swaps out only the performing.

mod files;
pub(crate) mod freshness;
mod git;
mod http;
mod process;
mod sql;
mod tape;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use tokio_util::sync::CancellationToken;

pub(crate) use self::{
    files::{Files, Root},
    http::Clients,
    process::User,
    tape::Tape,
};
use crate::{
    Capability,
    record::{
        Answer, Contents, Evidence, Exchange, Grants, Limits, Payload,
        request::{Fault, Request},
    },
    system::task::lock,
    text::{
        self,
        pattern::normalise,
        show_argv,
        units::show_size,
        url::{origin, parse_url},
    },
};

/// What the record of one run may hold. It fits a listing and a read for each
/// of 250,000 files.
const MAX_RECORD: usize = 96 << 20;
/// What an exchange takes up, besides the text of its request.
const EXCHANGE_SIZE: usize = 256;
/// Compiling a glob recurses on its braces, on the guest's stack, and cannot be interrupted.
const MAX_BRACES: usize = 64;
const MAX_GLOB: usize = 4096;
const MAX_GLOBS: usize = 256;
/// Past this, a clock steps on by itself and the record stops growing.
const MAX_CLOCK_READINGS: usize = 10_000;

/// What all the checks of a tick share.
pub(crate) struct World {
    pub root: Root,
    pub clients: Arc<Clients>,
    /// Kinds that the operator denies, whatever the contract grants.
    pub denied: Vec<Capability>,
    pub run_as: Option<User>,
    /// The variables that hold secrets, which no command inherits.
    pub secret_variables: Vec<String>,
}

pub(crate) enum Source {
    Live(Arc<World>),
    Replay(Mutex<Tape>),
    /// For `describe`, which has no grants.
    Nothing,
}

/// The probe made more requests than the host will record.
#[derive(Debug, thiserror::Error)]
#[error("the probe made too many requests, or too large ones; split the check")]
pub(crate) struct Flood;

pub(crate) struct Broker {
    source: Source,
    grants: Grants,
    files: files::ReadGrants,
    limits: Limits,
    /// Keep every answer whole, for a bundle.
    keep_contents: bool,
    /// Ends blocking work when the run is over.
    pub stop: CancellationToken,
    record: Mutex<Record>,
}

#[derive(Default)]
pub(crate) struct Record {
    pub evidence: Evidence,
    pub contents: Contents,
    /// The request that is under way, to name when time runs out.
    pub pending: Option<Request>,
    size: usize,
    bytes_read: u64,
    last_clock: [u64; 2],
}

#[derive(Clone, Copy)]
pub(crate) enum Clock {
    Wall,
    Monotonic,
}

impl Broker {
    pub fn new(
        source: Source,
        grants: &Grants,
        limits: Limits,
        keep_contents: bool,
        stop: CancellationToken,
    ) -> Self {
        Self {
            source,
            files: files::ReadGrants::new(grants),
            grants: grants.clone(),
            limits,
            keep_contents,
            stop,
            record: Mutex::default(),
        }
    }

    /// A denial is a value that the probe receives. A flood is a trap.
    pub async fn call(&self, request: Request) -> Result<Result<Vec<u8>, Fault>, Flood> {
        let allowance = {
            let mut record = lock(&self.record);
            record.size += EXCHANGE_SIZE + text::json(&request).len();
            let globs = request.globs();
            if record.size > MAX_RECORD
                || globs.len() > MAX_GLOBS
                || globs
                    .iter()
                    .any(|glob| glob.len() > MAX_GLOB || glob.matches('{').count() > MAX_BRACES)
            {
                return Err(Flood);
            }
            record.pending = Some(request.clone());
            // An answer that cannot fit in the probe is not worth holding in the host.
            self.limits
                .read
                .saturating_sub(record.bytes_read)
                .min(self.limits.memory)
        };
        let result = match &self.source {
            Source::Live(world) => match self.authorise(world, &request) {
                Ok(()) => self.perform(world, &request, allowance).await,
                Err(why) => Err(Fault::Denied(why)),
            },
            Source::Replay(tape) => lock(tape).play(&request),
            Source::Nothing => Err(Fault::Denied("`describe` may ask for nothing".into())),
        };

        let answer = Answer::of(&result);
        let mut record = lock(&self.record);
        record.pending.take_if(|_| !self.stop.is_cancelled());
        record.size += answer.summary().len();
        if let (Ok(payload), Some(digest)) = (&result, answer.digest()) {
            record.bytes_read += payload.bytes.len() as u64;
            if self.keep_contents || matches!(request, Request::Watch { .. }) {
                record.contents.insert(digest, payload.bytes.clone());
            }
        }
        record.evidence.exchanges.push(Exchange { request, answer });
        Ok(result.map(|payload| payload.bytes))
    }

    /// Paths are held against their grants again as they are opened, when their links are known.
    fn authorise(&self, world: &World, request: &Request) -> Result<(), String> {
        let kind = request.capability();
        if world.denied.contains(&kind) {
            return Err(format!(
                "the check needs `{kind}`, which this host denies; its operator can lift --deny, or for commands under `serve` set --run-as"
            ));
        }
        let grants = &self.grants;
        let listed = |granted: &[String], path: &str| {
            (!granted.contains(&normalise(path))).then(|| format!("{path:?}"))
        };
        let missing = match request {
            Request::Read { path } | Request::ReadRange { path, .. } | Request::Stat { path } => {
                (!self.files.allow(&normalise(path))).then(|| format!("{path:?}"))
            }
            Request::Glob { pattern, .. } => {
                (!self.files.allow_listing(pattern)).then(|| format!("{pattern:?}"))
            }
            Request::Http(request) => {
                let url = parse_url(&request.url)?;
                (!grants.allows_origin(&url)).then(|| format!("{:?}", origin(&url)))
            }
            Request::Git { repo, .. } => listed(&grants.git, repo),
            Request::Sql { database, .. } => listed(&grants.sql, database),
            Request::Run { command, checkout } if grants.run.contains(&command.argv) => {
                if normalise(&command.dir) != grants.run_dir.as_deref().unwrap_or(".")
                    || command.env != grants.run_env
                {
                    return Err(format!(
                        "{} is granted, but not in another folder or environment",
                        show_argv(&command.argv)
                    ));
                }
                let git = Request::Git {
                    repo: ".".into(),
                    query: crate::record::request::GitQuery::Changes { ignore: Vec::new() },
                };
                return checkout
                    .as_ref()
                    .map_or(Ok(()), |_| self.authorise(world, &git));
            }
            Request::Run { command, .. } => Some(format!("{:?}", command.argv)),
            Request::Watch { .. } => grants.run.is_empty().then(|| "a command".into()),
        };
        missing.map_or(Ok(()), |grant| {
            Err(format!(
                "the check may not {request}; if it should, add {grant} to `allow.{kind}`"
            ))
        })
    }

    async fn perform(
        &self,
        world: &World,
        request: &Request,
        allowance: u64,
    ) -> Result<Payload, Fault> {
        let files = Files {
            root: &world.root,
            grants: &self.files,
            stop: &self.stop,
        };
        let payload = match request {
            Request::Read { path } => files.read(path, 0, u64::MAX, allowance),
            Request::ReadRange {
                path,
                offset,
                length,
            } => files.read(path, *offset, *length, allowance),
            Request::Stat { path } => files.stat(path),
            Request::Glob { pattern, filter } => files
                .glob(pattern, filter)
                .map(|paths| Payload::json(&paths, text::count(paths.len(), "file"))),
            Request::Http(request) => {
                world
                    .clients
                    .send(request, &self.grants, &files, allowance)
                    .await
            }
            Request::Git { repo, query } => git::ask(&world.root, repo, query).await,
            Request::Sql {
                database,
                statement,
                parameters,
            } => {
                let query = sql::Query {
                    statement,
                    parameters,
                    patience: self.limits.time() / 2,
                    allowance,
                };
                query.run(&world.root, database, &self.stop)
            }
            Request::Run { command, checkout } => {
                process::run(world, command, checkout.as_ref(), &self.stop).await
            }
            Request::Watch { patterns } => process::watch(&world.root, patterns, &self.stop).await,
        }?;
        if payload.bytes.len() as u64 > allowance {
            Err(too_large(&request.to_string(), allowance))
        } else {
            Ok(payload)
        }
    }

    pub fn allows_url(&self, url: &str) -> bool {
        parse_url(url).is_ok_and(|url| self.grants.allows_origin(&url))
    }

    /// Reads a clock, in nanoseconds, so that a replay reads the same.
    pub fn clock(&self, clock: Clock, live: impl FnOnce() -> u64) -> u64 {
        let mut record = lock(&self.record);
        let reading = match &self.source {
            _ if record.evidence.clocks.len() == MAX_CLOCK_READINGS => None,
            Source::Replay(tape) => lock(tape).clock(),
            _ => Some(live()),
        };
        record.evidence.clocks.extend(reading);
        let last = &mut record.last_clock[clock as usize];
        *last = reading.unwrap_or(last.saturating_add(1_000_000));
        *last
    }

    pub fn take_record(&self) -> Record {
        std::mem::take(&mut lock(&self.record))
    }

    /// After a replay: how the run strayed from its tape, if it did.
    pub fn difference(&self) -> Option<String> {
        if let Source::Replay(tape) = &self.source {
            lock(tape).difference()
        } else {
            None
        }
    }
}

impl World {
    pub fn new(root: &Path, state: PathBuf, clients: Arc<Clients>) -> std::io::Result<Self> {
        Ok(Self {
            root: Root::open(root, state)?,
            clients,
            denied: Vec::new(),
            run_as: None,
            secret_variables: Vec::new(),
        })
    }
}

fn too_large(what: &str, allowance: u64) -> Fault {
    Fault::TooLarge(format!(
        "{what} gives more than the {} left to this check; raise `limits.read` or `limits.memory`",
        show_size(allowance)
    ))
}
