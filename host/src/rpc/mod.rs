//! JSON-RPC on standard input and output, so that one process serves an embedder's ticks and the
//! embedder holds neither the key nor a probe. docs/rpc.md has the protocol.

mod call;
mod guard;
mod params;
mod wire;

use std::{collections::HashMap, io::Write, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::{sync::Semaphore, task::JoinSet};
use tokio_util::codec::{FramedRead, LinesCodec};

use self::{
    call::Call,
    wire::{Failure, Outbox, Request},
};
use crate::{
    Cancel, Error, Gate,
    error::SystemContext,
    receipt::MAX_RECEIPT,
    serve::Client,
    system::task::{interrupted, joined, off_runtime},
};

/// Room for any receipt, with its quotes escaped.
const MAX_REQUEST: usize = 2 * MAX_RECEIPT as usize;
/// Each has a thread. The rest wait their turn.
const MAX_RUNNING: usize = 64;
/// Once the caller has gone: time to stop the checks, and record their ticks.
const WIND_DOWN: Duration = Duration::from_secs(5);

/// Who runs the ticks.
#[derive(Clone)]
pub(crate) enum Backend {
    Local(Gate),
    Remote(Arc<Client>),
}

/// Answers until its input ends, or a signal comes. Calls that are under way are then cancelled.
pub(crate) async fn serve(backend: Backend) {
    let (outbox, writer) = Outbox::open();
    let mut session = Session {
        backend,
        outbox,
        places: Arc::new(Semaphore::new(MAX_RUNNING)),
        calls: JoinSet::new(),
        signals: HashMap::new(),
    };
    tokio::select! {
        () = interrupted() => {}
        () = session.listen() => {}
    }
    let ending = async {
        session.end().await;
        writer.await
    };
    let _ = tokio::time::timeout(WIND_DOWN, ending).await;
}

/// For a process that cannot start: one error with no id, which stands for every call.
pub(crate) fn refuse_all(error: &Error) {
    let line = wire::response(&Value::Null, Err(error.into()));
    let _ = std::io::stdout().write_all(line.as_bytes());
}

struct Session {
    backend: Backend,
    outbox: Outbox,
    places: Arc<Semaphore>,
    /// Each ends with its id.
    calls: JoinSet<Value>,
    /// By the id of each call that is under way.
    signals: HashMap<Value, Cancel>,
}

impl Session {
    async fn listen(&mut self) {
        let codec = LinesCodec::new_with_max_length(MAX_REQUEST);
        let mut lines = FramedRead::new(tokio::io::stdin(), codec);
        loop {
            tokio::select! {
                // An id is free again by the time that its answer can have been read.
                biased;
                Some(ended) = self.calls.join_next() => {
                    self.signals.remove(&joined(ended).await);
                }
                line = lines.next() => match line {
                    Some(Ok(line)) => self.receive(&line),
                    Some(Err(error)) => {
                        return self.outbox.answer(&Value::Null, Err(Failure::unreadable(error)));
                    }
                    None => return,
                },
            }
        }
    }

    fn receive(&mut self, line: &str) {
        if line.trim().is_empty() {
            return;
        }
        match serde_json::from_str::<Request>(line) {
            Ok(request) if request.id.is_null() => self.notice(&request),
            Ok(request) if self.signals.contains_key(&request.id) => {
                let why = format!("the id {} is of a call that is under way", request.id);
                self.outbox
                    .answer(&Value::Null, Err(Failure::unreadable(why)));
            }
            Ok(request) => self.start(request),
            Err(error) => self
                .outbox
                .answer(&Value::Null, Err(Failure::unreadable(error))),
        }
    }

    /// A notification gets no answer, so any but `cancel` is of no use.
    fn notice(&self, request: &Request) {
        if request.method == "cancel"
            && let Ok(params::Cancel { id }) = request.params()
            && let Some(signal) = self.signals.get(&id)
        {
            signal.cancel();
        }
    }

    fn start(&mut self, request: Request) {
        let id = request.id.clone();
        let call = Call::new(&self.backend, &self.outbox, &id);
        self.signals.insert(id.clone(), call.cancel.clone());
        let (outbox, places) = (self.outbox.clone(), self.places.clone());
        self.calls.spawn(async move {
            let answer = match call.cancel.0.run_until_cancelled(places.acquire()).await {
                Some(_place) => run(call, request).await,
                None => Err(Error::Cancelled.into()),
            };
            outbox.answer(&id, answer);
            id
        });
    }

    async fn end(mut self) {
        for signal in self.signals.values() {
            signal.cancel();
        }
        if let Backend::Local(gate) = &self.backend {
            gate.stop_waiting();
        }
        while self.calls.join_next().await.is_some() {}
        if let Backend::Local(gate) = &self.backend {
            gate.close_ledger();
            gate.skip_teardown();
        }
    }
}

/// A call blocks on files and on the ledger, so it gets a thread. Its panic must be answered too.
async fn run(call: Call, request: Request) -> Result<Value, Failure> {
    let answering = off_runtime(async move { call.answer(&request).await });
    let answered = AssertUnwindSafe(answering).catch_unwind().await;
    answered
        .map_err(|_| "it crashed")
        .system_context("answer")?
}
