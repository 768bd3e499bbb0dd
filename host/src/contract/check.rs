//! A check as it is written, with its variables still in it.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use crate::{
    probe::ProbeRef,
    record::{CheckName, Digest, Overrides},
};

#[derive(Debug)]
pub(crate) struct ParsedCheck {
    pub name: CheckName,
    pub probe: ProbeRef,
    /// The digest that the probe must have.
    pub sha256: Option<Digest>,
    pub description: Option<String>,
    pub required: bool,
    /// Indices into the contract's checks.
    pub needs: Vec<usize>,
    pub retry: Option<Retry>,
    pub stable: u64,
    pub limits: Overrides,
    pub allow: Value,
    pub secret_headers: Vec<SecretHeader>,
    pub options: Value,
}

#[derive(Debug)]
pub(crate) struct SecretHeader {
    /// In lower case.
    pub name: String,
    pub variable: String,
    pub prefix: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Retry {
    pub duration: Duration,
    pub every: Duration,
    pub then_blocked: bool,
}

/// The checks in one cycle of `needs`, if there is any.
pub(super) fn find_cycle(checks: &[Arc<ParsedCheck>]) -> Option<Vec<usize>> {
    let mut finished = vec![false; checks.len()];
    let mut on_path = vec![false; checks.len()];
    for start in 0..checks.len() {
        let mut path = vec![(start, checks[start].needs.iter())];
        while let Some((index, needs)) = path.last_mut() {
            on_path[*index] = true;
            match needs.find(|&&need| !finished[need]) {
                Some(&need) if on_path[need] => {
                    let indices = path.iter().map(|(index, _)| *index);
                    return Some(indices.skip_while(|&index| index != need).collect());
                }
                Some(&need) => path.push((need, checks[need].needs.iter())),
                None => {
                    finished[*index] = true;
                    on_path[*index] = false;
                    path.pop();
                }
            }
        }
    }
    None
}
