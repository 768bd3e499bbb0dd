//! Recorded answers, played back in place of the world.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use crate::{
    record::{
        Answer, Contents, Evidence, Exchange, Payload,
        request::{Fault, Request},
    },
    text,
};

pub(crate) struct Tape {
    /// By request, since requests that are in flight together may finish in any order.
    exchanges: BTreeMap<String, VecDeque<Exchange>>,
    clocks: VecDeque<u64>,
    pub(super) has_filesystem: bool,
    contents: Arc<Contents>,
    strayed: Option<String>,
}

impl Tape {
    pub fn new(evidence: Evidence, contents: Arc<Contents>) -> Self {
        let mut exchanges: BTreeMap<_, VecDeque<_>> = BTreeMap::new();
        for exchange in evidence.exchanges {
            exchanges
                .entry(text::json(&exchange.request))
                .or_default()
                .push_back(exchange);
        }
        Self {
            exchanges,
            clocks: evidence.clocks.into(),
            has_filesystem: evidence.has_filesystem,
            contents,
            strayed: None,
        }
    }

    pub(super) fn play(&mut self, request: &Request) -> Result<Payload, Fault> {
        if let Some(answer) = self.next_answer(request) {
            return answer;
        }
        let why = self.strayed.get_or_insert_with(|| {
            format!("the probe asks to {request}, and the evidence has no answer to that")
        });
        Err(Fault::Unavailable(why.clone()))
    }

    /// `None` if none is left for this request, or its bytes were not kept.
    fn next_answer(&mut self, request: &Request) -> Option<Result<Payload, Fault>> {
        let exchange = self.exchanges.get_mut(&text::json(request))?.pop_front()?;
        match exchange.answer {
            Answer::Answer {
                sha256,
                summary,
                modified,
                ..
            } => Some(Ok(Payload {
                modified,
                ..Payload::new(self.contents.get(&sha256)?.clone(), summary)
            })),
            Answer::Fault(fault) => Some(Err(fault)),
        }
    }

    pub(super) fn clock(&mut self) -> Option<u64> {
        self.clocks.pop_front()
    }

    pub(super) fn difference(&self) -> Option<String> {
        if self.strayed.is_some() {
            return self.strayed.clone();
        }
        let unused = self.exchanges.values().flatten().next()?;
        Some(format!(
            "the evidence has `{}`, which the probe never asks",
            unused.request
        ))
    }
}
