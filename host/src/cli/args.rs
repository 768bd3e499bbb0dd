//! Arguments that several commands share.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::{
    Cancel, Capability, Contract, ContractPath, Error, Gate, GateBuilder, PublicKey,
    serve::{Client, read_token},
    system::task::interrupted,
};

#[derive(Args, Clone)]
pub(super) struct ContractArg {
    /// A contract, or its folder [default: the nearest done.toml upwards]
    #[arg(value_name = "CONTRACT")]
    pub contract: Option<PathBuf>,
}

impl ContractArg {
    pub fn load(&self) -> crate::Result<Contract> {
        self.contract
            .as_ref()
            .map_or_else(|| Contract::find(here()), Contract::load)
    }

    /// The path alone, which may be that of an approved contract that is gone.
    pub fn locate(&self, gate: &Gate) -> Result<ContractPath> {
        match &self.contract {
            Some(path) => Ok(Contract::locate(path)?),
            None => Ok(gate.governing_one(&here())?),
        }
    }
}

pub(super) fn here() -> PathBuf {
    std::env::current_dir().unwrap_or_else(|_| ".".into())
}

#[derive(Args)]
pub(super) struct VarArgs {
    /// The value of a variable; repeat it for each
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = pair)]
    vars: Vec<(String, String)>,
}

impl VarArgs {
    pub fn values(&self) -> BTreeMap<String, String> {
        self.vars.iter().cloned().collect()
    }
}

pub(super) fn pair(text: &str) -> std::result::Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or_else(|| "write a name, `=` and a value".into())
}

#[derive(Args)]
pub(super) struct Identity {
    /// The identity whose key to use; it is made on first use [default: default]
    #[arg(long = "as", value_name = "NAME")]
    pub identity: Option<String>,
}

impl Identity {
    pub fn gate(&self) -> GateBuilder {
        match &self.identity {
            Some(name) => Gate::builder().identity(name),
            None => Gate::builder(),
        }
    }
}

#[derive(Args)]
pub(super) struct Deny {
    /// Capabilities to deny, whatever the contract grants: read, http, git, sql, run
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    pub deny: Vec<Capability>,
}

impl Deny {
    pub fn apply(&self, mut gate: GateBuilder) -> GateBuilder {
        for &kind in &self.deny {
            gate = gate.deny(kind);
        }
        gate
    }
}

#[derive(Args)]
pub(super) struct Keys {
    /// A file with a public key to trust; repeat it for each [default: those of `key list`]
    #[arg(long = "key", value_name = "PEM", allow_hyphen_values = true)]
    pub keys: Vec<PathBuf>,
}

impl Keys {
    pub fn trusted(&self) -> Result<Vec<PublicKey>> {
        match self.keys.as_slice() {
            [] => Ok(Gate::open()?.trusted_keys()?),
            paths => paths.iter().map(|path| Ok(read_key(path)?)).collect(),
        }
    }
}

pub(super) fn read_key(argument: &Path) -> crate::Result<PublicKey> {
    PublicKey::from_argument(argument, Path::new(""))
}

#[derive(Args)]
#[command(next_help_heading = "Asking a server")]
pub(super) struct ServerArgs {
    /// Have `donegate serve` run the tick: its URL, or unix:PATH
    #[arg(long, value_name = "ADDRESS", requires = "key")]
    pub server: Option<String>,
    /// A file with the server's public key, which its answer must verify against
    #[arg(
        long,
        value_name = "PEM",
        requires = "server",
        allow_hyphen_values = true
    )]
    key: Option<PathBuf>,
    /// A file with the server's token [default: $DONEGATE_TOKEN]
    #[arg(long, value_name = "FILE", requires = "server")]
    token_file: Option<PathBuf>,
    /// The contract to ask for [default: the local one, which must be the same]
    #[arg(long, requires = "server")]
    name: Option<String>,
}

impl ServerArgs {
    /// As [`client`](Self::client), and refuses the flags that a server would leave without effect.
    pub fn client_for(&self, deny: &Deny, identity: &Identity) -> crate::Result<Option<Client>> {
        if self.server.is_some() && (!deny.deny.is_empty() || identity.identity.is_some()) {
            let why = "with --server, --deny and --as are its operator's to set";
            return Err(Error::Usage(why.into()));
        }
        self.client()
    }

    pub fn client(&self) -> crate::Result<Option<Client>> {
        let Some((address, key)) = self.server.clone().zip(self.key.as_ref()) else {
            return Ok(None);
        };
        Ok(Some(Client {
            address,
            key: read_key(key)?,
            token: read_token(self.token_file.as_deref())?,
            name: self.name.clone(),
        }))
    }
}

#[derive(Args)]
pub(super) struct TextOrJson {
    /// How to print the answer
    #[arg(long, value_enum, default_value = "text")]
    format: Plain,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Plain {
    Text,
    Json,
}

impl TextOrJson {
    pub fn is_json(&self) -> bool {
        self.format == Plain::Json
    }

    pub fn print<T: serde::Serialize>(
        &self,
        text: impl FnOnce() -> String,
        json: impl FnOnce() -> T,
    ) {
        if self.is_json() {
            super::output::json(&json())
        } else {
            super::output::print(text())
        }
    }
}

/// A signal that Ctrl-C gives.
pub(super) fn cancel_on_interrupt(gate: &Gate) -> Cancel {
    let cancel = Cancel::new();
    let interrupted = interrupted();
    let (signal, gate) = (cancel.clone(), gate.clone());
    tokio::spawn(async move {
        interrupted.await;
        signal.cancel();
        gate.stop_waiting();
    });
    cancel
}
