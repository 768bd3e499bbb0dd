//! All that is settled before any check runs: probes loaded, options validated, grants drawn up.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::{StreamExt, stream};

use super::{Observer, Progress};
use crate::{
    Contract, Gate, Result,
    contract::{Criterion, Vars},
    record::{Limits, Outcome, ProbeId, ResolvedCheck},
    sandbox::{BUILTINS, Code, LoadError, Probe, builtin},
    text::suggest,
};

/// Each load can be a compiler with all cores and gigabytes of its own.
const LOADS_AT_ONCE: usize = 6;

/// A contract's probes, by the names that it has for them. From here on they go
/// by digest, so what is pinned is what runs.
pub(crate) struct Probes(pub BTreeMap<String, Code>);

impl Probes {
    pub fn read(contract: &Contract) -> Result<Self> {
        Self::collect(contract, |check| match check.is_custom() {
            true => Code::read(&check.probe, &contract.root().join(&check.probe)),
            false => builtin(&check.probe).ok_or_else(|| {
                let hint = suggest(&check.probe, BUILTINS.iter().map(|(name, _)| *name));
                format!(
                    "`{}` is neither a built-in probe nor a path such as \"./probe.wasm\"; {hint}",
                    check.probe
                )
            }),
        })
    }

    pub fn collect(
        contract: &Contract,
        mut find: impl FnMut(&Criterion) -> std::result::Result<Code, String>,
    ) -> Result<Self> {
        let mut probes = BTreeMap::new();
        for check in contract.checks() {
            let error =
                |key, message: String| contract.source().error_in_check(check, key, &message);
            if !probes.contains_key(&check.probe) {
                probes.insert(
                    check.probe.clone(),
                    find(check).map_err(|why| error("probe", why))?,
                );
            }
            let digest = probes[&check.probe].digest;
            if check.pin.is_some_and(|pin| pin != digest) {
                let message = format!(
                    "{} has the sha256 {digest}, not the pinned one; if you trust these bytes, update the pin",
                    check.probe
                );
                return Err(error("sha256", message).into());
            }
        }
        Ok(Self(probes))
    }
}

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
        for (name, code) in &probes.0 {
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
                    observer.tell(Progress::Compiling { probe: name });
                };
                let probe = sandbox.load(code, limits, compiling).await;
                if compiled {
                    observer.tell(Progress::Compiled { probe: name });
                }
                (name, probe)
            });
        }
        let loaded: BTreeMap<_, _> = stream::iter(loads)
            .buffer_unordered(LOADS_AT_ONCE)
            .collect()
            .await;

        let step = |check: &Criterion| {
            let probe = match &loaded[&check.probe] {
                Ok(probe) => Ok(probe.clone()),
                Err(LoadError::Blocked(outcome)) => Err(outcome.clone()),
                Err(LoadError::Unusable(why)) => {
                    return Err(contract.source().error_in_check(
                        check,
                        "probe",
                        &format!("{}: {why}", check.probe),
                    ));
                }
            };
            let resolved =
                contract.resolve(check, probe.as_ref().ok().map(|probe| &probe.schema), &vars)?;
            let Code {
                name,
                builtin,
                digest,
                ..
            } = &probes.0[&check.probe];
            Ok(Step {
                id: ProbeId {
                    name: name.clone(),
                    builtin: *builtin,
                    sha256: *digest,
                },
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
