//! A command's output, within a bound.

use std::collections::VecDeque;

use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{ChildStderr, ChildStdout},
};

use crate::{
    capability::launch::Running,
    record::request::{Exit, Output},
};

/// Kept from the start of a stream, and again from its end, where a summary is.
const KEPT: usize = 8 << 20;

pub(super) struct Capture {
    pipes: (Option<ChildStdout>, Option<ChildStderr>),
    stdout: Ends,
    stderr: Ends,
    merged: Ends,
}

#[derive(Default)]
struct Ends {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    truncated: bool,
}

impl Capture {
    pub fn new(child: &mut Running) -> Self {
        Self {
            pipes: child.take_output(),
            stdout: Ends::default(),
            stderr: Ends::default(),
            merged: Ends::default(),
        }
    }

    /// Reads until both streams close. Cancelling it loses nothing.
    pub async fn drain(&mut self) {
        while self.pipes.0.is_some() || self.pipes.1.is_some() {
            let (chunk, stream) = tokio::select! {
                chunk = next(&mut self.pipes.0) => (chunk, &mut self.stdout),
                chunk = next(&mut self.pipes.1) => (chunk, &mut self.stderr),
            };
            stream.push(&chunk);
            self.merged.push(&chunk);
        }
    }

    pub fn finish(self, exit: Exit) -> Output {
        let truncated = self.merged.truncated;
        let [stdout, stderr, merged] = [self.stdout, self.stderr, self.merged]
            .map(|ends| ends.head.into_iter().chain(ends.tail).collect());
        Output {
            exit,
            stdout,
            stderr,
            merged,
            truncated,
            hidden_failures: Vec::new(),
        }
    }
}

async fn next(pipe: &mut Option<impl AsyncRead + Unpin>) -> Vec<u8> {
    let Some(reader) = pipe else {
        return std::future::pending().await;
    };
    let mut chunk = Vec::with_capacity(64 << 10);
    if reader.read_buf(&mut chunk).await.unwrap_or(0) == 0 {
        *pipe = None;
    }
    chunk
}

impl Ends {
    fn push(&mut self, chunk: &[u8]) {
        let (head, tail) = chunk.split_at(chunk.len().min(KEPT - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(KEPT);
        self.truncated |= excess > 0;
        self.tail.drain(..excess);
    }
}
