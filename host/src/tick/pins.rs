//! Taking a contract's pins, and finding out whether it is still as they say.

use std::{collections::BTreeMap, sync::Arc};

use super::{Plan, Probes, Runner};
use crate::{
    Contract, Error, Result,
    capability::{Root, World, freshness::Difference},
    contract::{Part, keys::TopKey},
    error::require,
    record::{Digest, Pins, request::Manifest},
    system::task::blocking,
    text::{self, pattern::join, summarise},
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
        blocking(move || take_protected(&contract, &world))
    };
    Ok(Pins {
        contract: contract.fingerprint(),
        files: contract.other_files(),
        members: contract.members().map(Into::into).collect(),
        vars: plan.vars.values.clone(),
        probes: custom_digests(contract, &plan.probes, None),
        protected: protected.await?,
    })
}

fn take_protected(contract: &Contract, world: &Arc<World>) -> Result<Manifest> {
    for part in contract.own_parts() {
        check_patterns(part, &world.at(part.folder.as_deref()).root)?;
    }
    protected(contract, world)
}

fn check_patterns(part: &Part, root: &Root) -> Result<()> {
    let patterns = part.protect.patterns.iter();
    for pattern in patterns.filter(|pattern| !pattern.starts_with('!')) {
        let found = manifest(root, std::slice::from_ref(pattern))?;
        let message = match (found.keys().next(), part.protect.absent.contains(pattern)) {
            (None, false) => format!(
                "{pattern} matches no file, so it protects nothing; \
                 to pin that it stays so, write {{ absent = {pattern:?} }}"
            ),
            (Some(file), true) => format!("{file} is to stay absent, and is there; remove it"),
            _ => continue,
        };
        return Err(part.file.error_at(TopKey::Protect, message).into());
    }
    Ok(())
}

/// By their paths from the top contract's folder.
pub(super) fn protected(contract: &Contract, world: &Arc<World>) -> Result<Manifest> {
    let mut all = Manifest::new();
    for part in contract.own_parts() {
        let folder = part.folder.as_deref();
        for (path, digest) in manifest(&world.at(folder).root, &part.protect.patterns)? {
            all.insert(
                folder.map_or(path.clone(), |folder| join(folder, &path)),
                digest,
            );
        }
    }
    Ok(all)
}

/// Which of a contract's files are not as they were pinned, if it has several.
pub(crate) fn changed_files(pins: &Pins, contract: &Contract) -> String {
    let changes = Difference::between(&pins.files, &contract.other_files()).all();
    if changes.is_empty() {
        return String::new();
    }
    format!(" ({})", summarise(&changes))
}

/// What a verdict signs of the protected files.
pub(crate) fn digest(protected: &Manifest) -> Digest {
    Digest::of(text::json(protected))
}

/// The contract's probes, if it, they and the protected files are as pinned.
pub(crate) fn verify(pins: &Pins, contract: &Contract, world: &Arc<World>) -> Result<Probes> {
    require!(
        contract.fingerprint() == pins.contract,
        "{} has changed since it was pinned{}; restore it",
        contract.path(),
        changed_files(pins, contract)
    );
    let probes = Probes::read(contract, world.state())?;
    for (name, digest) in custom_digests(contract, &probes, None) {
        require!(
            pins.probes.get(&name) == Some(&digest),
            "the probe {name} has changed since it was pinned; restore it"
        );
    }
    verify_protected(&pins.protected, contract, world)?;
    Ok(probes)
}

pub(super) fn verify_protected(
    pinned: &Manifest,
    contract: &Contract,
    world: &Arc<World>,
) -> Result<()> {
    let changes = Difference::between(pinned, &protected(contract, world)?).all();
    require!(
        changes.is_empty(),
        "protected files are not as they were pinned: {}; restore them",
        summarise(&changes)
    );
    Ok(())
}

/// The custom probes and the protected files of a task that is the contract's last part.
pub(crate) fn take_for_task(
    plan: &Plan,
    world: &World,
) -> Result<(BTreeMap<String, Digest>, Manifest)> {
    let parts = plan.contract.parts();
    let part = &parts[parts.len() - 1];
    check_patterns(part, &world.root)?;
    let probes = custom_digests(
        &plan.contract,
        &plan.probes,
        part.task.as_ref().map(|task| task.id),
    );
    Ok((probes, manifest(&world.root, &part.protect.patterns)?))
}

pub(super) fn verify_task_probes(contract: &Contract, probes: &Probes) -> Result<()> {
    for task in contract.tasks() {
        for (name, digest) in custom_digests(contract, probes, Some(task.id)) {
            require!(
                task.criteria.probes.get(&name) == Some(&digest),
                "the probe {name} has changed since the task began; restore it"
            );
        }
    }
    Ok(())
}

pub(super) fn verify_task_files(contract: &Contract, world: &World) -> Result<()> {
    for part in contract.parts() {
        let Some(task) = &part.task else { continue };
        let now = manifest(&world.root, &part.protect.patterns)?;
        let changes = Difference::between(&task.criteria.protected, &now).all();
        require!(
            changes.is_empty(),
            "protected files are not as they were when the task began: {}; restore them",
            summarise(&changes)
        );
    }
    Ok(())
}

/// Of one task's checks, or else of the contract's own.
fn custom_digests(
    contract: &Contract,
    probes: &Probes,
    task: Option<i64>,
) -> BTreeMap<String, Digest> {
    let custom = contract.checks().iter().filter(|check| {
        !check.probe.is_builtin()
            && contract.part_of(check).task.as_ref().map(|task| task.id) == task
    });
    custom
        .map(|check| (check.probe.to_string(), probes.of(check).digest))
        .collect()
}

fn manifest(root: &Root, patterns: &[String]) -> Result<Manifest> {
    root.pinned_manifest(patterns)
        .map_err(|fault| Error::Refused(format!("the protected files cannot be read: {fault}")))
}
