//! `check` and `status`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::{
    Exit,
    args::{
        self, ContractArg, Deny, Identity, ServerArgs, TextOrJson, VarArgs, cancel_on_interrupt,
    },
    exit::yes_or_no,
    output,
    progress::Live,
};
use crate::{
    Contract, Gate, Tick, TickBuilder, error::SystemContext, record::Evidence, report,
    status::Standing, system::file, text,
};

/// Run every check once, and record a signed verdict
#[derive(Args)]
#[command(after_help = "Example:\n  donegate check --var slug=hello --receipt receipt.jsonl")]
pub(super) struct Check {
    #[command(flatten)]
    contract: ContractArg,
    #[command(flatten)]
    vars: VarArgs,
    /// Run only this check and what it needs; a subset is never done
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        conflicts_with = "server"
    )]
    only: Vec<String>,
    /// Text to bind into the verdict, which `verify --nonce` can ask for
    #[arg(long, value_name = "TEXT", value_parser = args::nonce)]
    nonce: Option<String>,
    #[command(flatten)]
    deny: Deny,
    #[command(flatten)]
    identity: Identity,
    /// How to print the tick
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write the signed receipt here
    #[arg(long, value_name = "FILE")]
    receipt: Option<PathBuf>,
    /// Write the receipt, the contract, the probes and all evidence here, for `replay`
    #[arg(long, value_name = "FILE", conflicts_with = "server")]
    bundle: Option<PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Junit,
    Tap,
    Markdown,
}

impl Format {
    pub fn print(self, tick: &Tick, evidence: &[Evidence]) {
        match self {
            Self::Text => output::print(report::terminal::tick(tick, evidence)),
            Self::Json => output::json(&report::json::tick(tick, evidence)),
            Self::Junit => output::print(report::junit::tick(tick)),
            Self::Tap => output::print(report::tap::tick(tick)),
            Self::Markdown => output::print(report::markdown::tick(tick)),
        }
    }
}

impl Check {
    pub async fn run(self) -> Result<Exit> {
        // If this run ends in an error, an earlier run's done must not be there to be believed.
        for path in self
            .receipt
            .iter()
            .chain(&self.bundle)
            .filter(|path| path.is_file())
        {
            let is_ours = |text: String| {
                text.starts_with("{\"payloadType\"") || text.starts_with("{\"donegate_bundle\"")
            };
            if std::fs::read_to_string(path).is_ok_and(is_ours) {
                std::fs::remove_file(path)
                    .system_context(format_args!("replace {}", path.display()))?;
            }
        }
        if let Some(server) = self.server.server()? {
            anyhow::ensure!(
                self.deny.deny.is_empty() && self.identity.identity.is_none(),
                "with --server, --deny and --as are its operator's to set"
            );
            let local = self
                .contract
                .contract
                .clone()
                .or_else(|| Contract::nearest(&args::here()))
                .map(Contract::load)
                .transpose()?;
            return self.finish(
                &server
                    .tick(
                        local.as_ref(),
                        self.vars.values(),
                        [].into(),
                        self.nonce.clone(),
                    )
                    .await?,
                None,
            );
        }
        let contract = self.contract.load()?;
        let gate = self.deny.apply(self.identity.gate()).open()?;
        let (cancel, live) = (cancel_on_interrupt(), Live::start());
        let mut request = self
            .only
            .iter()
            .fold(gate.tick(&contract), TickBuilder::only)
            .cancel_on(&cancel);
        request = self.nonce.iter().fold(request, TickBuilder::nonce);
        (request.vars, request.observer) = (self.vars.values().into(), live.observer());
        let (tick, bundle) = match self.bundle {
            Some(_) => request
                .run_bundled()
                .await
                .map(|(tick, bundle)| (tick, Some(text::json(&bundle))))?,
            None => (request.run().await?, None),
        };
        drop(live);
        let exit = self.finish(&tick, bundle)?;
        // The process is about to end, and that frees compiled code faster than unmapping it does.
        std::mem::forget(gate.sandbox());
        Ok(if cancel.0.is_cancelled() && exit != Exit::Done {
            Exit::Interrupted
        } else {
            exit
        })
    }

    /// The files come first: "done" is not shown to a pipeline that has no receipt for it.
    fn finish(&self, tick: &Tick, bundle: Option<String>) -> Result<Exit> {
        let write = |path: &Path, text: String| {
            file::replace(path, text.as_bytes()).system_context(format_args!(
                "write {} (tick {} is in the ledger)",
                path.display(),
                tick.id().short()
            ))
        };
        self.receipt
            .iter()
            .try_for_each(|path| write(path, tick.receipt()))?;
        self.bundle
            .iter()
            .zip(bundle)
            .try_for_each(|(path, bundle)| write(path, bundle))?;
        self.format.print(tick, &[]);
        Ok(tick.verdict().into())
    }
}

/// Say whether the last verdict still holds, without running a check
#[derive(Args)]
#[command(after_help = "Example:\n  donegate status --format json")]
pub(super) struct Status {
    #[command(flatten)]
    contract: ContractArg,
    #[command(flatten)]
    vars: VarArgs,
    #[command(flatten)]
    format: TextOrJson,
}

impl Status {
    pub async fn run(self) -> Result<Exit> {
        let contract = self.contract.load()?;
        let status = async { Gate::open()?.status(&contract, self.vars.values()).await }
            .await
            .map_err(yes_or_no)?;
        self.format.print(
            || report::terminal::status(&status),
            || report::json::status(&status),
        );
        Ok(Exit::if_holds(status.standing == Standing::Done))
    }
}
