//! Which approvals hold for a path: its own, those of its main checkout if it is in a work tree,
//! and the last one in any clone of its repository.

use std::{cmp::Reverse, path::Path};

use crate::{
    Contract, ContractPath, Result,
    contract::FILE_NAME,
    ledger::Lent,
    record::ApprovalRecord,
    system::WorkTree,
    tick::{Runner, clones},
};

/// The approvals in force for a path, whatever is there now. The nearest first.
pub(crate) fn find(runner: &Runner, path: &ContractPath) -> Result<Vec<ApprovalRecord>> {
    clones::note_contract(runner, path);
    let mut approvals = in_force(runner, path.folder())?;
    approvals.retain(|approval| approval.contract.path == *path);
    Ok(approvals)
}

/// Whether it owes an approval to another clone, and is not just one of `others` in another work
/// tree. An agent can make such a folder itself.
#[cfg(feature = "cli")]
pub(crate) fn is_foreign(
    runner: &Runner,
    path: &ContractPath,
    others: &[&ContractPath],
) -> Result<bool> {
    let clone_of = |path: &ContractPath| WorkTree::find(path.folder()).map(|tree| tree.repository);
    let mut others = others.to_vec();
    others.retain(|other| clone_of(other) == clone_of(path));
    if others.is_empty() && !is_borrowed(runner, path)? {
        return Ok(false);
    }
    let mut familiar = in_this_clone(runner, path.folder())?;
    for other in others {
        familiar.extend(find(runner, other)?);
    }
    let is_familiar = |approval: &ApprovalRecord| {
        let mut familiar = familiar.iter();
        familiar.any(|other| other.link == approval.link)
    };
    Ok(!find(runner, path)?.iter().all(is_familiar))
}

/// Whether only another clone's approval holds for it.
fn is_borrowed(runner: &Runner, path: &ContractPath) -> Result<bool> {
    let own = in_this_clone(runner, path.folder())?;
    let is_own = |own: &ApprovalRecord| own.pins.is_some() && own.contract.path == *path;
    Ok(!own.iter().any(is_own))
}

/// For the contracts in one folder, each under its path there.
fn in_force(runner: &Runner, folder: &Path) -> Result<Vec<ApprovalRecord>> {
    let mut approvals = in_this_clone(runner, folder)?;
    let mut last = clones::lent(runner, folder, 1)?;
    last.retain(|last| !approvals.iter().any(|own| is_as_new(own, last)));
    // A revocation anywhere ends each approval before it, whatever has come since.
    if !last.is_empty() && !approvals.is_empty() {
        for other in clones::lent(runner, folder, u32::MAX)? {
            if other.record.pins.is_none() {
                approvals.retain(|own| {
                    own.contract.path != other.record.contract.path || is_as_new(own, &other)
                });
            }
        }
    }
    approvals.extend(last.into_iter().map(|last| last.record));
    approvals.retain(|approval| approval.pins.is_some());
    Ok(approvals)
}

/// Whether they are of one contract, and the other is no later. Only times order two chains.
fn is_as_new(own: &ApprovalRecord, Lent { record, is_pushed }: &Lent) -> bool {
    let is_later = if *is_pushed {
        record.link.time > own.link.time
    } else {
        record.link.sequence > own.link.sequence
    };
    own.contract.path == record.contract.path && !is_later
}

/// With the revocations, the newest first.
fn in_this_clone(runner: &Runner, folder: &Path) -> Result<Vec<ApprovalRecord>> {
    let last = |folder: &Path| runner.ledger.approvals(folder, runner.caller.horizon());
    let own = last(folder)?;
    let mut approvals = Vec::new();
    if let Some(tree) = WorkTree::find(folder) {
        for lender in tree.lenders() {
            let Some(there) = tree.counterpart(folder, &lender) else {
                continue;
            };
            for mut approval in last(&there)? {
                if let Some(path) = approval.contract.path.moved(&lender, &tree) {
                    approval.contract.path = path;
                    approvals.push(approval);
                }
            }
        }
    }
    approvals.retain(|lent| !own.iter().any(|own| revokes(own, lent)));
    approvals.extend(own);
    approvals.sort_by_key(|approval| Reverse(approval.link.sequence));
    Ok(approvals)
}

fn revokes(entry: &ApprovalRecord, approval: &ApprovalRecord) -> bool {
    entry.pins.is_none()
        && entry.contract.path == approval.contract.path
        && entry.link.sequence > approval.link.sequence
}

pub(crate) fn governing(runner: &Runner, start: &Path) -> Result<Vec<ContractPath>> {
    let start = std::path::absolute(start).unwrap_or_else(|_| start.into());
    let gone = start.ancestors().take_while(|folder| !folder.exists());
    let existing = start
        .ancestors()
        .find_map(|folder| folder.canonicalize().ok())
        .unwrap_or_default();
    let nearest = Contract::nearest(&existing)
        .map(Contract::locate)
        .transpose()?;
    for folder in gone.chain(existing.ancestors()) {
        let mut approved = Vec::new();
        for approval in in_force(runner, folder)? {
            if !approved.contains(&approval.contract.path) {
                approved.push(approval.contract.path);
            }
        }
        if !approved.is_empty() {
            let mut around = around_borrowed(runner, &approved, folder)?;
            let mut paths = take_in_members(runner, approved, folder)?;
            around.retain(|path| !paths.contains(path));
            paths.extend(around);
            return Ok(paths);
        }
        let holds_nearest = nearest
            .as_ref()
            .is_some_and(|path| path.as_ref().starts_with(folder));
        if holds_nearest && folder.join(".git").exists() {
            break;
        }
    }
    let Some(nearest) = nearest else {
        return Ok(Vec::new());
    };
    // A member may be a submodule.
    Ok(vec![answers_to(runner, &nearest)?])
}

/// The approved contracts around a clone whose own are all borrowed. Or an agent could hide
/// behind a repository that it makes in a subfolder, with a remote and a contract of its choice.
fn around_borrowed(
    runner: &Runner,
    approved: &[ContractPath],
    folder: &Path,
) -> Result<Vec<ContractPath>> {
    for path in approved {
        if !is_borrowed(runner, path)? {
            return Ok(Vec::new());
        }
    }
    let tree = WorkTree::find(folder);
    let Some(outside) = tree.as_ref().and_then(|tree| tree.top.parent()) else {
        return Ok(Vec::new());
    };
    let mut around = Vec::new();
    for path in governing(runner, outside)? {
        if !find(runner, &path)?.is_empty() {
            around.push(path);
        }
    }
    Ok(around)
}

/// The approved contract that has this one as a member, or else itself.
pub(crate) fn answers_to(runner: &Runner, path: &ContractPath) -> Result<ContractPath> {
    let mut above = take_in_members(runner, vec![path.clone()], path.folder())?;
    Ok(above.pop().unwrap_or_else(|| path.clone()))
}

/// A member answers to the contract above it, or an agent could stop in the one folder that is done.
fn take_in_members(
    runner: &Runner,
    mut paths: Vec<ContractPath>,
    folder: &Path,
) -> Result<Vec<ContractPath>> {
    for above in folder.ancestors().skip(1) {
        for approval in in_force(runner, above)? {
            let members = approval.pins.map(|pins| pins.members).unwrap_or_default();
            let before = paths.len();
            paths.retain(|path| {
                !members
                    .iter()
                    .any(|member| above.join(member).join(FILE_NAME) == path.as_ref())
            });
            if paths.len() < before {
                paths.push(approval.contract.path);
            }
        }
    }
    Ok(paths)
}
