//! `check` and `status`.

use std::{
    ffi::OsString,
    fs,
    io::Read,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::{
    Exit,
    args::{
        self, ContractArg, Deny, Identity, ServerArgs, TextOrJson, VarArgs, cancel_on_interrupt,
    },
    exit::yes_or_no,
    output, progress,
};
use crate::{
    Approved, Cancel, Contract, Gate, Standing, Tick, TickBuilder,
    error::SystemContext,
    gate::expected,
    record::Evidence,
    report,
    serve::Client,
    system::{file, task},
    text::units::{parse_duration, show_duration},
    turn::Caller,
};

/// Run every check once, and record a signed verdict
#[derive(Args)]
#[command(after_help = "Example:\n  donegate check --var slug=hello --receipt receipt.jsonl")]
pub(super) struct Check {
    #[command(flatten)]
    contract: ContractArg,
    #[command(flatten)]
    vars: VarArgs,
    /// Run only this check or member, and what it needs; a subset is never done
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        conflicts_with = "server"
    )]
    only: Vec<String>,
    /// Run only the checks with this tag, and what they need; likewise
    #[arg(
        long,
        value_name = "TAG",
        value_delimiter = ',',
        conflicts_with = "server"
    )]
    tag: Vec<String>,
    /// Text to bind into the verdict, which `verify --nonce` can ask for
    #[arg(long, value_name = "TEXT", value_parser = expected::nonce)]
    nonce: Option<String>,
    /// Run only if the contract, its variables, probes and protected files are as approved
    #[arg(long, conflicts_with = "server")]
    approved: bool,
    /// Run a command only if the contract confines it, and this system can do that in full
    #[arg(long, conflicts_with = "server")]
    confined: bool,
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
    /// How long to wait for the server's verdict [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = parse_duration, requires = "server")]
    timeout: Option<Duration>,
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
            Self::Markdown => output::print(report::markdown::tick(tick, evidence)),
        }
    }
}

impl Check {
    pub async fn run(self) -> Result<Exit> {
        for path in self.receipt.iter().chain(&self.bundle) {
            remove_old_record(path)?;
        }
        match self.server.client_for(&self.deny, &self.identity)? {
            Some(server) => self.ask(&server).await,
            None => self.run_here().await,
        }
    }

    async fn ask(&self, server: &Client) -> Result<Exit> {
        let path = self
            .contract
            .contract
            .clone()
            .or_else(|| Contract::nearest_whole(&args::here()));
        let local = path.map(Contract::load).transpose()?;
        let folders = [local
            .as_ref()
            .map_or_else(args::here, |local| local.root().into())];
        let caller = Caller::default();
        let asking = server.tick(
            &folders,
            local.as_ref(),
            self.vars.values(),
            [].into(),
            self.nonce.clone(),
            &caller,
        );
        let time = self.timeout.unwrap_or(Duration::from_secs(3600));
        let tick = tokio::time::timeout(time, asking)
            .await
            .map_err(|_| format!("none came in {}; raise --timeout", show_duration(time)))
            .system_context(server.action())??;
        self.finish(&tick, None, None)
    }

    async fn run_here(&self) -> Result<Exit> {
        let contract = (!self.approved).then(|| self.contract.load()).transpose()?;
        let gate = self.deny.apply(self.identity.gate()).one_shot();
        let gate = if self.confined { gate.confined() } else { gate }.open()?;
        let cancel = cancel_on_interrupt(&gate);
        let (tick, bundle) = progress::shown(&gate, async |gate| -> Result<_> {
            let Some(contract) = &contract else {
                let run = async |approved: Approved| {
                    self.tick(approved.tick(self.vars.values())?, &cancel).await
                };
                // Signals are heard on this thread, and this may wait for the ledger.
                let (contract, reader) = (self.contract.clone(), gate.clone());
                let path = task::blocking(move || contract.locate(&reader)).await?;
                return Ok(gate.run_approved(&path, run).await?);
            };
            let builder = gate.tick(contract).vars(self.vars.values());
            Ok(self.tick(builder, &cancel).await?)
        })
        .await?;
        let exit = self.finish(&tick, bundle, Some(&gate))?;
        gate.skip_teardown();
        Ok(if cancel.0.is_cancelled() && exit != Exit::Done {
            Exit::Interrupted
        } else {
            exit
        })
    }

    /// The tick, and its bundle if one is wanted.
    async fn tick(
        &self,
        builder: TickBuilder,
        cancel: &Cancel,
    ) -> crate::Result<(Tick, Option<String>)> {
        let mut builder = builder.subset(&self.only, &self.tag).cancel_on(cancel);
        if let Some(nonce) = &self.nonce {
            builder = builder.nonce(nonce);
        }
        if self.bundle.is_none() {
            return Ok((builder.run().await?, None));
        }
        let (tick, bundle) = builder.run_bundled().await?;
        Ok((tick, Some(bundle)))
    }

    /// The files come first: "done" is not shown to a pipeline that has no receipt for it.
    /// `gate` has the evidence, unless a server ran the tick.
    fn finish(&self, tick: &Tick, bundle: Option<String>, gate: Option<&Gate>) -> Result<Exit> {
        if let Some(path) = &self.receipt {
            write_record(path, &tick.receipt(), tick)?;
        }
        if let (Some(path), Some(bundle)) = (&self.bundle, bundle) {
            write_record(path, &bundle, tick)?;
        }
        let evidence = match (self.format, gate) {
            (Format::Markdown, Some(gate)) => gate.evidence(tick)?,
            _ => Vec::new(),
        };
        self.format.print(tick, &evidence);
        Ok(tick.verdict().into())
    }
}

/// If this run ends in an error, an earlier run's done must not be there to be believed.
fn remove_old_record(path: &Path) -> crate::Result<()> {
    if !is_our_record(path) {
        return Ok(());
    }
    fs::remove_file(path).system_context(format_args!("replace {}", path.display()))
}

/// The same for a command line that cannot be parsed.
pub(super) fn remove_old_records(arguments: &[OsString]) {
    if arguments.get(1).is_none_or(|command| command != "check") {
        return;
    }
    for (index, argument) in arguments.iter().enumerate() {
        let path = match argument
            .to_str()
            .map(|text| text.split_once('=').ok_or(text))
        {
            Some(Ok(("--receipt" | "--bundle", path))) => Some(Path::new(path)),
            Some(Err("--receipt" | "--bundle")) => arguments.get(index + 1).map(Path::new),
            _ => None,
        };
        if let Some(Err(error)) = path.map(remove_old_record) {
            output::error(&error.into());
        }
    }
}

/// Whether the file is a receipt or a bundle.
fn is_our_record(path: &Path) -> bool {
    let mut start = [0; 18];
    path.is_file()
        && fs::File::open(path)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok()
        && (start.starts_with(b"{\"payloadType\"") || start.starts_with(b"{\"donegate_bundle\""))
}

fn write_record(path: &Path, text: &str, tick: &Tick) -> crate::Result<()> {
    let action = format!(
        "write {} (tick {} is in the ledger)",
        path.display(),
        tick.id().short()
    );
    file::replace(path, text.as_bytes()).system_context(action)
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
        let gate = Gate::open().map_err(yes_or_no)?;
        let status = gate
            .status(&contract, self.vars.values())
            .await
            .map_err(yes_or_no)?;
        self.format.print(
            || report::terminal::status(&status),
            || report::json::status(&status),
        );
        Ok(Exit::if_holds(status.standing() == Standing::Done))
    }
}
