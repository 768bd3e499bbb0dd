//! A file's bytes. A guest reads a few thousand at a time, and the broker is asked for far more.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use wasmtime_wasi::p2::{FsError, FsResult, InputStream, Pollable, StreamError, StreamResult};

use crate::{capability::Broker, record::request::Request, system::task::lock};

const BLOCK: u64 = 1 << 20;
/// What the host holds for one run, however many files are open.
const MAX_BLOCKS: usize = 32;

/// The blocks that were read last.
pub(super) struct Blocks {
    broker: Arc<Broker>,
    recent: Mutex<VecDeque<Block>>,
}

struct Block {
    name: String,
    start: u64,
    bytes: Bytes,
    is_last: bool,
}

/// An open file.
#[derive(Clone)]
pub(super) struct Content {
    blocks: Arc<Blocks>,
    name: String,
    size: u64,
}

impl Blocks {
    pub fn new(broker: Arc<Broker>) -> Self {
        Self {
            broker,
            recent: Mutex::default(),
        }
    }

    /// A file that is opened again is read again.
    pub fn open(self: &Arc<Self>, name: String, size: u64) -> Content {
        lock(&self.recent).retain(|block| block.name != name);
        Content {
            blocks: self.clone(),
            name,
            size,
        }
    }
}

impl Block {
    /// Its bytes from a place in the file on, if that place is in it or past the file's end.
    fn rest(&self, offset: u64) -> Option<Bytes> {
        let length = self.bytes.len() as u64;
        let skipped = offset.checked_sub(self.start)?;
        (skipped < length || self.is_last).then(|| self.bytes.slice(skipped.min(length) as usize..))
    }
}

impl Content {
    /// Up to `length` bytes, and none only at the file's end.
    pub async fn read(&self, offset: u64, length: u64) -> FsResult<Bytes> {
        if self.held(offset, length).is_none() {
            self.fetch(offset).await?;
        }
        Ok(self.held(offset, length).unwrap_or_default())
    }

    pub fn stream(self, offset: u64) -> impl InputStream {
        Stream {
            content: self,
            offset,
            error: None,
        }
    }

    fn held(&self, offset: u64, length: u64) -> Option<Bytes> {
        let recent = lock(&self.blocks.recent);
        let mut own = recent.iter().filter(|block| block.name == self.name);
        let rest = own.find_map(|block| block.rest(offset))?;
        Some(rest.slice(..length.min(rest.len() as u64) as usize))
    }

    async fn fetch(&self, offset: u64) -> FsResult<()> {
        let (path, is_whole) = (self.name.clone(), self.size <= BLOCK);
        let start = if is_whole { 0 } else { offset / BLOCK * BLOCK };
        let request = if is_whole {
            Request::Read { path }
        } else {
            Request::ReadRange {
                path,
                offset: start,
                length: BLOCK,
            }
        };
        let bytes = super::call(&self.blocks.broker, request).await?.bytes;
        let mut recent = lock(&self.blocks.recent);
        recent.truncate(MAX_BLOCKS - 1);
        recent.push_front(Block {
            name: self.name.clone(),
            start,
            is_last: is_whole || (bytes.len() as u64) < BLOCK,
            bytes,
        });
        Ok(())
    }
}

struct Stream {
    content: Content,
    offset: u64,
    error: Option<FsError>,
}

impl InputStream for Stream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        if let Some(error) = self.error.take() {
            return Err(match error.downcast() {
                Ok(code) => StreamError::LastOperationFailed(code.into()),
                Err(trap) => StreamError::Trap(trap),
            });
        }
        match self.content.held(self.offset, size as u64) {
            Some(bytes) if bytes.is_empty() && size > 0 => Err(StreamError::Closed),
            Some(bytes) => {
                self.offset += bytes.len() as u64;
                Ok(bytes)
            }
            None => Ok(Bytes::new()),
        }
    }
}

#[async_trait::async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {
        if self.error.is_none() {
            self.error = self.content.read(self.offset, 1).await.err();
        }
    }
}
