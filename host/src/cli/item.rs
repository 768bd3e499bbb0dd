//! `item`: closures that need a second identity.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use super::{
    Exit,
    args::{ContractArg, Identity, TextOrJson, VarArgs, cancel_on_interrupt},
    exit::yes_or_no,
    output,
    progress::Live,
};
use crate::{
    Gate, item,
    record::{ItemRecord, SignerId, Step},
    report::terminal::{self, GOOD, paint},
    text,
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
    #[command(
        after_help = "Example:\n  donegate item resolve BUG-7 --as fixer --root-cause 'The range left out its end'"
    )]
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
        let done = |what: &str, id: &str| output::line(format_args!("{}: {id}", paint(GOOD, what)));
        match self {
            Self::Open {
                id,
                title,
                contract,
                vars,
                identity,
            } => {
                identity
                    .gate()
                    .open()?
                    .open_item(
                        &id,
                        &title,
                        &ContractArg { contract }.load()?,
                        vars.values().into(),
                    )
                    .await?;
                done("opened", &id);
            }
            Self::Resolve { step, root_cause } => {
                step.gate()?.resolve_item(&step.id, root_cause.as_deref())?;
                done("resolved", &step.id);
            }
            Self::Close(step) => {
                let (cancel, live) = (cancel_on_interrupt(), Live::start());
                let prepare = |mut tick: crate::TickBuilder| {
                    tick.observer = live.observer();
                    tick.cancel_on(&cancel)
                };
                let (tick, answer) = async { step.gate()?.close_item(&step.id, prepare).await }
                    .await
                    .map_err(yes_or_no)?;
                drop(live);
                tick.iter()
                    .for_each(|tick| output::print(terminal::tick(tick, &[])));
                answer.map_err(yes_or_no)?;
                done("closed", &step.id);
            }
            Self::List(format) => list(&Gate::open()?.items(None)?, &format),
            Self::Show { id, format } => {
                let item = Gate::open()?.items(Some(&id))?.pop().with_context(|| {
                    format!("there is no item `{id}`; `donegate item list` lists them")
                })?;
                show(&item, &format);
            }
        }
        Ok(Exit::Done)
    }
}

fn list(items: &[item::Item], format: &TextOrJson) {
    let [open, resolved, closed] = ["open", "resolved", "closed"]
        .map(|state| items.iter().filter(|item| item.state == state).count());
    let refused: usize = items.iter().map(|item| item.refused).sum();
    let text = || {
        let lines: String = items.iter().map(summary).collect();
        format!(
            "{lines}{}: {open} open, {resolved} resolved, {closed} closed; {}\n",
            text::count(items.len(), "item"),
            text::count(refused, "refused attempt")
        )
    };
    format.print(text, || json!({ "items": items, "totals": { "open": open, "resolved": resolved, "closed": closed, "refused": refused } }));
}

fn summary(item: &item::Item) -> String {
    let by = |what, signer: &Option<SignerId>| {
        signer
            .as_ref()
            .map(|signer| format!("{what} by {}", signer.name))
    };
    let evidence = item
        .evidence
        .iter()
        .map(|proof| format!("{} {}", proof.kind, proof.check));
    let notes: Vec<String> = by("fixed", &item.fixer)
        .into_iter()
        .chain(by("verified", &item.verifier))
        .chain(evidence)
        .collect();
    let notes = if notes.is_empty() {
        String::new()
    } else {
        format!("  ({})", notes.join(", "))
    };
    format!("{:8}  {}  {}{notes}\n", item.state, item.id, item.title)
}

fn show(item: &item::Item, format: &TextOrJson) {
    let step = |ItemRecord { step, link, .. }: &ItemRecord| {
        let what = match step {
            Step::Open { contract, .. } => format!("opened it, and pinned {}", contract.path),
            Step::Resolve { root_cause } => {
                format!(
                    "resolved it{}",
                    root_cause
                        .as_ref()
                        .map(|cause| format!(": {cause}"))
                        .unwrap_or_default()
                )
            }
            Step::Close { proof } => format!(
                "closed it with tick {}",
                proof.as_ref().map_or("", |tick| tick.short())
            ),
            Step::Refuse { attempt, why, .. } => {
                format!("tried to {attempt} it, and was refused: {why}")
            }
        };
        format!(
            "  {:.0}  {} (key {}) {}\n",
            link.time,
            link.signer.name,
            link.signer.key.short(),
            text::one_line(&what)
        )
    };
    let json = || {
        let mut json = json!(item);
        json["steps"] = json!(item.steps);
        json
    };
    format.print(
        || summary(item) + &item.steps.iter().map(step).collect::<String>(),
        json,
    );
}
