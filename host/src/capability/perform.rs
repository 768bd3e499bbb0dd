//! Handing an authorised request to its capability.

use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::{authorise::Authorised, files::Files, git, http, process, sql, within, workspace};
use crate::{
    record::{
        Digest, Payload,
        request::{Fault, Request},
    },
    text,
};

/// What one request may spend.
pub(super) struct Allowance<'a> {
    /// For its answer.
    pub bytes: u64,
    /// Of the whole run that it is part of.
    pub time: Duration,
    pub stop: &'a CancellationToken,
    pub http: &'a http::Session,
    pub commands: &'a process::Session,
}

impl<'r> Authorised<'r> {
    /// Boxed, or each capability's depth would count against an embedder's `recursion_limit`.
    pub fn perform(self, allowance: Allowance<'r>) -> BoxFuture<'r, Result<Payload, Fault>> {
        Box::pin(self.dispatch(allowance))
    }

    async fn dispatch(self, allowance: Allowance<'_>) -> Result<Payload, Fault> {
        let Allowance {
            bytes,
            time,
            stop,
            http: session,
            commands,
        } = allowance;
        let (world, files) = (self.world(), self.files(stop));
        let payload = match self.request() {
            Request::Read { path } => {
                let file = files.read(path, 0, u64::MAX, bytes)?;
                if self.permissions().is_held_out(path) {
                    commands.note_held_out(&file.bytes);
                }
                file
            }
            Request::ReadRange {
                path,
                offset,
                length,
            } => files.read(path, *offset, *length, bytes)?,
            Request::Stat { path } => files.stat(path)?,
            Request::Look { path, follow } => files.look(path, *follow)?,
            Request::List { path } => files.list_folder(path)?,
            Request::Glob { pattern, filter } => {
                let paths = files.glob(pattern, filter).await?;
                Payload::json(&paths, text::count(paths.len(), "file"))
            }
            Request::Http(request) => {
                http::send(
                    &world.access.clients,
                    request,
                    self.permissions(),
                    &files,
                    session,
                    bytes,
                )
                .await?
            }
            Request::Git { repo, query } => git::ask(world, repo, query).await?,
            Request::Sql {
                database,
                statement,
                parameters,
            } => {
                let query = sql::Query {
                    statement,
                    parameters,
                    patience: time / 2,
                    allowance: bytes,
                };
                query.run(&world.root, database, stop).await?
            }
            Request::Run { command, checkout } => {
                process::run(&self.executor(commands), command, checkout.as_ref(), stop).await?
            }
            Request::Workspace { query } => {
                workspace::ask(self.executor(commands), query, bytes, stop).await?
            }
            Request::Base { fallback } => workspace::changed::base(world, fallback).await?,
            Request::Changed {
                tree,
                patterns,
                question,
            } => workspace::changed::ask(world, tree, patterns, *question).await?,
            Request::Watch { patterns } => process::watch(world, patterns, stop).await?,
        };
        within(bytes, self.request(), payload)
    }

    /// For a read: the digest of the file's first `length` bytes, without holding them.
    pub fn file_digest(&self, length: u64, stop: &CancellationToken) -> Option<Digest> {
        match self.request() {
            Request::Read { path } | Request::ReadRange { path, .. } => {
                self.files(stop).digest(path, length)
            }
            _ => None,
        }
    }

    fn executor<'a>(&'a self, session: &'a process::Session) -> process::Executor<'a> {
        let confine = self.permissions().grants.confine.as_deref();
        process::Executor::new(self.world(), confine, session)
    }

    fn files<'a>(&'a self, stop: &'a CancellationToken) -> Files<'a> {
        Files {
            root: &self.world().root,
            grants: &self.permissions().files,
            reads: self.world().reads(),
            stop,
        }
    }
}
