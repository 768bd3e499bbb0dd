//! `item`: closures that need a second identity.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use super::{
    Exit,
    args::{ContractArg, Identity, TextOrJson, VarArgs, cancel_on_interrupt},
    exit::yes_or_no,
    output, progress,
};
use crate::{
    Gate,
    report::{
        self,
        terminal::{self, GOOD, paint},
    },
};

/// Track a fix that one identity makes and another must verify
#[derive(Subcommand)]
#[command(after_help = "Example:\n  donegate item open BUG-7 --title 'Totals are off by one'")]
pub(super) enum Item {
    /// Open an item, and pin the contract that will close it
    #[command(after_help = "Example:\n  donegate item open BUG-7 --title 'Totals are off by one'")]
    Open {
        /// The item's id
        id: String,
        /// What is wrong
        #[arg(long)]
        title: String,
        /// A contract, or its folder [default: the nearest done.toml upwards]
        #[arg(long)]
        contract: Option<PathBuf>,
        #[command(flatten)]
        vars: VarArgs,
        #[command(flatten)]
        identity: Identity,
    },
    /// Record who fixed it
    #[command(after_help = "Example:\n  donegate item resolve BUG-7 --as fixer \
                      --root-cause 'The range left out its end'")]
    Resolve {
        #[command(flatten)]
        step: StepArgs,
        /// Why it was wrong
        #[arg(long, value_name = "TEXT")]
        root_cause: Option<String>,
    },
    /// Run its contract as someone other than the fixer, and close it if that is done
    #[command(after_help = "Example:\n  donegate item close BUG-7 --as verifier")]
    Close(StepArgs),
    /// List the items, with totals
    #[command(after_help = "Example:\n  donegate item list --format json")]
    List(TextOrJson),
    /// Show an item's steps, the refused ones too
    #[command(after_help = "Example:\n  donegate item show BUG-7")]
    Show {
        /// The item's id
        id: String,
        #[command(flatten)]
        format: TextOrJson,
    },
}

#[derive(Args)]
pub(super) struct StepArgs {
    /// The item's id
    id: String,
    /// The identity that takes this step
    #[arg(long = "as", value_name = "NAME")]
    identity: String,
}

impl StepArgs {
    fn gate(&self) -> crate::Result<Gate> {
        Gate::builder().identity(&self.identity).open()
    }
}

impl Item {
    pub async fn run(self) -> Result<Exit> {
        match self {
            Self::Open {
                id,
                title,
                contract,
                vars,
                identity,
            } => {
                let gate = identity.gate().open()?;
                let contract = ContractArg { contract }.load()?;
                gate.open_item(&id, &title, &contract, vars.values())
                    .await?;
                say("opened", &id);
            }
            Self::Resolve { step, root_cause } => {
                step.gate()?.resolve_item(&step.id, root_cause.as_deref())?;
                say("resolved", &step.id);
            }
            Self::Close(step) => {
                close(&step).await.map_err(yes_or_no)?;
                say("closed", &step.id);
            }
            Self::List(format) => {
                let items = Gate::open()?.items()?;
                format.print(
                    || report::item::list(&items),
                    || report::item::list_json(&items),
                );
            }
            Self::Show { id, format } => {
                let item = Gate::open()?.item(&id)?.with_context(|| {
                    format!("there is no item `{id}`; `donegate item list` lists them")
                })?;
                format.print(
                    || report::item::show(&item),
                    || report::item::show_json(&item),
                );
            }
        }
        Ok(Exit::Done)
    }
}

async fn close(step: &StepArgs) -> crate::Result<()> {
    let gate = step.gate()?;
    let cancel = cancel_on_interrupt(&gate);
    let closing =
        progress::shown(&gate, async |gate| gate.close_item(&step.id, &cancel).await).await?;
    if let Some(tick) = &closing.tick {
        output::print(terminal::tick(tick, &[]));
    }
    closing.result
}

fn say(what: &str, id: &str) {
    output::line(format_args!("{}: {id}", paint(GOOD, what)));
}
