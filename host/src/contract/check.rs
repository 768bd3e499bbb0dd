//! A check as it is written, with its variables still in it.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use super::{
    ContractFile,
    fields::KeyError,
    keys::{CheckKey, TopKey},
};
use crate::{
    ContractError,
    probe::ProbeRef,
    record::{CheckName, Digest, Overrides},
};

#[derive(Debug)]
pub(crate) struct ParsedCheck {
    /// In the whole contract, with its part's prefix.
    pub name: CheckName,
    /// The file that it is written in, and its name there.
    pub(super) file: Arc<ContractFile>,
    pub(super) key: String,
    /// An index into the contract's parts.
    pub(super) part: usize,
    pub probe: ProbeRef,
    /// The digest that the probe must have.
    pub sha256: Option<Digest>,
    pub description: Option<String>,
    pub required: bool,
    /// Its `needs`, as they are written.
    pub(super) needed: Vec<String>,
    /// The same, as indices into the contract's checks.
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

impl ParsedCheck {
    pub fn error_at(&self, key: CheckKey, message: String) -> ContractError {
        self.error(KeyError::from(message).under(key))
    }

    pub(super) fn error(&self, error: KeyError) -> ContractError {
        self.file
            .point_at(error.under(&self.key).under(TopKey::Check))
    }
}
