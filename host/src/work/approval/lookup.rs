//! Which approvals hold for a path: its own, those of its main checkout if it is in a work tree,
//! and the last one in any clone of its repository.

use std::{cmp::Reverse, path::Path};

use crate::{
    Contract, ContractPath, Result,
    contract::FILE_NAME,
    record::ApprovalRecord,
    system::WorkTree,
    tick::{Runner, clones},
};

/// The approvals in force for a path, whatever is there now. The nearest first.
pub(crate) fn find(runner: &Runner, path: &ContractPath) -> Result<Vec<ApprovalRecord>> {
    clones::note_first(runner, path);
    let mut approvals = in_force(runner, path.folder())?;
    approvals.retain(|approval| approval.contract.path == *path);
    Ok(approvals)
}

/// For the contracts in one folder, each under its path there.
fn in_force(runner: &Runner, folder: &Path) -> Result<Vec<ApprovalRecord>> {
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
    for lent in clones::lent(runner, folder, 1)? {
        take_in(&mut approvals, lent.record, folder);
    }
    approvals.retain(|approval| approval.pins.is_some());
    Ok(approvals)
}

/// `last` is the repository's last word on a contract. It may be of another chain than the
/// folder's own entries, so their times say which came later.
fn take_in(approvals: &mut Vec<ApprovalRecord>, mut last: ApprovalRecord, folder: &Path) {
    let name = last.contract.path.as_ref().file_name().unwrap_or_default();
    let path = ContractPath::new(folder.join(name).to_string_lossy().into());
    let is_later = |own: &ApprovalRecord| own.link.time >= last.link.time;
    if last.pins.is_none() {
        approvals.retain(|own| own.contract.path != path || is_later(own));
    } else if !approvals
        .iter()
        .any(|own| own.contract.path == path && is_later(own))
    {
        last.contract.path = path;
        approvals.push(last);
    }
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
            return take_in_members(runner, approved, folder);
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
