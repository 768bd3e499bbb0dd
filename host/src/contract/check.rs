//! A check as it is written, with its variables still in it.

use std::{sync::Arc, time::Duration};

use serde_json::{Map, Value};

use super::{
    ContractFile,
    fields::KeyError,
    keys::{CheckKey, TopKey},
    selection::{Each, Items, When},
};
use crate::{
    ContractError, ContractPath,
    probe::{ProbeRef, Publisher},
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
    /// Its `publisher`, as it is written, and once that file is read.
    pub(super) publisher_file: Option<String>,
    pub publisher: Option<Publisher>,
    pub description: Option<String>,
    pub required: bool,
    /// Its `needs`, as they are written.
    pub(super) needed: Vec<String>,
    /// The same, as indices into the contract's checks.
    pub needs: Vec<usize>,
    pub each: Option<Each>,
    pub when: Option<When>,
    pub tags: Vec<String>,
    /// The values that it takes from checks that it needs.
    pub takes: Vec<Taken>,
    pub retry: Option<Retry>,
    pub stable: u64,
    pub limits: Overrides,
    pub allow: Value,
    pub(super) confine: Option<toml::Value>,
    pub secret_headers: Vec<SecretHeader>,
    pub options: Value,
}

/// A value that another check captures.
#[derive(Debug)]
pub(crate) struct Taken {
    /// Such as `deploy.id`.
    pub variable: String,
    /// An index into the contract's checks, and the name under its `capture`.
    pub from: usize,
    pub name: String,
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
    /// Whether its options are known only as the tick runs.
    pub fn is_late(&self) -> bool {
        self.each.is_some() || !self.takes.is_empty()
    }

    /// Whether it asks what has changed since the base.
    pub fn measures_changes(&self) -> bool {
        self.when.is_some()
            || matches!(
                self.each,
                Some(Each {
                    items: Items::Changed(_),
                    ..
                })
            )
    }

    /// `capture` goes to the probe among its options.
    pub(super) fn captures(&self) -> Option<&Map<String, Value>> {
        self.options.get(CheckKey::Capture.to_string())?.as_object()
    }

    /// The file that it is written in.
    pub fn path(&self) -> &ContractPath {
        &self.file.path
    }

    pub fn error_at(&self, key: CheckKey, message: String) -> ContractError {
        self.error(KeyError::from(message).under(key))
    }

    pub(super) fn error(&self, error: KeyError) -> ContractError {
        self.file
            .point_at(error.under(&self.key).under(TopKey::Check))
    }
}
