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

use self::{
    content::Blocks,
    names::{Meaning, Names},
};
use super::Guest;
use crate::{
    capability::Broker,
    record::{
        Payload,
        request::{Fault, Node, NodeKind, Request},
    },
    text::pattern::join,
};

/// In place of wasmtime's own, which opens real files.
pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

/// What is at a path.
struct Seen {
    node: Node,
    /// In nanoseconds.
    modified: Option<u64>,
}

impl Seen {
    const FOLDER: Self = Self {
        node: Node::Folder,
        modified: None,
    };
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

    fn meaning(&self, path: &str) -> Meaning {
        self.names
            .meaning(path, |name| self.broker.allows_read(name))
    }

    /// The contract's name for a guest's path.
    fn name(&self, path: &str) -> FsResult<String> {
        self.name_by(self.meaning(path), path)
    }

    fn name_by(&self, meaning: Meaning, path: &str) -> FsResult<String> {
        match meaning {
            Meaning::Name(name) | Meaning::Likely(name) => Ok(name),
            Meaning::Runtimes => Err(ErrorCode::NoEntry.into()),
            Meaning::Unclear => Err(self.unclear(path)),
        }
    }

    async fn look(&mut self, path: &str, follow: bool) -> FsResult<Seen> {
        if self.names.visit(path) {
            return Ok(Seen::FOLDER);
        }
        let meaning = self.meaning(path);
        let is_guess = matches!(meaning, Meaning::Likely(_));
        let request = Request::Look {
            path: self.name_by(meaning, path)?,
            follow,
        };
        match call(&self.broker, request).await {
            Ok(answer) => Ok(Seen {
                node: parse(&answer.bytes)?,
                modified: answer.modified,
            }),
            Err(error) if is_guess && error.downcast_ref() == Some(&ErrorCode::NoEntry) => {
                Err(self.unclear(path))
            }
            Err(error) => Err(error),
        }
    }

    /// Joins a path to a folder. The broker takes `link/..` for the link's own folder, and a libc
    /// does not, so no `..` may follow a link.
    async fn below(&mut self, folder: &str, path: &str) -> FsResult<String> {
        let mut reached = folder.to_owned();
        for step in path.split('/') {
            if step == ".." && !self.names.is_above_contract(&reached) {
                match self.look(&reached, false).await?.node {
                    Node::Folder => {}
                    Node::Link(_) => {
                        let link = self.name(&reached)?;
                        return Err(self.block(format!(
                            "a path has `..` after the link {link}; name the folder that it leads to"
                        )));
                    }
                    Node::File(_) | Node::Other => return Err(ErrorCode::NotDirectory.into()),
                }
            }
            reached = join(&reached, step);
        }
        Ok(reached)
    }

    async fn list(&self, path: &str) -> FsResult<Vec<(String, NodeKind)>> {
        let path = self.name(path)?;
        parse(&call(&self.broker, Request::List { path }).await?.bytes)
    }

    fn unclear(&self, path: &str) -> FsError {
        self.block(format!(
            "the probe's library makes one path of {path} and /{path}, so it is unclear which is meant; \
             build it with this release's helper"
        ))
    }

    fn block(&self, why: String) -> FsError {
        self.broker.note_failed_look(Fault::Unavailable(why));
        ErrorCode::Io.into()
    }
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> FsResult<T> {
    serde_json::from_slice(json).map_err(FsError::trap)
}

async fn call(broker: &Broker, request: Request) -> FsResult<Payload> {
    let answer = broker.call_whole(request).await.map_err(FsError::trap)?;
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
