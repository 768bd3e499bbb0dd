//! The host's record of what a probe asked, and what it was told.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    Digest,
    request::{Fault, Request},
    workspace::Query,
};
use crate::{Capability, Error, Result, text};

/// The bytes of answers, by digest. The evidence itself holds only digests, so
/// that it can go to the ledger without a copy of every file.
pub(crate) type Contents = BTreeMap<Digest, Bytes>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Evidence {
    pub exchanges: Vec<Exchange>,
    /// Each reading of a clock, in nanoseconds, for a replay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clocks: Vec<u64>,
    /// Watches taken again at the end of the tick, where a command had written its output.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settled: Vec<Exchange>,
    /// The probe was given `wasi:filesystem`. Release 0.1.0 gave it none, and so do its replays.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_filesystem: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Exchange {
    pub request: Request,
    #[serde(flatten)]
    pub answer: Answer,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Answer {
    Answer {
        sha256: Digest,
        size: u64,
        summary: String,
        /// The end of a command's output, for a reviewer.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tail: Option<String>,
        /// A file's time, in nanoseconds. Like a clock's reading, it is replayed and never looked
        /// at again: evidence goes by content.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        modified: Option<u64>,
    },
    Fault(Fault),
}

/// An answer on its way to the probe: a file's bytes, or JSON. The probe gets
/// just what is in these bytes and in `modified`, whether they are live or replayed.
#[derive(Clone)]
pub(crate) struct Payload {
    pub bytes: Bytes,
    pub summary: String,
    /// For the contract's author, and not for the probe.
    pub warning: Option<String>,
    pub tail: Option<String>,
    pub modified: Option<u64>,
    /// Worked out once, for all the checks that are given this answer.
    pub sha256: Arc<OnceLock<Digest>>,
}

impl Payload {
    pub fn new(bytes: impl Into<Bytes>, summary: impl Into<String>) -> Self {
        Self {
            bytes: bytes.into(),
            summary: summary.into(),
            warning: None,
            tail: None,
            modified: None,
            sha256: Arc::default(),
        }
    }

    pub fn json(value: &impl Serialize, summary: impl Into<String>) -> Self {
        Self::new(text::json(value), summary)
    }

    pub fn digest(&self) -> Digest {
        *self.sha256.get_or_init(|| Digest::of(&self.bytes))
    }
}

impl Exchange {
    fn is_watch(&self) -> bool {
        matches!(self.request, Request::Watch { .. })
    }
}

impl Answer {
    pub fn of(result: &std::result::Result<Payload, Fault>) -> Self {
        match result {
            Ok(payload) => Self::Answer {
                sha256: payload.digest(),
                size: payload.bytes.len() as u64,
                summary: payload.summary.clone(),
                tail: payload.tail.clone(),
                modified: payload.modified,
            },
            Err(fault) => Self::Fault(fault.clone()),
        }
    }

    pub fn digest(&self) -> Option<Digest> {
        match self {
            Self::Answer { sha256, .. } => Some(*sha256),
            Self::Fault(_) => None,
        }
    }

    /// Whether the probe would be told the same. A summary is only for readers.
    pub fn says_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Answer { sha256: one, .. }, Self::Answer { sha256: other, .. }) => one == other,
            _ => self == other,
        }
    }

    #[cfg(feature = "cli")]
    pub fn tail(&self) -> Option<&str> {
        match self {
            Self::Answer { tail, .. } => tail.as_deref(),
            Self::Fault(_) => None,
        }
    }

    pub fn denial(&self) -> Option<&str> {
        match self {
            Self::Fault(Fault::Denied(why)) => Some(why),
            _ => None,
        }
    }

    pub fn summary(&self) -> String {
        match self {
            Self::Answer { summary, .. } => summary.clone(),
            Self::Fault(fault) => fault.to_string(),
        }
    }
}

impl Evidence {
    pub fn parse(json: &[u8]) -> Result<Self> {
        serde_json::from_slice(json)
            .map_err(|error| Error::Refused(format!("the evidence is malformed: {error}")))
    }

    /// Whether the probe saw anything. That a thing is absent counts; a request
    /// that got no answer does not, and nor does a watch, which shows nothing.
    pub fn observed_anything(&self) -> bool {
        self.exchanges
            .iter()
            .filter(|exchange| !exchange.is_watch())
            .any(|exchange| {
                matches!(
                    exchange.answer,
                    Answer::Answer { .. } | Answer::Fault(Fault::NotFound(_))
                )
            })
    }

    /// Whether the probe only read files and databases, so that running it again costs nobody.
    pub fn only_reads(&self) -> bool {
        self.exchanges.iter().all(|exchange| {
            matches!(
                exchange.request.capability(),
                Capability::Read | Capability::Sql
            )
        })
    }

    /// Stands for all that the probe saw before it started a command, if it saw something and did.
    /// What a probe has noted for itself is no part of the work.
    pub fn before_commands(&self) -> Option<Digest> {
        let mut seen = Vec::new();
        for Exchange { request, answer } in &self.exchanges {
            match request {
                Request::Run { .. }
                | Request::Workspace {
                    query: Query::Run(_),
                } => {
                    return (!seen.is_empty()).then(|| Digest::of(text::json(&seen)));
                }
                Request::Workspace {
                    query: Query::Remember { .. } | Query::Recall { .. },
                } => {}
                _ => seen.push((request, answer.digest())),
            }
        }
        None
    }

    pub fn denial(&self) -> Option<&str> {
        self.exchanges
            .iter()
            .find_map(|exchange| exchange.answer.denial())
    }

    /// An exchange as the tick left it.
    pub fn as_settled<'a>(&'a self, exchange: &'a Exchange) -> &'a Exchange {
        self.settled
            .iter()
            .find(|later| later.request == exchange.request)
            .unwrap_or(exchange)
    }

    /// The digests of the manifests that it refers to, which `status` needs whole.
    pub fn manifests(&self) -> impl Iterator<Item = Digest> {
        self.exchanges
            .iter()
            .chain(&self.settled)
            .filter(|exchange| exchange.is_watch())
            .filter_map(|exchange| exchange.answer.digest())
    }
}
