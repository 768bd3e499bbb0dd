//! Starting a task: reading its file, settling its variables, and pinning what it rests on.

use std::{collections::BTreeMap, fmt, path::Path, sync::Arc};

use super::approval;
use crate::{
    Capability, Contract, Error, Result,
    capability::workspace,
    contract::{AddedTask, Derived, Vars, is_of_turn},
    error::SystemContext,
    record::{
        event::Named,
        task::{Act, Criteria},
    },
    text::suggest,
    tick::{Plan, PlannedCheck, Runner, pins, tasks},
};

/// What a person would add by starting a task. See [`Gate::propose_task`](crate::Gate::propose_task).
pub struct TaskProposal {
    plan: Plan,
    pub(crate) criteria: Criteria,
    branch: Option<String>,
}

impl TaskProposal {
    /// The name that the task would have.
    pub fn name(&self) -> &str {
        &self.criteria.name
    }

    /// The branch that it would be for.
    pub fn branch(&self) -> Option<&str> {
        self.branch.as_deref()
    }

    /// All that its checks may do, as in [`Proposal::grants`](crate::Proposal::grants).
    pub fn grants(&self) -> impl Iterator<Item = (&str, Capability, String)> {
        self.checks().flat_map(PlannedCheck::grants)
    }

    pub(crate) fn checks(&self) -> impl Iterator<Item = &PlannedCheck> {
        let contract = &self.plan.contract;
        self.plan
            .checks
            .iter()
            .filter(|check| contract.is_of_task(&check.parsed))
    }
}

impl fmt::Debug for TaskProposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskProposal")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}

pub(crate) async fn propose(
    runner: &Runner,
    contract: &Contract,
    file: &Path,
    given: BTreeMap<String, String>,
) -> Result<TaskProposal> {
    let top = approval::answers_to(runner, contract.path())?;
    if top != *contract.path() {
        return Err(Error::Usage(format!(
            "{} is a member of {top}, which is what the hook runs; start the task for that",
            contract.path()
        )));
    }
    let (mut criteria, defaults) = contract.read_task(file)?;
    if tasks::current(runner, contract.path())?
        .iter()
        .any(|task| task.name() == criteria.name)
    {
        return Err(Error::Usage(format!(
            "the task `{}` is open here already; `donegate task drop` ends it",
            criteria.name
        )));
    }
    let mut known = match approval::approved(runner, contract.path()) {
        Ok(approved) => approved.vars().clone(),
        Err(_) => contract.defaults().clone(),
    };
    known.extend(defaults);
    criteria.vars = settle(&with_task(contract, &criteria)?, given, &known)?;

    // The contract's own variables may be open, and are not the task's concern.
    let vars = Vars {
        preview: true,
        ..Vars::default()
    };
    let plan = Plan::read(runner, &with_task(contract, &criteria)?, vars).await?;
    let world = runner.access.world(contract)?;
    (criteria.probes, criteria.protected) = pins::take_for_task(&plan, &world)?;
    let mut proposal = TaskProposal {
        plan,
        criteria,
        branch: tasks::branch_at(contract.path()),
    };
    if proposal.checks().any(PlannedCheck::has_base) {
        let snapshot = workspace::snapshot(&world).await;
        proposal.criteria.base = snapshot.system_context("note the work as it stands")?;
    }
    Ok(proposal)
}

/// The task is not in the ledger yet, so it has no id.
fn with_task(contract: &Contract, criteria: &Criteria) -> Result<Contract> {
    contract.with_tasks(vec![Arc::new(AddedTask {
        id: 0,
        criteria: criteria.clone(),
    })])
}

/// Every variable of the task gets its value now, so that no later caller has a say in it.
fn settle(
    contract: &Contract,
    mut given: BTreeMap<String, String>,
    known: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>> {
    let used = Vec::from_iter(
        contract
            .unsettled_variables()
            .filter(|name| !is_of_turn(name)),
    );
    if let Some(name) = given.keys().find(|name| !used.contains(&name.as_str())) {
        let hint = suggest(name, used);
        return Err(Error::Usage(format!(
            "the task has no variable `{name}`; {hint}"
        )));
    }
    for name in used {
        let value = given.get(name).or(known.get(name));
        if let Some(value) = value.filter(|value| !value.trim().is_empty()).cloned() {
            given.insert(name.into(), value);
        } else if Derived::named(name).is_some() {
            given.remove(name);
        } else {
            return Err(Error::Usage(format!(
                "the task's variable `{name}` has no value; pass --var {name}=VALUE"
            )));
        }
    }
    Ok(given)
}

pub(crate) fn start(runner: &Runner, proposal: TaskProposal) -> Result<()> {
    let TaskProposal {
        plan,
        criteria,
        branch,
    } = proposal;
    let contract = Named {
        name: plan.contract.name().into(),
        path: plan.contract.path().clone(),
    };
    tasks::record_on(runner, contract, branch, Act::Start { criteria })
}
