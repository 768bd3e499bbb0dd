//! A tape in a file: one run of a probe, kept as a test case.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Contents, Digest, Evidence, workspace::Bytes};
use crate::text;

const FORMAT: u64 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedTape {
    donegate_tape: u64,
    /// Of the run's random numbers.
    pub seed: Digest,
    pub evidence: Evidence,
    contents: BTreeMap<Digest, Bytes>,
}

#[derive(Deserialize)]
struct Header {
    donegate_tape: u64,
}

impl SavedTape {
    pub fn new(seed: Digest, evidence: Evidence, contents: &Contents) -> Self {
        let contents = contents.iter();
        Self {
            donegate_tape: FORMAT,
            seed,
            evidence,
            contents: contents
                .map(|(digest, bytes)| (*digest, Bytes(bytes.to_vec())))
                .collect(),
        }
    }

    pub fn parse(json: &str) -> Result<Self, String> {
        let malformed = |error: serde_json::Error| {
            let why = text::clean(&error.to_string(), 200);
            format!("it is not a whole tape ({why}); `donegate probe run --record` writes one")
        };
        match serde_json::from_str(json).map_err(malformed)? {
            Header {
                donegate_tape: FORMAT,
            } => serde_json::from_str(json).map_err(malformed),
            Header {
                donegate_tape: format,
            } => Err(format!(
                "it has format {format}, and this release reads format {FORMAT}; upgrade donegate"
            )),
        }
    }

    pub fn contents(&self) -> Contents {
        let contents = self.contents.iter();
        contents
            .map(|(digest, bytes)| (*digest, bytes.0.clone().into()))
            .collect()
    }
}
