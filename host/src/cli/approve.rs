//! `validate` and `approve`: both show what a contract may do.

use anyhow::Result;
use clap::Args;

use super::{
    Exit,
    args::{ContractArg, Identity, TextOrJson, VarArgs},
    consent::Consent,
    output, progress,
};
use crate::{
    Gate,
    report::{
        self,
        terminal::{GOOD, WARN, paint},
    },
    text,
};

/// Check a contract without running it, and print its grants
#[derive(Args)]
#[command(after_help = "Example:\n  donegate validate --var slug=hello")]
pub(super) struct Validate {
    #[command(flatten)]
    contract: ContractArg,
    #[command(flatten)]
    vars: VarArgs,
    #[command(flatten)]
    format: TextOrJson,
}

impl Validate {
    pub async fn run(self) -> Result<Exit> {
        let contract = self.contract.load()?;
        let vars = self.vars.values();
        let plan = progress::shown(&Gate::open()?, async |gate| {
            gate.validate(&contract, vars).await
        })
        .await?;
        let blocked = plan.checks.iter().any(|check| check.probe.is_err());
        if self.format.is_json() {
            output::json(&report::plan::json(&plan));
        } else {
            output::line(format_args!(
                "{}\n{}: {}, {}",
                report::plan::grants(&plan.checks),
                if blocked {
                    paint(WARN, "blocked")
                } else {
                    paint(GOOD, "valid")
                },
                contract.name(),
                text::count(plan.checks.len(), "check")
            ));
        }
        Ok(if blocked { Exit::Blocked } else { Exit::Done })
    }
}

/// Pin a contract, so that `hook`, `mcp` and `serve` will run it
///
/// This pins its text with all that it includes and its members, its variables' values, its custom probes and the files under
/// `protect`. A variable with no default and no --var stays open for the caller.
#[derive(Args)]
#[command(after_help = "Example:\n  donegate approve --var site=https://blog.example")]
pub(super) struct Approve {
    #[command(flatten)]
    contract: ContractArg,
    #[command(flatten)]
    vars: VarArgs,
    #[command(flatten)]
    consent: Consent,
    /// Show all that it may do, and not only what differs from its last approval
    #[arg(long)]
    all: bool,
    /// Take the approval back, as before deleting the contract
    #[arg(long)]
    revoke: bool,
    #[command(flatten)]
    identity: Identity,
}

impl Approve {
    pub async fn run(self) -> Result<Exit> {
        let gate = self.identity.gate().open()?;
        if self.revoke {
            let path = self.contract.locate(&gate)?;
            return self.consent.confirm(
                &format!("Take back the approval of {path}?"),
                "revoked",
                || gate.revoke(&path),
            );
        }
        let contract = self.contract.load()?;
        let vars = self.vars.values();
        let proposal =
            progress::shown(&gate, async |gate| gate.propose(&contract, vars).await).await?;
        output::print(report::plan::proposal(&proposal, self.all));
        self.consent
            .confirm(&format!("Approve {}?", contract.path()), "approved", || {
                gate.approve(proposal)
            })
    }
}
