//! `probe push` and `probe update`.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use clap::Args;

use super::{
    limits::{LimitArgs, error_with_flags},
    project::Rebuild,
};
use crate::{
    Contract, Gate,
    author::lock,
    cli::{
        args::{ContractArg, Identity},
        output, progress,
    },
    probe::Reference,
    report::{
        self,
        terminal::{GOOD, paint},
    },
    text::units::{parse_duration, show_size},
};

#[derive(Args)]
pub(in crate::cli) struct Transfer {
    /// How long each transfer to or from a registry may take
    #[arg(long, default_value = "5m", value_parser = parse_duration)]
    pub timeout: Duration,
}

/// Sign a probe, and push it to an OCI registry; a stale probe.wasm is built first
#[derive(Args)]
#[command(
    after_help = "Example:\n  donegate probe push my-probe oci://registry.example/team/my-probe:1.2"
)]
pub(in crate::cli) struct Push {
    /// A project's folder, or a component
    dir: PathBuf,
    /// Where to, as oci://REGISTRY/PATH:TAG
    reference: String,
    #[command(flatten)]
    identity: Identity,
    #[command(flatten)]
    rebuild: Rebuild,
    #[command(flatten)]
    transfer: Transfer,
    #[command(flatten)]
    limits: LimitArgs,
}

impl Push {
    pub async fn run(self) -> Result<()> {
        let reference = Reference::parse(&self.reference).map_err(anyhow::Error::msg)?;
        let limits = self.limits.limits()?;
        let gate = self.identity.gate().open()?;
        let probe = self.rebuild.component(&self.dir)?;
        let pushing = progress::shown(&gate, async |gate| {
            gate.sharing(self.transfer.timeout)
                .push(probe, &reference, limits)
                .await
        });
        let (probe, manifest) = pushing.await.map_err(error_with_flags)?;
        let signer = self.identity.identity.map(|name| format!(" --as {name}"));
        output::line(format_args!(
            "{} {reference}, {}\nsha256   {}\nmanifest sha256:{manifest}\n\
             For its users' `publisher`, give them what `donegate key show{}` prints.",
            paint(GOOD, "pushed"),
            show_size(probe.size),
            probe.digest,
            signer.unwrap_or_default()
        ));
        Ok(())
    }
}

/// Fetch a contract's oci:// probes, show what has changed, and write their digests to done.lock
#[derive(Args)]
#[command(after_help = "Example:\n  donegate probe update")]
pub(in crate::cli) struct Update {
    #[command(flatten)]
    contract: ContractArg,
    /// Fetch what done.lock has, and leave it as it is: for a new machine, and for CI
    #[arg(long)]
    locked: bool,
    #[command(flatten)]
    transfer: Transfer,
}

impl Update {
    pub async fn run(self) -> Result<()> {
        let gate = Gate::open()?;
        let contract = match &self.contract.contract {
            Some(path) => Contract::load_unlinked(path)?,
            None => self.contract.load()?,
        };
        let count = if self.locked {
            self.restore(&gate, &contract).await?
        } else {
            self.update(&gate, &contract).await?
        };
        if count == 0 {
            output::line(format_args!("{} has no oci:// probe", contract.path()));
        }
        Ok(())
    }

    async fn restore(&self, gate: &Gate, contract: &Contract) -> Result<usize> {
        let stored = gate
            .sharing(self.transfer.timeout)
            .restore(contract)
            .await?;
        for (reference, sha256) in &stored {
            output::line(format_args!(
                "{}    {reference}  {}",
                paint(GOOD, "stored"),
                sha256.short()
            ));
        }
        Ok(stored.len())
    }

    async fn update(&self, gate: &Gate, contract: &Contract) -> Result<usize> {
        let updating = progress::shown(gate, async |gate| {
            gate.sharing(self.transfer.timeout).update(contract).await
        });
        let updates = updating.await?;
        for update in &updates {
            output::print(report::probe::update(update));
        }
        for path in lock::write(contract, &updates)? {
            output::line(format_args!("{} {}", paint(GOOD, "wrote"), path.display()));
        }
        Ok(updates.len())
    }
}
