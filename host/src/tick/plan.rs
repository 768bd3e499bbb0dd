//! All that is settled before any check runs: probes loaded, options validated, grants drawn up.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::{StreamExt, stream};

use super::{Observer, Progress};
use crate::{
    Contract, Gate, Result,
    contract::{ParsedCheck, Vars},
    record::{Limits, Outcome, ProbeId, ResolvedCheck},
    sandbox::{LoadError, Probe},
};

/// Each load can be a compiler with all cores and gigabytes of its own.
const LOADS_AT_ONCE: usize = 6;

use super::Probes;

pub(crate) struct Plan {
    pub contract: Contract,
    pub vars: BTreeMap<String, String>,
    pub probes: Probes,
    /// One for each check.
    pub steps: Vec<Step>,
}

pub(crate) struct Step {
    pub id: ProbeId,
    /// Or the outcome of a probe that could not even describe itself.
    pub probe: std::result::Result<Arc<Probe>, Outcome>,
    pub resolved: ResolvedCheck,
}

impl Plan {
    pub async fn new(
        gate: &Gate,
        contract: &Contract,
        vars: Vars,
        probes: Probes,
        observer: &Observer,
    ) -> Result<Self> {
        let vars = contract.complete(vars)?;
        let sandbox = gate.sandbox()?;
        let mut loads = Vec::new();
        for code in probes.iter() {
            let name = &code.probe;
            let sandbox = &sandbox;
            // A probe is described once, so that may take what any of its checks may.
            let users = contract
                .checks()
                .iter()
                .filter(|check| check.probe == *name);
            let limits = users
                .map(|check| contract.limits(check, Limits::default()))
                .reduce(Limits::widest)
                .unwrap_or_default();
            loads.push(async move {
                let mut compiled = false;
                let compiling = || {
                    compiled = true;
                    observer.tell(Progress::Compiling { probe: name.name() });
                };
                let probe = sandbox.load(code, limits, compiling).await;
                if compiled {
                    observer.tell(Progress::Compiled { probe: name.name() });
                }
                (name, probe)
            });
        }
        let loaded: BTreeMap<_, _> = stream::iter(loads)
            .buffer_unordered(LOADS_AT_ONCE)
            .collect()
            .await;

        let step = |check: &Arc<ParsedCheck>| {
            let probe = match &loaded[&check.probe] {
                Ok(probe) => Ok(probe.clone()),
                Err(LoadError::Blocked(outcome)) => Err(outcome.clone()),
                Err(LoadError::Unusable(why)) => {
                    return Err(contract.file().error_in_check(
                        check,
                        crate::contract::keys::CheckKey::Probe,
                        format!("{}: {why}", check.probe),
                    ));
                }
            };
            let resolved =
                contract.resolve(check, probe.as_ref().ok().map(|probe| &probe.schema), &vars)?;

            Ok(Step {
                id: probes.of(check).id(),
                probe,
                resolved,
            })
        };
        let steps = contract
            .checks()
            .iter()
            .map(step)
            .collect::<std::result::Result<_, _>>()?;
        Ok(Self {
            contract: contract.clone(),
            vars: vars.values,
            probes,
            steps,
        })
    }
}
