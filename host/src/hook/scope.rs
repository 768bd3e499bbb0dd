//! Which contracts a stop is about: those of the trees that the agent works in.

use std::{fs, path::Path};

use super::{Options, payload::Stop};
use crate::{
    Contract, ContractPath, Error, Gate, Result, system::WorkTree, work::turn::share_history,
};

pub(super) fn contracts(gate: &Gate, options: &Options, stop: &Stop) -> Result<Vec<ContractPath>> {
    if let Some(path) = &options.contract {
        return Ok(vec![in_agents_tree(Contract::locate(path)?, stop)]);
    }
    let mut paths = Vec::new();
    for folder in &stop.folders {
        paths.extend(gate.governing(folder)?);
    }
    // The agent may have left the project, and the harness still starts us in it.
    if paths.is_empty()
        && let Ok(folder) = std::env::current_dir()
    {
        paths = gate.governing(folder)?;
        paths.retain(|path| gate.has_approval(path));
    }
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// The contract that a server's tick must be of, if there is one here.
pub(super) fn for_server(options: &Options, stop: &Stop) -> Result<Option<ContractPath>> {
    let nearest = || {
        stop.folders
            .iter()
            .find_map(|folder| Contract::nearest_whole(folder))
    };
    let path = options
        .contract
        .clone()
        .or_else(nearest)
        .map(Contract::locate)
        .transpose()?;
    Ok(path.map(|path| in_agents_tree(path, stop)))
}

/// A contract that is named in one work tree stands for its counterpart in the agent's.
fn in_agents_tree(path: ContractPath, stop: &Stop) -> ContractPath {
    let moved = WorkTree::find(path.folder()).and_then(|named| {
        let agents = agents_trees(stop).find(|tree| tree.repository == named.repository)?;
        path.moved(&named, &agents)
    });
    moved.unwrap_or(path)
}

/// A contract in one clone says nothing of the work in another.
pub(super) async fn refuse_other_clone(path: &ContractPath, stop: &Stop) -> Result<()> {
    let Some(named) = WorkTree::find(path.folder()) else {
        return Ok(());
    };
    if agents_trees(stop).any(|tree| tree == named) {
        return Ok(());
    }
    for tree in agents_trees(stop) {
        let twin = path.moved(&named, &tree);
        if twin.is_some_and(|twin| are_same(twin.as_ref(), path.as_ref()))
            || share_history(&named, &tree).await
        {
            return Err(Error::Refused(format!(
                "the hook names {path}, and the work is in another clone, {}; \
                 ask the user to drop --contract, or to name this clone's",
                tree.top.display()
            )));
        }
    }
    Ok(())
}

fn agents_trees(stop: &Stop) -> impl Iterator<Item = WorkTree> {
    stop.folders
        .iter()
        .filter_map(|folder| WorkTree::find(folder))
}

fn are_same(one: &Path, other: &Path) -> bool {
    one.is_file()
        && fs::read(one).is_ok_and(|bytes| fs::read(other).is_ok_and(|other| other == bytes))
}
