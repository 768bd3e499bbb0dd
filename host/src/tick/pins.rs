//! Taking a contract's pins, and finding out whether it is still as they say.

use std::collections::BTreeMap;

use tokio_util::sync::CancellationToken;

use super::{Plan, Probes, Runner};
use crate::{
    Contract, Error, Result,
    capability::{Root, freshness::Difference},
    contract::keys::TopKey,
    error::require,
    record::{Digest, Pins, request::Manifest},
    system::task::blocking,
    text::summarise,
};

pub(crate) async fn take(runner: &Runner, plan: &Plan) -> Result<Pins> {
    let contract = &plan.contract;
    // Whoever runs it later reads it from its path.
    if !contract.path().as_ref().is_file() {
        return Err(Error::Usage(format!(
            "`{}` is in no file, so it cannot be pinned; save it as a done.toml, and load that",
            contract.name()
        )));
    }
    let world = runner.access.world(contract)?;
    let protected = {
        let contract = contract.clone();
        blocking(move || take_protected(&contract, &world.root))
    };
    Ok(Pins {
        contract: contract.fingerprint(),
        vars: plan.vars.clone(),
        probes: custom_digests(&plan.probes),
        protected: protected.await?,
    })
}

fn take_protected(contract: &Contract, root: &Root) -> Result<Manifest> {
    for pattern in contract
        .protect()
        .iter()
        .filter(|pattern| !pattern.starts_with('!'))
    {
        if manifest(root, std::slice::from_ref(pattern))?.is_empty() {
            let message = format!("{pattern} matches no file, so it protects nothing");
            return Err(contract.file().error_at(TopKey::Protect, message).into());
        }
    }
    manifest(root, contract.protect())
}

/// The contract's probes, if it, they and the protected files are as pinned.
pub(crate) fn verify(pins: &Pins, contract: &Contract, root: &Root) -> Result<Probes> {
    require!(
        contract.fingerprint() == pins.contract,
        "{} has changed since it was pinned; restore it",
        contract.path()
    );
    let probes = Probes::read(contract)?;
    for (name, digest) in custom_digests(&probes) {
        require!(
            pins.probes.get(&name) == Some(&digest),
            "the probe {name} has changed since it was pinned; restore it"
        );
    }
    verify_protected(pins, contract, root)?;
    Ok(probes)
}

pub(super) fn verify_protected(pins: &Pins, contract: &Contract, root: &Root) -> Result<()> {
    let changes = Difference::between(&pins.protected, &manifest(root, contract.protect())?).all();
    require!(
        changes.is_empty(),
        "protected files are not as they were pinned: {}; restore them",
        summarise(&changes)
    );
    Ok(())
}

fn custom_digests(probes: &Probes) -> BTreeMap<String, Digest> {
    let custom = probes.iter().filter(|code| !code.probe.is_builtin());
    custom
        .map(|code| (code.probe.to_string(), code.digest))
        .collect()
}

fn manifest(root: &Root, patterns: &[String]) -> Result<Manifest> {
    root.manifest(patterns, &CancellationToken::new())
        .map_err(|fault| Error::Refused(format!("the protected files cannot be read: {fault}")))
}
