//! Which repository a folder is a clone of, and so whose approvals it takes.
//!
//! Git's config says so, and an agent can edit that, to borrow an easier contract from another
//! repository. So the first answer for a folder is noted, and stands until a person approves there.
//! It stands for the new folders below it too, and for its twin in a new work tree.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Runner;
use crate::{
    ContractPath, Result,
    error::SystemContext,
    ledger::{Horizon, Lent},
    record::{Digest, Place},
    system::{WorkTree, file},
    text,
};

#[derive(Serialize, Deserialize)]
struct Note {
    first: Option<Place>,
    /// What approvals have made of it, and when. Like them, each counts from the next turn.
    later: Vec<(Timestamp, Option<Place>)>,
    /// The contracts that the folder has been seen to have.
    contracts: BTreeSet<ContractPath>,
}

/// The last few approvals and revocations of each contract that this folder has, or has had, from
/// any clone. They come newest first, each with its path here.
pub(crate) fn lent(runner: &Runner, folder: &Path, limit: u32) -> Result<Vec<Lent>> {
    if !runner.ledger.exists() {
        return Ok(Vec::new());
    }
    let horizon = Horizon {
        sequence: runner.caller.horizon(),
        time: runner.caller.turn.as_ref().and_then(|turn| turn.began),
    };
    let note = Note::of(runner, folder);
    let Some(place) = note.place(horizon.time) else {
        return Ok(Vec::new());
    };
    let mut lent = runner.ledger.lent(place, horizon, limit)?;
    lent.retain_mut(|Lent { record, .. }| {
        let path = &mut record.contract.path;
        let name = path.as_ref().file_name().unwrap_or_default();
        *path = ContractPath::new(folder.join(name).to_string_lossy().into());
        // Another clone may have approved a file that was never pushed, or is on another branch.
        path.as_ref().exists() || note.contracts.contains(path)
    });
    Ok(lent)
}

/// A state folder that takes no write is only being read.
pub(crate) fn note_contract(runner: &Runner, contract: &ContractPath) {
    if runner.ledger.exists() && contract.as_ref().exists() {
        let mut note = Note::of(runner, contract.folder());
        if note.contracts.insert(contract.clone()) {
            let _ = note.save(runner, contract.folder());
        }
    }
}

/// For a person who approves or revokes: takes the folder as it is now. Gives the place that their
/// word holds for, if it holds beyond this folder.
pub(crate) fn settle(runner: &Runner, folder: &Path) -> Result<Option<Place>> {
    let (mut note, now) = (Note::of(runner, folder), place(folder));
    if note.place(None) != now.as_ref() {
        note.later.push((Timestamp::now(), now.clone()));
    }
    note.save(runner, folder)?;
    // What is approved in a work tree is for the work there, until it is merged.
    let is_aside = WorkTree::find(folder).is_some_and(|tree| tree.main().is_some());
    Ok(now.filter(|_| !is_aside))
}

fn place(folder: &Path) -> Option<Place> {
    let tree = WorkTree::find(folder)?;
    Some(Place {
        folder: tree.inside(folder)?,
        repository: tree.repository_name(),
    })
}

impl Note {
    /// A new one, if the folder has none.
    fn of(runner: &Runner, folder: &Path) -> Self {
        let known = Self::read(runner, folder).or_else(|| Self::inherited(runner, folder));
        known.unwrap_or_else(|| Self {
            first: place(folder),
            later: Vec::new(),
            contracts: BTreeSet::new(),
        })
    }

    fn read(runner: &Runner, folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::path(runner, folder)).ok()?).ok()
    }

    /// From the nearest folder of the same clone that has one.
    fn inherited(runner: &Runner, folder: &Path) -> Option<Self> {
        let tree = WorkTree::find(folder)?;
        let lenders = tree.lenders();
        [&tree].into_iter().chain(&lenders).find_map(|other| {
            let twin = tree.counterpart(folder, other)?;
            twin.ancestors()
                .take_while(|above| above.starts_with(&other.top))
                .find_map(|above| {
                    Some(Self::read(runner, above)?.below(twin.strip_prefix(above).ok()?))
                })
        })
    }

    fn below(mut self, path: &Path) -> Self {
        let later = self.later.iter_mut().map(|(_, place)| place);
        for place in later.chain([&mut self.first]).flatten() {
            let folder = PathBuf::from_iter(Path::new(&place.folder).iter().chain(path));
            place.folder = folder.to_string_lossy().into();
        }
        self.contracts.clear();
        self
    }

    fn place(&self, until: Option<Timestamp>) -> Option<&Place> {
        let mut later = self.later.iter();
        match later.rfind(|(time, _)| until.is_none_or(|until| *time <= until)) {
            Some((_, place)) => place.as_ref(),
            None => self.first.as_ref(),
        }
    }

    fn save(&self, runner: &Runner, folder: &Path) -> Result<()> {
        file::overwrite_private(&Self::path(runner, folder), text::json(self).as_bytes())
            .system_context("note the folder's repository")
    }

    fn path(runner: &Runner, folder: &Path) -> PathBuf {
        let name = Digest::of(folder.as_os_str().as_encoded_bytes());
        runner.access.state.clones().join(name.to_string())
    }
}
