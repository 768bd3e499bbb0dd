//! `task`: criteria for one piece of work.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};

use super::{
    Exit,
    args::{ContractArg, Identity, TextOrJson, VarArgs},
    consent::Consent,
    output, progress,
};
use crate::{
    Contract, ContractPath, Gate, report,
    text::{self, units::show_duration},
};

/// Add the criteria of one piece of work to the contract's, until they are done
#[derive(Subcommand)]
#[command(after_help = "Example:\n  donegate task start add-export.toml")]
pub(super) enum Task {
    Start(Start),
    List(List),
    Drop(DropTask),
}

impl Task {
    pub async fn run(self) -> Result<Exit> {
        match self {
            Self::Start(command) => command.run().await,
            Self::List(command) => command.run(),
            Self::Drop(command) => command.run(),
        }
    }
}

#[derive(Args)]
struct Place {
    /// The contract, or its folder [default: the one that governs this folder]
    #[arg(long)]
    contract: Option<PathBuf>,
}

impl Place {
    fn locate(&self, gate: &Gate) -> Result<ContractPath> {
        ContractArg {
            contract: self.contract.clone(),
        }
        .locate(gate)
    }

    /// On any branch.
    fn tasks(&self, gate: &Gate) -> Result<Vec<crate::Task>> {
        let path = self.locate(gate)?;
        Ok(Vec::from_iter(
            gate.tasks()?
                .into_iter()
                .filter(|task| *task.contract() == path),
        ))
    }
}

/// Add a file's checks to the contract's, for this work tree and branch
///
/// The file is written as a contract is, and its paths start in the contract's folder.
/// The ledger keeps its text, so it may be edited or deleted afterwards.
#[derive(Args)]
#[command(after_help = "Example:\n  donegate task start add-export.toml --var name=csv")]
pub(super) struct Start {
    /// The task's checks
    file: PathBuf,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    vars: VarArgs,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    identity: Identity,
}

impl Start {
    async fn run(self) -> Result<Exit> {
        let gate = self.identity.gate().open()?;
        let contract = Contract::load(self.place.locate(&gate)?)?;
        let proposing = async |gate: &Gate| {
            gate.propose_task(&contract, &self.file, self.vars.values())
                .await
        };
        let proposal = progress::shown(&gate, proposing).await?;
        output::print(report::plan::task(&proposal));
        if !gate.has_approval(contract.path()) {
            output::line("beware   the hook also needs `donegate approve` for the contract");
        }
        let name = proposal.name().to_owned();
        let question = format!("Add `{name}` to {}?", contract.path());
        self.consent.confirm(
            &question,
            &format!("started {name} for {}", contract.path()),
            || gate.start_task(proposal),
        )
    }
}

/// List the tasks that hold here
#[derive(Args)]
#[command(after_help = "Example:\n  donegate task list --all")]
pub(super) struct List {
    /// Those of every branch, work tree and contract
    #[arg(long, conflicts_with = "contract")]
    all: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    format: TextOrJson,
}

impl List {
    fn run(self) -> Result<Exit> {
        let gate = Gate::open()?;
        let mut tasks = if self.all {
            gate.tasks()?
        } else {
            self.place.tasks(&gate)?
        };
        tasks.retain(|task| self.all || task.holds_now());
        let text = || match tasks.as_slice() {
            [] => "no tasks\n".into(),
            tasks => tasks.iter().map(|task| line(task) + "\n").collect(),
        };
        self.format.print(text, || {
            Vec::from_iter(tasks.iter().map(report::json::task))
        });
        Ok(Exit::Done)
    }
}

fn line(task: &crate::Task) -> String {
    let branches = match task.branches() {
        [] => "any branch".into(),
        branches => branches.join(", "),
    };
    let age = show_duration(task.started().elapsed().unwrap_or_default());
    text::one_line(&format!(
        "{}  on {branches}, started {age} ago, for {}",
        task.name(),
        task.contract()
    ))
}

/// End a task that is not done
#[derive(Args)]
#[command(after_help = "Example:\n  donegate task drop add-export")]
pub(super) struct DropTask {
    /// Its name [default: the only one that holds here]
    name: Option<String>,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    identity: Identity,
}

impl DropTask {
    fn run(self) -> Result<Exit> {
        let gate = self.identity.gate().open()?;
        let task = match self.orphan(&gate)? {
            Some(task) => task,
            None => self.choose(&self.place.tasks(&gate)?)?.clone(),
        };
        output::line(line(&task));
        let name = task.name();
        self.consent.confirm(
            &format!("Drop `{name}`?"),
            &format!("dropped {name}"),
            || gate.drop_task(&task),
        )
    }

    /// One of that name whose work tree is gone, unless there is one here too.
    fn orphan(&self, gate: &Gate) -> Result<Option<crate::Task>> {
        let is_named = |task: &crate::Task| Some(task.name()) == self.name.as_deref();
        if self
            .place
            .tasks(gate)
            .is_ok_and(|here| here.iter().any(is_named))
        {
            return Ok(None);
        }
        let mut tasks = gate.tasks()?.into_iter();
        Ok(tasks.find(|task| is_named(task) && !task.contract().folder().exists()))
    }

    /// By its name, a task of another branch can be dropped too: that branch may be gone.
    fn choose<'a>(&self, tasks: &'a [crate::Task]) -> Result<&'a crate::Task> {
        let (here, elsewhere): (Vec<_>, Vec<_>) = tasks.iter().partition(|task| task.holds_now());
        let hint = |name| text::suggest(name, tasks.iter().map(crate::Task::name));
        match (&self.name, here.as_slice()) {
            (None, [only]) => Ok(only),
            (None, []) => bail!("no task holds here; `donegate task list --all` shows any others"),
            (None, _) => bail!("several tasks hold here, so name one; {}", hint("")),
            (Some(name), _) => match here
                .iter()
                .chain(&elsewhere)
                .find(|task| task.name() == name)
            {
                Some(task) => Ok(task),
                None => bail!("there is no task `{name}`; {}", hint(name)),
            },
        }
    }
}
