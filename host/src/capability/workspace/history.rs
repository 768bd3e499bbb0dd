//! What the ledger and the turns know of a repository, which no git command can change.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use crate::record::{
    BaseSource,
    request::{Fault, Revision},
};

/// What each work tree's remote has answered.
pub(crate) type DefaultBranches = BTreeMap<PathBuf, Result<Option<String>, Fault>>;

#[derive(Clone, Default)]
pub(crate) struct History {
    /// The task that it is for, if not for the contract's own checks.
    pub task: Option<i64>,
    /// Commits that were approved or done, in the order of preference.
    pub anchors: Vec<Anchor>,
    /// The newest first.
    pub floors: Vec<Floor>,
    /// How the turn that is at work here began.
    pub began: Option<GitStart>,
    /// How every turn began that is still open in the repository.
    pub open_turns: Vec<GitStart>,
    /// The commits that appeared during turns.
    pub made: BTreeSet<String>,
    /// The hook tells us of each turn here, so a change outside one is a person's.
    pub sees_turns: bool,
    /// An agent is asking whose turn we did not see begin, so it may have made any commit.
    pub is_unwatched: bool,
    /// Others work on the repository too, in turns that we know nothing of.
    pub has_other_machines: bool,
    /// If the remotes were asked before any command could name other ones.
    pub default_branches: Option<DefaultBranches>,
    /// False in the middle of a turn, or an agent could move the base in small steps.
    pub may_vouch: bool,
    /// The last approval's place in the ledger. Notes from before it are void.
    pub approval: i64,
}

#[derive(Clone)]
pub(crate) struct Anchor {
    pub commit: String,
    /// The tree that a person saw, if it is not the commit's.
    pub edited: Option<String>,
    pub source: BaseSource,
}

/// A base that a branch has had.
#[derive(Clone)]
pub(crate) struct Floor {
    pub branch: String,
    pub anchor: Anchor,
    /// HEAD in the tick that had it for its base, unless it is an approval or a `done` itself.
    pub used_at: Option<String>,
}

/// A work tree and its repository, as a turn began.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct GitStart {
    pub top: PathBuf,
    pub repository: PathBuf,
    pub head: Revision,
    pub branches: BTreeMap<String, String>,
    /// Every tip, with that of the remote's default branch.
    pub known: Vec<String>,
}

impl History {
    /// As if that commit had never been done.
    pub(super) fn forget_done(&mut self, commit: &str) {
        let stays = |anchor: &Anchor| anchor.source != BaseSource::Done || anchor.commit != commit;
        self.anchors.retain(stays);
        self.floors.retain(|floor| stays(&floor.anchor));
    }
}

impl Anchor {
    pub fn new(commit: String, source: BaseSource) -> Self {
        Self {
            commit,
            edited: None,
            source,
        }
    }
}
