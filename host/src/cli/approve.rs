//! `validate` and `approve`: both show what a contract may do.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::{
    Exit,
    args::{ContractArg, Identity, TextOrJson, VarArgs},
    output,
    progress::Live,
};
use crate::{
    Capability, Gate,
    report::terminal::{DIM, GOOD, WARN, paint},
    text,
    tick::{Plan, Probes},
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
        let plan = Plan::new(
            &Gate::open()?,
            &contract,
            self.vars.values().into(),
            Probes::read(&contract)?,
            &Live::start().observer(),
        )
        .await?;
        let blocked = plan.steps.iter().any(|step| step.probe.is_err());
        let verdict = if blocked {
            paint(WARN, "blocked")
        } else {
            paint(GOOD, "valid")
        };
        self.format.print(
            || {
                format!(
                    "{}\n{verdict}: {}, {}\n",
                    grants(&plan),
                    contract.name(),
                    text::count(plan.steps.len(), "check")
                )
            },
            || grants_json(&plan),
        );
        Ok(if blocked { Exit::Blocked } else { Exit::Done })
    }
}

fn grants(plan: &Plan) -> String {
    let mut page = String::new();
    for (check, step) in plan.contract.checks().iter().zip(&plan.steps) {
        let pin = if step.id.builtin {
            String::new()
        } else {
            format!(", sha256 {}", step.id.sha256)
        };
        let optional = if check.required { "" } else { ", optional" };
        page += &format!(
            "{}  {}\n",
            check.name,
            paint(
                DIM,
                text::one_line(&format!("{}{pin}{optional}", check.probe))
            )
        );
        page.extend(
            step.probe
                .as_ref()
                .err()
                .map(|blocked| format!("  {}\n", paint(WARN, blocked.headline()))),
        );
        for (kind, grant) in step.resolved.grants.describe() {
            let warning = if kind == Capability::Run {
                paint(WARN, "  (outside the sandbox)")
            } else {
                String::new()
            };
            page += &format!(
                "  {kind:4}  {}{warning}\n",
                text::clean(&grant, usize::MAX).replace('\n', " ")
            );
        }
    }
    page
}

fn grants_json(plan: &Plan) -> Value {
    let checks = plan.contract.checks().iter().zip(&plan.steps).map(|(check, step)| {
        let resolved = &step.resolved;
        json!({ "name": check.name, "probe": check.probe.name(), "sha256": step.id.sha256, "required": check.required, "options": resolved.options, "grants": resolved.grants, "limits": resolved.limits })
    });
    json!({ "contract": plan.contract.name(), "sha256": plan.contract.fingerprint(), "checks": checks.collect::<Vec<_>>() })
}

/// Pin a contract, so that `hook`, `mcp` and `serve` will run it
///
/// This pins its text, its variables' values, its custom probes and the files under
/// `protect`. A variable with no default and no --var stays open for the caller.
#[derive(Args)]
#[command(after_help = "Example:\n  donegate approve --var site=https://blog.example")]
pub(super) struct Approve {
    #[command(flatten)]
    contract: ContractArg,
    #[command(flatten)]
    vars: VarArgs,
    /// Do not ask; needed where there is no terminal
    #[arg(long, short)]
    yes: bool,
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
            return self.confirm(
                &format!("Take back the approval of {path}?"),
                "revoked",
                || gate.revoke(&path),
            );
        }
        let contract = self.contract.load()?;
        let (plan, pins) = gate
            .propose(&contract, self.vars.values(), &Live::start().observer())
            .await?;
        output::line(grants(&plan));
        let list = |label: &str, items: Vec<String>| {
            items
                .iter()
                .for_each(|item| output::line(text::one_line(&format!("{label}  {item}"))))
        };
        list(
            "pinned ",
            pins.vars
                .iter()
                .map(|(name, value)| format!("{name} = {value:?}"))
                .collect(),
        );
        list(
            "open   ",
            pins.open_variables(&contract)
                .into_iter()
                .map(Into::into)
                .collect(),
        );
        list(
            "protect",
            Vec::from_iter((!pins.protected.is_empty()).then(|| {
                format!(
                    "{} ({})",
                    contract.protect().join(", "),
                    text::count(pins.protected.len(), "file")
                )
            })),
        );
        self.confirm(&format!("Approve {}?", contract.path()), "approved", || {
            gate.approve(&contract, pins)
        })
    }

    fn confirm(
        &self,
        question: &str,
        done: &str,
        act: impl FnOnce() -> crate::Result<()>,
    ) -> Result<Exit> {
        if !self.yes {
            ensure!(
                io::stdin().is_terminal(),
                "there is no terminal to ask on; read the above, then pass --yes"
            );
            output::print(format!("{question} [y/N] "));
            let mut answer = String::new();
            io::stdin().read_line(&mut answer)?;
            if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
                output::line("nothing changed");
                return Ok(Exit::NotDone);
            }
        }
        act()?;
        output::line(paint(GOOD, done));
        Ok(Exit::Done)
    }
}
