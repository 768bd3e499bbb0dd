//! All that is settled before any check runs: probes loaded, options validated, grants drawn up.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures_util::{StreamExt, stream};

use super::{Observer, Probes, Progress, Runner, derive};
use crate::{
    Capability, Contract, ContractError, Result,
    capability::{Access, World, workspace::Visible},
    contract::{Items, Late, ParsedCheck, Vars, keys::CheckKey},
    probe::{Code, ProbeRef},
    record::{Grants, Limits, Outcome, ProbeId, ResolvedCheck},
    sandbox::{LoadError, Loader, MemoryBudget, Probe},
};

/// Each load can be a compiler with all cores and gigabytes of its own.
const LOADS_AT_ONCE: usize = 6;
/// Up to this many, hardly an instance's slot is used twice.
const FEW_CHECKS: usize = 16;

type Loaded = std::result::Result<Arc<Probe>, LoadError>;

pub(crate) struct Plan {
    pub contract: Contract,
    pub vars: Vars,
    pub probes: Probes,
    pub memory: MemoryBudget,
    /// Globs.
    pub subjects: Vec<String>,
    /// In contract order.
    pub checks: Vec<PlannedCheck>,
}

pub(crate) struct PlannedCheck {
    pub parsed: Arc<ParsedCheck>,
    /// For a check that is late, an outline: its items and captured values are still variables.
    pub resolved: ResolvedCheck,
    /// Where its items come from, likewise, and what it takes to list them.
    pub items: Option<(Items, Grants)>,
    pub probe_id: ProbeId,
    /// Or the outcome of a probe that could not even describe itself.
    pub probe: std::result::Result<Arc<Probe>, Outcome>,
    /// Its outcome, if the host has no value for one of its variables.
    pub lacks: Option<Outcome>,
    /// The patterns of its `when` that match no file. Only a plan that is to be shown has any.
    pub unmatched: Vec<String>,
}

impl Plan {
    pub async fn new(
        runner: &Runner,
        contract: &Contract,
        vars: Vars,
        probes: Probes,
    ) -> Result<Self> {
        let vars = contract.complete(vars)?;
        let memory = MemoryBudget::new(widest_limits(contract, |_| true).memory);
        let loaded = load_all(runner, contract, &probes, &memory).await?;
        let mut checks = Vec::new();
        for check in contract.checks() {
            checks.push(PlannedCheck::new(
                contract,
                check,
                probes.of(check),
                &loaded[&check.probe],
                &vars,
            )?);
        }
        let plan = Self {
            contract: contract.clone(),
            subjects: contract.resolve_subjects(&vars)?,
            vars,
            probes,
            memory,
            checks,
        };
        let mut secrets = plan
            .secret_variables()
            .into_iter()
            .map(|name| format!("env.{name}"));
        match secrets.find(|name| plan.vars.derived.contains_key(name)) {
            Some(name) => Err(derive::recorded_secret(&name)),
            None => Ok(plan),
        }
    }

    /// Whether a check may compare the work with a base.
    pub fn has_base(&self) -> bool {
        self.checks.iter().any(PlannedCheck::has_base)
    }

    /// The environment variables that hold any check's secrets.
    pub fn secret_variables(&self) -> BTreeSet<String> {
        let grants = self.checks.iter().map(|check| &check.resolved.grants);
        grants
            .flat_map(Grants::secret_variables)
            .map(Into::into)
            .collect()
    }

    /// Keeps confined commands from the tests that any of its checks holds out.
    pub fn hold_out(&self, access: &Access) {
        for ResolvedCheck { folder, grants, .. } in self.checks.iter().map(|check| &check.resolved)
        {
            for glob in &grants.held_out {
                access.hold_out(
                    &self.contract.root().join(folder.as_deref().unwrap_or(".")),
                    glob,
                );
            }
        }
    }

    /// With the probes that the contract names, as they are now.
    pub async fn read(runner: &Runner, contract: &Contract, mut vars: Vars) -> Result<Self> {
        derive::derive(runner, contract, &mut vars, false).await?;
        let probes = Probes::read(contract, &runner.access.state)?;
        let mut plan = Self::new(runner, contract, vars, probes).await?;
        plan.hold_out(&runner.access);
        if plan.checks.iter().any(|check| check.parsed.when.is_some()) {
            plan.find_unmatched(&runner.access.world(contract)?).await;
        }
        Ok(plan)
    }

    /// A slip in a pattern would switch its check off for good.
    async fn find_unmatched(&mut self, world: &Arc<World>) {
        let Some(visible) = Visible::list(world).await else {
            return;
        };
        for check in &mut self.checks {
            let world = world.at(check.resolved.folder.as_deref());
            let globs = check.parsed.when.iter().flat_map(|when| &when.changed);
            let unmatched =
                globs.filter(|glob| !glob.starts_with('!') && !visible.has(world, glob));
            check.unmatched = unmatched.cloned().collect();
        }
    }
}

impl PlannedCheck {
    pub fn has_base(&self) -> bool {
        self.resolved.grants.workspace || self.parsed.measures_changes()
    }

    /// Its name with each grant, those for listing its items included.
    pub fn grants(&self) -> impl Iterator<Item = (&str, Capability, String)> {
        let mut grants = self.resolved.grants.describe();
        let listing = self.items.iter().flat_map(|(_, grants)| grants.describe());
        grants.extend(Vec::from_iter(
            listing.filter(|grant| !grants.contains(grant)),
        ));
        grants
            .into_iter()
            .map(|(kind, grant)| (&*self.parsed.name, kind, grant))
    }

    fn new(
        contract: &Contract,
        check: &Arc<ParsedCheck>,
        code: &Code,
        loaded: &Loaded,
        vars: &Vars,
    ) -> std::result::Result<Self, ContractError> {
        let probe = match loaded {
            Ok(probe) => Ok(probe.clone()),
            Err(LoadError::Blocked(outcome)) => Err(outcome.clone()),
            Err(LoadError::Unusable(why)) => {
                let message = format!("{}: {why}", check.probe);
                return Err(check.error_at(CheckKey::Probe, message));
            }
        };
        let schema = probe.as_ref().ok().map(|probe| &probe.schema);
        let items = check.each.as_ref();
        let items =
            items.map(|each| contract.resolve_each(check, &each.items, vars, Late::PENDING));
        Ok(Self {
            parsed: check.clone(),
            resolved: contract.resolve(check, schema, vars, Late::PENDING)?,
            items: items.transpose()?,
            unmatched: Vec::new(),
            lacks: contract
                .derived_in(check)
                .find_map(|name| vars.lacking.get(name))
                .cloned(),
            probe_id: code.id(),
            probe,
        })
    }
}

fn widest_limits(contract: &Contract, counts: impl Fn(&ParsedCheck) -> bool) -> Limits {
    let checks = contract.checks().iter().filter(|check| counts(check));
    let limits = checks.map(|check| contract.limits(check, Limits::default()));
    limits.reduce(Limits::widest).unwrap_or_default()
}

async fn load_all(
    runner: &Runner,
    contract: &Contract,
    probes: &Probes,
    memory: &MemoryBudget,
) -> Result<BTreeMap<ProbeRef, Loaded>> {
    let checks = contract.checks();
    let is_one_builtin =
        |check: &Arc<ParsedCheck>| check.probe.is_builtin() && check.each.is_none();
    let loader = if checks.len() <= FEW_CHECKS && checks.iter().all(is_one_builtin) {
        runner.sandbox.loader_for_a_few_builtins()?
    } else {
        runner.sandbox.loader()?
    };
    let mut loads = Vec::new();
    for code in probes.iter() {
        // A probe is described once, so that may take what any of its checks may.
        let limits = widest_limits(contract, |check| check.probe == code.probe);
        loads.push(async move {
            (
                code.probe.clone(),
                load(loader, code, limits, memory, &runner.observer).await,
            )
        });
    }
    Ok(stream::iter(loads)
        .buffer_unordered(LOADS_AT_ONCE)
        .collect()
        .await)
}

/// Tells the observer if that takes a compile.
pub(crate) async fn load(
    loader: &Arc<Loader>,
    code: &Code,
    limits: Limits,
    memory: &MemoryBudget,
    observer: &Observer,
) -> Loaded {
    let probe = code.probe.name();
    let mut compiled = false;
    let loading = loader.load(code, limits, memory, || {
        compiled = true;
        observer.tell(Progress::Compiling { probe });
    });
    let loaded = loading.await;
    if compiled {
        observer.tell(Progress::Compiled { probe });
    }
    loaded
}
