//! Approvals: a person's word for a contract, kept in the ledger and so outside the workspace.

#[cfg(feature = "cli")]
mod changes;
mod lookup;

use std::{collections::BTreeMap, fmt, path::Path};

#[cfg(feature = "cli")]
pub(crate) use self::changes::{Change, Changes};
#[cfg(feature = "cli")]
pub(crate) use self::lookup::is_foreign;
pub(crate) use self::lookup::{answers_to, find, governing};

use super::status::{StatusReport, status};
use crate::{
    Capability, Contract, ContractPath, Error, Finding, Origin, Reason, Result, Tick, TickBuilder,
    capability::workspace,
    contract::{AddedTask, Derived, TURN_ANSWER, TURN_LOG, Vars},
    error::{SystemContext, require},
    record::{ApprovalRecord, Base, BaseSource, Pins, Place, Snapshot, Terms},
    system::{WorkTree, task::blocking},
    text::{one_line, suggest},
    tick::{Plan, PlannedCheck, Runner, clones, pins, tasks},
};

/// What a person would vouch for by approving. See [`Gate::propose`](crate::Gate::propose).
pub struct Proposal {
    pub(crate) plan: Plan,
    pins: Pins,
    terms: Terms,
    /// From the approval that is in force, if one is.
    #[cfg(feature = "cli")]
    pub(crate) changes: Option<Changes>,
    /// The work as it stands, which would be the base.
    pub(crate) base: Option<Snapshot>,
    origin: Origin,
    /// Only for a contract that has a base.
    pub(crate) status: Option<StatusReport>,
}

impl Proposal {
    /// What the last tick left to a person, and approving would accept: the tests
    /// that no longer pass as the base has them.
    pub fn accepts(&self) -> impl Iterator<Item = &Finding> {
        let last = self.status.as_ref().and_then(StatusReport::last);
        let checks = last.into_iter().flat_map(Tick::checks);
        let open = checks.filter(|check| check.reason() == Some(Reason::Review));
        open.flat_map(|check| check.findings())
            .filter(|finding| !finding.passed)
    }

    /// The contract, as it was read.
    pub fn contract(&self) -> &Contract {
        &self.plan.contract
    }

    /// All that the checks may do: a check's name, the kind of access, and the grant in words.
    pub fn grants(&self) -> impl Iterator<Item = (&str, Capability, String)> {
        self.plan.checks.iter().flat_map(PlannedCheck::grants)
    }

    /// The variables whose values would be pinned.
    pub fn vars(&self) -> &BTreeMap<String, String> {
        &self.pins.vars
    }

    /// The variables that would be left for a caller to fill.
    pub fn open_variables(&self) -> Vec<&str> {
        open_variables(self.contract(), &self.pins)
    }

    /// The files under `protect`, which would be pinned as they are now.
    pub fn protected(&self) -> impl ExactSizeIterator<Item = &str> {
        self.pins.protected.keys().map(String::as_str)
    }
}

impl fmt::Debug for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Proposal")
            .field("contract", self.contract().path())
            .finish_non_exhaustive()
    }
}

/// A contract whose text is the approved one. See [`Gate::approved`](crate::Gate::approved).
///
/// It is good for one tick or one status, so that an edit or a revocation counts from the next.
pub struct Approved {
    runner: Runner,
    contract: Contract,
    pins: Pins,
}

impl Approved {
    /// The contract, with the criteria of its tasks.
    pub fn contract(&self) -> &Contract {
        &self.contract
    }

    /// The variables whose values are pinned.
    pub fn vars(&self) -> &BTreeMap<String, String> {
        &self.pins.vars
    }

    /// The variables that are left for a caller to fill.
    pub fn open_variables(&self) -> Vec<&str> {
        open_variables(&self.contract, &self.pins)
    }

    /// Starts to set up a tick that runs only if the probes and protected files are as approved.
    ///
    /// `vars` may come from an agent. A value from [`TickBuilder::var`] is taken
    /// as your own, and overrules a pin.
    ///
    /// # Errors
    /// [`Error::Usage`] when `vars` would change a variable that is not open.
    pub fn tick(self, vars: BTreeMap<String, String>) -> Result<TickBuilder> {
        let vars = self.fill(vars)?;
        Ok(TickBuilder::new(&self.runner, &self.contract).pinned(self.pins, vars))
    }

    /// Like [`Gate::status`](crate::Gate::status), with the pinned values.
    ///
    /// # Errors
    /// As for [`tick`](Self::tick) and [`verify`](Self::verify).
    pub async fn status(self, vars: BTreeMap<String, String>) -> Result<StatusReport> {
        let vars = self.fill(vars)?;
        let verified = blocking(move || self.verify().map(|()| self)).await?;
        status(&verified.runner, &verified.contract, vars.values).await
    }

    /// Succeeds if the custom probes and the protected files are as approved too.
    ///
    /// # Errors
    /// [`Error::Refused`], with what has changed.
    pub fn verify(&self) -> Result<()> {
        let world = self.runner.access.world(&self.contract)?;
        pins::verify(&self.pins, &self.contract, &world)?;
        Ok(())
    }

    /// Succeeds if a tick was of this contract, with the variables, custom probes and
    /// protected files that were approved. It says nothing of the verdict.
    ///
    /// # Errors
    /// [`Error::Refused`], with what differed.
    pub fn covers(&self, tick: &Tick) -> Result<()> {
        require!(
            tick.record.contract.fingerprint == self.pins.contract,
            "the tick is not of the approved {}",
            self.contract.path()
        );
        // Anywhere else, the base was chosen without this approval.
        let repository = |folder: &Path| WorkTree::find(folder).map(|tree| tree.repository);
        require!(
            tick.bases().next().is_none()
                || repository(Path::new(&tick.record.root)) == repository(self.contract.root()),
            "the tick ran in another repository, {}",
            one_line(&tick.record.root)
        );
        let is_unapproved =
            |base: &Base| matches!(base.source, BaseSource::Named | BaseSource::Head);
        require!(
            !tick.bases().any(is_unapproved),
            "the tick did not have the approved base"
        );
        self.covers_vars(tick)?;
        for AddedTask { id, criteria } in self.contract.tasks() {
            require!(
                tick.record.tasks.iter().any(|ran| ran.id == *id),
                "the tick did not have the task `{}`",
                criteria.name
            );
        }
        self.covers_files(tick)
    }

    fn covers_vars(&self, tick: &Tick) -> Result<()> {
        let open = self.open_variables();
        for (name, value) in self
            .vars()
            .iter()
            .filter(|(name, _)| !open.contains(&name.as_str()))
        {
            require!(
                tick.vars().get(name) == Some(value),
                "the tick did not have the approved {name} = {value:?}"
            );
        }
        for name in tick.vars().keys() {
            require!(
                Derived::named(name).is_none() || self.vars().contains_key(name),
                "the tick was given {name}, which is the host's to fill in"
            );
        }
        Ok(())
    }

    /// The custom probes and the protected files. A task's probes have pins of their own.
    fn covers_files(&self, tick: &Tick) -> Result<()> {
        let own = tick
            .checks
            .iter()
            .filter(|check| tick.task_of(check).is_none());
        for probe in own.map(|check| &check.probe).filter(|probe| !probe.builtin) {
            require!(
                self.pins.probes.get(&probe.name) == Some(&probe.sha256),
                "the tick ran another {} than the approved one",
                probe.name
            );
        }
        require!(
            !self.contract.protects_files()
                || tick.record.protected == Some(pins::digest(&self.pins.protected)),
            "the tick did not have the protected files as they were approved"
        );
        Ok(())
    }

    /// The pinned values, with a caller's for the open variables.
    fn fill(&self, given: BTreeMap<String, String>) -> Result<Vars> {
        let open = self.open_variables();
        let mut vars = Vars::from(self.pins.vars.clone());
        for (name, value) in given {
            if open.contains(&name.as_str()) {
                vars.from_caller.insert(name.clone());
                vars.values.insert(name, value);
            } else if self.pins.vars.get(&name) != Some(&value) {
                let name = one_line(&name);
                let hint = suggest(&name, open);
                return Err(Error::Usage(format!(
                    "`{name}` is not a variable that the contract leaves open; {hint}"
                )));
            }
        }
        Ok(vars)
    }
}

impl fmt::Debug for Approved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Approved")
            .field("contract", self.contract.path())
            .finish_non_exhaustive()
    }
}

/// A default never hides the turn's own values.
fn open_variables<'c>(contract: &'c Contract, pins: &Pins) -> Vec<&'c str> {
    let open = contract.variables().into_iter().filter(|name| {
        [TURN_LOG, TURN_ANSWER].contains(name) || pins.vars.get(*name).is_none_or(String::is_empty)
    });
    open.collect()
}

pub(crate) async fn propose(
    runner: &Runner,
    contract: &Contract,
    values: BTreeMap<String, String>,
) -> Result<Proposal> {
    let vars = Vars {
        preview: true,
        ..values.into()
    };
    let plan = Plan::read(runner, contract, vars).await?;
    let pins = pins::take(runner, &plan).await?;
    let tasks_have_base = runner.ledger.exists() && fit_tasks(runner, contract)?;
    let origin = runner.origin(contract.root()).await;
    let terms = terms(&plan);
    let mut proposal = Proposal {
        // One that cannot be read must not stand in the way of a new one.
        #[cfg(feature = "cli")]
        changes: find(runner, contract.path())
            .unwrap_or_default()
            .first()
            .and_then(|earlier| Changes::since(earlier, &terms, &pins)),
        plan,
        pins,
        terms,
        base: None,
        origin,
        status: None,
    };
    if proposal.plan.has_base() || tasks_have_base {
        let snapshot = workspace::snapshot(&*runner.access.world(contract)?).await;
        proposal.base = snapshot.system_context("note the work as it stands")?;
        if runner.ledger.exists() {
            proposal.status = Some(status(runner, contract, proposal.pins.vars.clone()).await?);
        }
    }
    Ok(proposal)
}

fn terms(plan: &Plan) -> Terms {
    let checks = plan.checks.iter().map(|check| {
        let mut lines = vec![format!("probe {}", check.heading())];
        lines.extend(check.terms().iter().map(ToString::to_string));
        (check.parsed.name.to_string(), lines)
    });
    Terms {
        checks: checks.collect(),
        files: plan.contract.written(),
    }
}

/// Refuses a contract that would break or hide an open task. Says whether any of its own has a base.
fn fit_tasks(runner: &Runner, contract: &Contract) -> Result<bool> {
    for task in tasks::open(runner, None, None)? {
        if contract.has_member(task.contract().folder()) {
            return Err(Error::Usage(format!(
                "the task `{}` is for the member {}, and would no longer count; \
                 drop it, and start it for this contract",
                task.name(),
                task.contract()
            )));
        }
    }
    let with_tasks = tasks::add_current(runner, contract)?;
    Ok(with_tasks.tasks().any(|task| task.criteria.base.is_some()))
}

pub(crate) fn approve(runner: &Runner, proposal: Proposal) -> Result<()> {
    let contract = proposal.contract().id();
    let (key, folder) = (runner.key()?, contract.path.folder());
    let place = clones::settle(runner, folder)?;
    runner.ledger.append_approval(key, |link| ApprovalRecord {
        root: folder.to_string_lossy().into(),
        place: place.clone(),
        contract: contract.clone(),
        pins: Some(proposal.pins.clone()),
        terms: Some(proposal.terms.clone()),
        base: proposal.base.clone(),
        origin: proposal.origin.clone(),
        link,
    })
}

pub(crate) fn revoke(runner: &Runner, path: &ContractPath) -> Result<()> {
    let approvals = find(runner, path)?;
    let Some(approval) = approvals.first() else {
        return Err(Error::Usage(format!("{path} is not approved")));
    };
    let (key, folder) = (runner.key()?, path.folder());
    // The folder may have become a clone of another repository, or be gone.
    let place = clones::settle(runner, folder)?;
    let is_approved = |place: &Place| approvals.iter().any(|it| it.place.as_ref() == Some(place));
    let place = place.filter(is_approved);
    runner.ledger.append_approval(key, |link| ApprovalRecord {
        root: folder.to_string_lossy().into(),
        place: place.clone(),
        contract: approval.contract.clone(),
        pins: None,
        terms: None,
        base: None,
        origin: runner.caller.origin(folder, None),
        link,
    })
}

/// An agent reads these refusals, so they do not tell it how to approve.
pub(crate) fn approved(runner: &Runner, path: &ContractPath) -> Result<Approved> {
    let approvals = find(runner, path)?;
    require!(
        !approvals.is_empty(),
        "{path} is not approved; only the user can approve it"
    );
    require!(
        path.as_ref().exists(),
        "{path} was approved and is gone; restore it"
    );
    let contract = Contract::load(path)?;
    let pinned: Vec<Pins> = approvals
        .into_iter()
        .filter_map(|approval| approval.pins)
        .collect();
    let holds = |pins: &&Pins| contract.path() == path && contract.fingerprint() == pins.contract;
    let Some(pins) = pinned.iter().find(holds).cloned() else {
        let which = pinned
            .first()
            .map(|newest| pins::changed_files(newest, &contract));
        return Err(Error::Refused(format!(
            "{path} has changed since it was approved{}; \
             restore it, or ask the user to approve the change",
            which.unwrap_or_default()
        )));
    };
    Ok(Approved {
        runner: runner.clone(),
        contract: tasks::add_current(runner, &contract)?,
        pins,
    })
}
