//! Which repository a folder is a clone of, and so whose approvals it takes.
//!
//! Git's config says so, and an agent can edit that, to borrow an easier contract from another
//! repository. So the first answer for a folder is noted, and stands until a person approves there.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::Runner;
use crate::{
    ContractPath, Result,
    error::SystemContext,
    ledger::{Horizon, Lent},
    record::{Digest, Place},
    system::{WorkTree, file},
    text,
};

/// The last few approvals and revocations of each contract that the repository has in this folder,
/// the newest first. Each has the path that it was made at.
pub(crate) fn lent(runner: &Runner, folder: &Path, limit: u32) -> Result<Vec<Lent>> {
    if !runner.ledger.exists() {
        return Ok(Vec::new());
    }
    let horizon = Horizon {
        sequence: runner.caller.horizon(),
        time: runner.caller.turn.as_ref().and_then(|turn| turn.began),
    };
    match noted(runner, folder).unwrap_or_else(|| place(folder)) {
        Some(place) => runner.ledger.lent(&place, horizon, limit),
        None => Ok(Vec::new()),
    }
}

/// Notes it, unless that was done before. A state folder that takes no write is only being read.
pub(crate) fn note_first(runner: &Runner, contract: &ContractPath) {
    let folder = contract.folder();
    if runner.ledger.exists() && contract.as_ref().exists() {
        let write = |draft: &Path| fs::write(draft, text::json(&place(folder)));
        let _ = file::create_once(&note(runner, folder), write);
    }
}

/// For a person who approves or revokes: takes the folder as it is now. Gives the place that their
/// word holds for, if it holds beyond this folder.
pub(crate) fn settle(runner: &Runner, folder: &Path) -> Result<Option<Place>> {
    let now = place(folder);
    file::overwrite_private(&note(runner, folder), text::json(&now).as_bytes())
        .system_context("note the folder's repository")?;
    // What is approved in a work tree is for the work there, until it is merged.
    let is_aside = WorkTree::find(folder).is_some_and(|tree| tree.main().is_some());
    Ok(now.filter(|_| !is_aside))
}

fn place(folder: &Path) -> Option<Place> {
    let tree = WorkTree::find(folder)?;
    Some(Place {
        folder: folder.strip_prefix(&tree.top).ok()?.to_str()?.into(),
        repository: tree.repository_name(),
    })
}

/// A note that cannot be read says that the folder is no clone.
fn noted(runner: &Runner, folder: &Path) -> Option<Option<Place>> {
    let json = fs::read(note(runner, folder)).ok()?;
    Some(serde_json::from_slice(&json).unwrap_or_default())
}

fn note(runner: &Runner, folder: &Path) -> PathBuf {
    let name = Digest::of(folder.as_os_str().as_encoded_bytes());
    runner.access.state.clones().join(name.to_string())
}
