//! Which tasks hold for a tick, and what a tick does to them.

use std::{collections::BTreeMap, sync::Arc, time::SystemTime};

use super::Runner;
use crate::{
    Contract, ContractPath, Error, Result, Tick,
    contract::AddedTask,
    error::require,
    record::{
        event::Named,
        task::{Act, TaskRecord},
    },
    system::WorkTree,
    turn::{Turn, TurnStore},
};

/// Criteria that a person has added to a contract's, and that are not done yet.
/// See [`Gate::propose_task`](crate::Gate::propose_task).
#[derive(Clone, Debug)]
pub struct Task {
    added: Arc<AddedTask>,
    contract: Named,
    branches: Vec<String>,
    started: SystemTime,
}

impl Task {
    /// Its file's `name`, or else that file's own.
    pub fn name(&self) -> &str {
        &self.added.criteria.name
    }

    /// The contract that it adds to, in the work tree that it is for.
    pub fn contract(&self) -> &ContractPath {
        &self.contract.path
    }

    /// The one that it began on, and any that an agent took it to. With none, it holds on all.
    pub fn branches(&self) -> &[String] {
        &self.branches
    }

    /// When a person started it.
    pub fn started(&self) -> SystemTime {
        self.started
    }

    /// Whether it counts for the branch that is checked out in its work tree.
    /// A detached HEAD is no way out of one.
    pub fn holds_now(&self) -> bool {
        self.branches.is_empty()
            || branch_at(self.contract()).is_none_or(|branch| self.branches.contains(&branch))
    }

    pub(crate) fn id(&self) -> i64 {
        self.added.id
    }

    #[cfg(feature = "cli")]
    pub(crate) fn has_base(&self) -> bool {
        self.added.criteria.base.is_some()
    }

    /// Whether it holds now, or for the rest of a turn.
    pub(crate) fn holds_in(&self, turn: Option<&Turn>) -> bool {
        self.holds_now() || turn.is_some_and(|turn| self.is_of(turn))
    }

    /// Whether it held as a turn began, or was started since.
    fn is_of(&self, turn: &Turn) -> bool {
        let mut starts = turn.starts.iter();
        self.id() > turn.sequence || starts.any(|start| start.tasks.contains(&self.id()))
    }
}

pub(crate) fn branch_at(contract: &ContractPath) -> Option<String> {
    WorkTree::find(contract.folder())?.branch()
}

/// Of one contract or of all, on any branch. An end after the `horizon` does not count.
pub(crate) fn open(
    runner: &Runner,
    path: Option<&ContractPath>,
    horizon: Option<i64>,
) -> Result<Vec<Task>> {
    let mut tasks: BTreeMap<i64, Task> = BTreeMap::new();
    for TaskRecord {
        contract,
        branch,
        act,
        link,
        ..
    } in runner.ledger.task_records(path)?
    {
        match act {
            Act::Start { criteria } => {
                let task = Task {
                    added: Arc::new(AddedTask {
                        id: link.sequence,
                        criteria,
                    }),
                    contract,
                    branches: Vec::from_iter(branch),
                    started: link.system_time(),
                };
                tasks.insert(link.sequence, task);
            }
            Act::Follow { task } => {
                if let Some(task) = tasks.get_mut(&task) {
                    task.branches.extend(branch);
                }
            }
            Act::Finish { task, .. } | Act::Drop { task } => {
                if horizon.is_none_or(|horizon| link.sequence <= horizon) {
                    tasks.remove(&task);
                }
            }
        }
    }
    Ok(tasks.into_values().collect())
}

/// Those that a tick must meet now. Within a turn, an agent sheds none by dropping it, by
/// leaving its branch or by cutting the ledger short.
pub(crate) fn current(runner: &Runner, path: &ContractPath) -> Result<Vec<Task>> {
    let turn = runner.caller.turn.as_deref();
    let mut tasks = open(runner, Some(path), runner.caller.horizon())?;
    let starts = turn.into_iter().flat_map(|turn| &turn.starts);
    let mut held = starts
        .filter(|start| start.contract == *path)
        .flat_map(|start| &start.tasks);
    require!(
        held.all(|&id| tasks.iter().any(|task| task.id() == id)),
        "a task that held as this turn began is gone; ask the user to restore the ledger"
    );
    tasks.retain(|task| task.holds_in(turn));
    Ok(tasks)
}

/// Two tasks of one name can meet, as on a detached HEAD. The later one then goes by its id too.
pub(crate) fn add_current(runner: &Runner, contract: &Contract) -> Result<Contract> {
    let mut added: Vec<Arc<AddedTask>> = Vec::new();
    for task in current(runner, contract.path())? {
        let AddedTask { id, criteria } = &*task.added;
        let mut criteria = criteria.clone();
        if added
            .iter()
            .any(|other| other.criteria.name == criteria.name)
        {
            criteria.name += &format!("-{id}");
        }
        added.push(Arc::new(AddedTask { id: *id, criteria }));
    }
    contract.with_tasks(added).map_err(|error| match error {
        Error::Contract(mut mistake) => {
            mistake.0.message += "\nThis is an open task's text, as it was started. To change it, the user must drop the task";
            mistake.into()
        }
        other => other,
    })
}

/// Finishes the tasks of a tick that is done.
pub(super) fn finish(runner: &Runner, tick: &Tick) -> Result<()> {
    let path = &tick.record.contract.path;
    // In the middle of a turn, an agent could be done for a moment and then undo it.
    let turns = TurnStore::new(&runner.access.state).open();
    let mut starts = turns.iter().flat_map(|turn| &turn.starts);
    if runner.caller.turn.is_none() && starts.any(|start| start.contract == *path) {
        return Ok(());
    }
    for task in open(runner, Some(path), None)? {
        if tick.record.tasks.iter().any(|ran| ran.id == task.id()) {
            let act = Act::Finish {
                task: task.id(),
                proof: tick.id().clone(),
            };
            record(runner, task.contract, act)?;
        }
    }
    Ok(())
}

/// Has a turn's open tasks hold on the branch where it stops, too.
#[cfg(feature = "cli")]
pub(crate) fn follow(runner: &Runner, turn: &Turn) -> Result<()> {
    for start in &turn.starts {
        for task in open(runner, Some(&start.contract), None)? {
            if task.is_of(turn) && !task.holds_now() {
                let act = Act::Follow { task: task.id() };
                record(runner, task.contract, act)?;
            }
        }
    }
    Ok(())
}

pub(crate) fn drop_task(runner: &Runner, task: &Task) -> Result<()> {
    record(
        runner,
        task.contract.clone(),
        Act::Drop {
            task: task.added.id,
        },
    )
}

fn record(runner: &Runner, contract: Named, act: Act) -> Result<()> {
    let branch = branch_at(&contract.path);
    record_on(runner, contract, branch, act)
}

pub(crate) fn record_on(
    runner: &Runner,
    contract: Named,
    branch: Option<String>,
    act: Act,
) -> Result<()> {
    let origin = runner.caller.origin(contract.path.folder(), None);
    runner.ledger.append_task(runner.key()?, |link| TaskRecord {
        contract: contract.clone(),
        branch: branch.clone(),
        origin: origin.clone(),
        act: act.clone(),
        link,
    })
}
