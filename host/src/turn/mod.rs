//! An agent's turn, from the user's prompt to the stop that is let through.
//!
//! These are working notes in the state folder, and no records. They say what the work was as
//! the turn began, and which commits have appeared during turns.

mod store;

use std::{path::Path, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) use self::store::TurnStore;
use crate::{
    ContractPath, Origin,
    capability::workspace::GitStart,
    keys::KnownKeys,
    record::{Digest, request::Revision},
    system::{WorkTree, host_name},
    text,
};

/// Who is asking the gate.
#[derive(Clone, Default)]
pub(crate) struct Caller {
    pub harness: Option<String>,
    pub conversation: Option<String>,
    pub is_agent: bool,
    /// The turn that it wants to end, if we saw that begin.
    pub turn: Option<Arc<Turn>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Turn {
    /// The conversation, or a subagent within it.
    pub key: String,
    pub phase: Phase,
    /// Another conversation has since begun in its work tree, so it may have been abandoned.
    pub is_overtaken: bool,
    /// The ledger's last entry as it began. No later one can clear it.
    pub sequence: i64,
    /// The same for the chains that machines have pushed, where only its time places an entry.
    #[serde(default)]
    pub began: Option<Timestamp>,
    /// A change of them counts from the next turn, or revoking one could bring back an older approval.
    #[serde(default)]
    pub keys: Option<KnownKeys>,
    pub starts: Vec<Start>,
    /// All that the agent had said at its last stop, where a harness repeats that.
    pub answered: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Phase {
    Running,
    /// Its stop was blocked, or it waits for a subagent. The next prompt may be the harness's own.
    Held,
    Ended,
}

/// The work under one contract, as a turn began.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Start {
    pub contract: ContractPath,
    /// The ids of its tasks that held at one of the turn's prompts.
    #[serde(default)]
    pub tasks: Vec<i64>,
    /// Stands for the files, HEAD and the contract. Only if that skips unchanged turns.
    pub work: Option<Digest>,
    /// Only if it compares the work with a base.
    pub git: Option<GitStart>,
}

impl Turn {
    pub fn git_starts(&self) -> impl Iterator<Item = &GitStart> {
        self.starts.iter().filter_map(|start| start.git.as_ref())
    }
}

impl Caller {
    /// The last entry of the ledger that counts for it.
    pub fn horizon(&self) -> Option<i64> {
        self.turn.as_ref().map(|turn| turn.sequence)
    }

    pub fn origin(&self, folder: &Path, head: Option<Revision>) -> Origin {
        let word = |text: &String| text::one_line(&text::clean(text, 200));
        let (commit, branch) = head.map(|head| (head.commit, head.current_branch)).unzip();
        let tree = WorkTree::find(folder);
        Origin {
            harness: self.harness.as_ref().map(word),
            conversation: self.conversation.as_ref().map(word),
            host: Some(host_name()),
            repository: tree.as_ref().map(WorkTree::repository_name),
            folder: tree.and_then(|tree| tree.inside(folder)),
            branch: branch.flatten(),
            commit,
        }
    }
}
