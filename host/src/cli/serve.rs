//! `mcp`, `rpc` and `serve`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{
    Exit,
    args::{ContractArg, Deny, Identity, ServerArgs},
    output, progress,
};
use crate::{
    Contract, Error, Gate, mcp,
    rpc::{self, Backend},
    serve::{self, App, Listener, Registry, read_token},
};

/// Serve an approved contract over MCP, on standard input and output
#[derive(Args)]
#[command(after_help = "Example:\n  claude mcp add donegate -- donegate mcp")]
pub(super) struct Mcp {
    #[command(flatten)]
    contract: ContractArg,
    #[command(flatten)]
    deny: Deny,
    #[command(flatten)]
    identity: Identity,
}

impl Mcp {
    pub async fn run(self) -> Result<Exit> {
        let gate = self.deny.apply(self.identity.gate()).open()?;
        let contract = self.contract.locate(&gate)?;
        mcp::serve(gate, contract).await?;
        Ok(Exit::Done)
    }
}

/// Answer JSON-RPC on standard input and output, for the Python and Node packages
#[derive(Args)]
#[command(after_help = "Example:\n  donegate rpc --deny run")]
pub(super) struct Rpc {
    /// Run a command only if the contract confines it, and this system can do that in full
    #[arg(long, conflicts_with = "server")]
    confined: bool,
    #[command(flatten)]
    deny: Deny,
    #[command(flatten)]
    identity: Identity,
    #[command(flatten)]
    server: ServerArgs,
}

impl Rpc {
    pub async fn run(self) -> Result<Exit> {
        match self.backend() {
            Ok(backend) => rpc::serve(backend).await,
            Err(error) => return Ok(refuse_calls(error)),
        }
        Ok(Exit::Done)
    }

    fn backend(&self) -> crate::Result<Backend> {
        if let Some(client) = self.server.client_for(&self.deny, &self.identity)? {
            return Ok(Backend::Remote(client.into()));
        }
        let gate = self.deny.apply(self.identity.gate());
        let gate = if self.confined { gate.confined() } else { gate };
        Ok(Backend::Local(gate.open()?))
    }
}

/// A package makes an exception of this, and wants nothing on its standard error.
pub(super) fn refuse_calls(error: Error) -> Exit {
    rpc::refuse_all(&error);
    Exit::from(&error.into())
}

/// Serve approved contracts over HTTP, so that the agent never holds the key
#[derive(Args)]
#[command(
    after_help = "Example:\n  donegate serve /srv/site/done.toml --socket /run/donegate/gate.sock"
)]
pub(super) struct Serve {
    /// The contracts to register, or their folders [default: the nearest done.toml upwards]
    contracts: Vec<PathBuf>,
    /// The TCP address; port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7683")]
    listen: String,
    /// A Unix socket, in place of TCP; its folder decides who may connect
    #[arg(long, value_name = "PATH", conflicts_with = "listen")]
    socket: Option<PathBuf>,
    /// A file with the bearer token [default: $DONEGATE_TOKEN; else on TCP, one that is made]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// A file with another token for the pages under /ui, so that the agents' own does not open them
    #[arg(long, value_name = "FILE")]
    ui_token_file: Option<PathBuf>,
    /// Run commands as this other user, which needs root; without it, only confined ones run
    #[arg(long, value_name = "USER")]
    run_as: Option<String>,
    /// How many ticks run at once
    #[arg(long, value_name = "TICKS", default_value_t = 16)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    max_running: u16,
    /// How many more wait their turn; beyond that the answer is 503
    #[arg(long, value_name = "TICKS", default_value_t = 128)]
    max_waiting: u16,
    #[command(flatten)]
    deny: Deny,
    #[command(flatten)]
    identity: Identity,
}

impl Serve {
    pub async fn run(self) -> Result<Exit> {
        let gate = self.deny.apply(self.identity.gate());
        let gate = match &self.run_as {
            Some(user) => gate.run_as(user)?.open()?,
            None => gate.confined().open()?,
        };
        let contracts = match self.contracts.as_slice() {
            [] => vec![ContractArg { contract: None }.locate(&gate)?],
            paths => paths
                .iter()
                .map(Contract::locate)
                .collect::<crate::Result<_>>()?,
        };
        let options = serve::Options {
            token: self.token(&gate)?,
            ui_token: match &self.ui_token_file {
                Some(path) => read_token(Some(path))?,
                None => None,
            },
            max_running: self.max_running,
            max_waiting: self.max_waiting,
        };
        let registry =
            progress::shown(&gate, async |gate| Registry::load(gate, contracts).await).await?;
        let app = App::new(gate, registry, options);
        let listener = match &self.socket {
            Some(path) => Listener::unix(path)?,
            None => Listener::tcp(&self.listen).await?,
        };
        let address = listener.address()?;
        listener
            .serve(app, || output::line(format_args!("listening on {address}")))
            .await;
        Ok(Exit::Done)
    }

    /// Only a socket may go without one.
    fn token(&self, gate: &Gate) -> crate::Result<Option<String>> {
        let given = read_token(self.token_file.as_deref())?;
        if given.is_some() || self.socket.is_some() {
            return Ok(given);
        }
        let file = serve::own_token_file(gate)?;
        output::note(format_args!("the token is in {}", file.display()));
        read_token(Some(&file))
    }
}
