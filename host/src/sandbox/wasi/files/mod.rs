//! `wasi:filesystem`, read-only, with every answer from the broker.
//!
//! WASI has error numbers where we have faults, and libraries take most of them for "absent". So
//! no false pass rests on the probe: a denial blocks its check, and so does any look that failed.

mod content;
mod descriptor;
mod names;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::p2::{
    FsError, FsResult,
    bindings::filesystem::{preopens, types, types::ErrorCode},
};

use self::{content::Blocks, names::Names};
use super::Guest;
use crate::{
    capability::Broker,
    record::request::{Fault, Node, NodeKind, Request},
};

/// In place of wasmtime's own, which opens real files.
pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    linker.allow_shadowing(true);
    types::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

pub(super) struct Filesystem {
    broker: Arc<Broker>,
    names: Names,
    blocks: Arc<Blocks>,
}

impl Filesystem {
    pub fn new(broker: &Arc<Broker>, is_python: bool) -> Self {
        Self {
            broker: broker.clone(),
            names: Names::new(is_python),
            blocks: Arc::new(Blocks::new(broker.clone())),
        }
    }

    /// The contract's name for a guest's path.
    fn name(&self, path: &str) -> FsResult<String> {
        let name = self.names.translate(path);
        if self.names.is_runtimes_own(path) && !self.broker.allows_read(&name) {
            return Err(ErrorCode::NoEntry.into());
        }
        Ok(name)
    }

    async fn look(&mut self, path: &str, follow: bool) -> FsResult<Node> {
        if self.names.visit(path) {
            return Ok(Node::Folder);
        }
        let path = self.name(path)?;
        self.ask(Request::Look { path, follow }).await
    }

    async fn list(&self, path: &str) -> FsResult<Vec<(String, NodeKind)>> {
        let path = self.name(path)?;
        self.ask(Request::List { path }).await
    }

    async fn ask<T: DeserializeOwned>(&self, request: Request) -> FsResult<T> {
        serde_json::from_slice(&call(&self.broker, request).await?).map_err(FsError::trap)
    }
}

async fn call(broker: &Broker, request: Request) -> FsResult<Vec<u8>> {
    let answer = broker.call(request).await.map_err(FsError::trap)?;
    answer.map_err(|fault| {
        FsError::from(match fault {
            Fault::Denied(_) => ErrorCode::Access,
            Fault::NotFound(_) => ErrorCode::NoEntry,
            Fault::Invalid(_) => ErrorCode::Invalid,
            Fault::Unavailable(_) | Fault::TooLarge(_) => {
                broker.note_failed_look(fault);
                ErrorCode::Io
            }
        })
    })
}
