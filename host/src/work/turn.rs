//! Keeping track of an agent's turns, for the hook and for guards.

use std::{path::Path, time::Duration};

use jiff::Timestamp;

use super::approval;
use crate::{
    Contract, ContractPath, Result, Task,
    capability::{Repository, head, workspace::GitStart},
    error::SystemContext,
    keys::Keyring,
    record::Digest,
    system::WorkTree,
    text,
    tick::{Runner, tasks},
    turn::{Phase, Start, Turn, TurnStore},
};

/// The user's prompt waits for this. Without an answer, what the agent pulls counts as its own.
const REMOTE_PATIENCE: Duration = Duration::from_secs(3);

/// Whose prompt it is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Opener {
    User,
    /// Such as our own reason, or word from a subagent.
    Harness,
    Parent,
}

pub(crate) struct Turns<'a> {
    runner: &'a Runner,
    store: TurnStore,
}

impl<'a> Turns<'a> {
    pub fn new(runner: &'a Runner) -> Self {
        Self {
            runner,
            store: TurnStore::new(&runner.access.state),
        }
    }

    /// A subagent's turn is part of its `parent`, and no later approval counts for it either.
    pub fn find(&self, key: &str, parent: Option<&str>) -> Option<Turn> {
        let parent = parent.and_then(|parent| self.store.find(parent));
        match (self.store.find(key), parent) {
            (Some(own), Some(parent)) if parent.began <= own.began => Some(Turn {
                sequence: own.sequence.min(parent.sequence),
                began: parent.began,
                keys: parent.keys,
                ..own
            }),
            (None, Some(parent)) => Some(Turn {
                key: key.into(),
                ..parent
            }),
            (own, _) => own,
        }
    }

    /// A turn that has not ended goes on, or a second prompt would wipe out what the first changed.
    pub async fn begin(&self, key: &str, by: Opener, contracts: &[ContractPath]) -> Result<()> {
        let sequence = self.runner.ledger.last_sequence()?;
        let began = Some(Timestamp::now());
        let keys = Some(Keyring::new(&self.runner.access.state).known()?);
        let turn = match self.store.find(key) {
            Some(held) if held.phase == Phase::Held && by != Opener::User => held,
            // An agent can bring about such a prompt, so it must not make an approval count.
            Some(running) if running.phase == Phase::Running && by == Opener::Harness => running,
            Some(interrupted) if interrupted.phase != Phase::Ended => {
                let mut starts = interrupted.starts.clone();
                starts.retain(|start| self.is_approved(&start.contract));
                for start in &mut starts {
                    start.tasks = self.task_ids(&start.contract, Some(&interrupted))?;
                }
                Turn {
                    sequence,
                    began,
                    keys,
                    starts,
                    ..interrupted
                }
            }
            _ => {
                let mut starts = Vec::new();
                for path in contracts {
                    starts.extend(self.start(path).await?);
                }
                Turn {
                    key: key.into(),
                    phase: Phase::Running,
                    is_overtaken: false,
                    sequence,
                    began,
                    keys,
                    starts,
                    answered: String::new(),
                }
            }
        };
        if by != Opener::Parent {
            self.overtake_others(&turn).await?;
        }
        self.save(&Turn {
            is_overtaken: false,
            ..turn
        })
    }

    /// Whether the work under a contract is as the turn found it. `None` if we did not look then.
    /// With a task, doing nothing is no excuse.
    pub async fn is_unchanged(&self, turn: &Turn, path: &ContractPath) -> Result<Option<bool>> {
        if !tasks::current(self.runner, path)?.is_empty() {
            return Ok(Some(false));
        }
        let start = turn.starts.iter().find(|start| start.contract == *path);
        let Some(then) = start.and_then(|start| start.work) else {
            return Ok(None);
        };
        Ok(Some(match Contract::load(path) {
            Ok(contract) => self.work(&contract).await? == then,
            Err(_) => false,
        }))
    }

    /// Notes what a turn has made by a stop, and saves it. `gave_up` if the work is not done, and
    /// the agent is let go.
    pub async fn note_stop(
        &self,
        turn: Option<&Turn>,
        contracts: &[ContractPath],
        gave_up: bool,
    ) -> Result<()> {
        self.note_commits(turn, contracts).await?;
        let Some(turn) = turn else { return Ok(()) };
        // An agent that has changed branch takes its tasks along.
        tasks::follow(self.runner, turn)?;
        self.save(turn)?;
        if gave_up {
            self.note_remote(turn).await?;
        }
        Ok(())
    }

    /// Notes the commits that have appeared since a turn began, so that none becomes a base by
    /// being pushed. In a repository where we did not see it begin, that may be any of them.
    async fn note_commits(&self, turn: Option<&Turn>, contracts: &[ContractPath]) -> Result<()> {
        let starts: Vec<&GitStart> = turn.into_iter().flat_map(Turn::git_starts).collect();
        let mut tops: Vec<_> = starts.iter().map(|start| start.top.clone()).collect();
        for path in contracts {
            if self.has_base(path)? {
                tops.extend(WorkTree::find(path.folder()).map(|tree| tree.top));
            }
        }
        tops.sort();
        tops.dedup();
        for (tree, repository) in tops
            .iter()
            .filter_map(|top| WorkTree::at(top).zip(Repository::find(top)))
        {
            let start = starts
                .iter()
                .find(|start| start.repository == tree.repository);
            let known = start.map_or(&[][..], |start| &start.known);
            let made = repository
                .since(known)
                .await
                .system_context("list the turn's commits")?;
            self.store
                .add_made(&tree.repository, &made)
                .system_context("note the turn's commits")?;
        }
        Ok(())
    }

    /// The same for a turn's work that the remote has merged, and that has not been fetched.
    async fn note_remote(&self, turn: &Turn) -> Result<()> {
        for start in turn.git_starts() {
            if let Some(repository) = Repository::find(&start.top)
                && let Some(tip) = repository.default_tip(REMOTE_PATIENCE).await
                && !start.known.contains(&tip)
            {
                self.store
                    .add_made(&start.repository, &[tip])
                    .system_context("note the turn's commits")?;
            }
        }
        Ok(())
    }

    fn save(&self, turn: &Turn) -> Result<()> {
        self.store.save(turn).system_context("note the turn")
    }

    /// An abandoned conversation would keep its turn open, and so every new commit suspect.
    async fn overtake_others(&self, turn: &Turn) -> Result<()> {
        for other in self
            .store
            .open()
            .into_iter()
            .filter(|other| other.key != turn.key && !other.is_overtaken)
        {
            if other
                .git_starts()
                .any(|theirs| turn.git_starts().any(|ours| ours.top == theirs.top))
            {
                self.note_commits(Some(&other), &[]).await?;
                self.save(&Turn {
                    is_overtaken: true,
                    ..other
                })?;
            }
        }
        Ok(())
    }

    /// `None` for a contract that is not as approved.
    async fn start(&self, path: &ContractPath) -> Result<Option<Start>> {
        let Ok(approved) = approval::approved(self.runner, path) else {
            return Ok(None);
        };
        let contract = approved.contract();
        let work = async {
            if contract.skips_unchanged_turns() {
                self.work(contract).await.map(Some)
            } else {
                Ok(None)
            }
        };
        let git = async {
            if self.has_base(path)? {
                Ok(git_start(contract.root()).await)
            } else {
                Ok(None)
            }
        };
        let (work, git) = tokio::try_join!(work, git)?;
        Ok(Some(Start {
            contract: path.clone(),
            tasks: self.task_ids(path, None)?,
            work,
            git,
        }))
    }

    /// Of those that hold now, and those of the turn that goes on.
    fn task_ids(&self, path: &ContractPath, turn: Option<&Turn>) -> Result<Vec<i64>> {
        let mut tasks = tasks::open(self.runner, Some(path), None)?;
        tasks.retain(|task| task.holds_in(turn));
        Ok(tasks.iter().map(Task::id).collect())
    }

    /// If in doubt, it is.
    fn is_approved(&self, path: &ContractPath) -> bool {
        !approval::find(self.runner, path).is_ok_and(|approvals| approvals.is_empty())
    }

    fn has_base(&self, path: &ContractPath) -> Result<bool> {
        let approvals = approval::find(self.runner, path)?;
        Ok(approvals.iter().any(|approval| approval.base.is_some())
            || tasks::current(self.runner, path)?
                .iter()
                .any(Task::has_base))
    }

    async fn work(&self, contract: &Contract) -> Result<Digest> {
        let files = self.runner.access.world(contract)?.files_digest().await?;
        let head = self.runner.access.head(contract.root()).await;
        Ok(Digest::of(text::json(&(
            files,
            head,
            contract.fingerprint(),
        ))))
    }
}

async fn git_start(folder: &Path) -> Option<GitStart> {
    let (tree, (repository, head)) = WorkTree::find(folder).zip(head(folder).await)?;
    let (branches, remote) = tokio::join!(
        repository.branches(),
        repository.default_tip(REMOTE_PATIENCE)
    );
    let branches = branches.ok()?;
    let tips = branches
        .iter()
        .map(|(_, tip)| tip)
        .chain([&head.commit])
        .chain(&remote);
    Some(GitStart {
        top: tree.top,
        repository: tree.repository,
        known: tips.cloned().collect(),
        head,
        branches: branches.into_iter().collect(),
    })
}

/// Whether two work trees hold the same project.
pub(crate) async fn share_history(one: &WorkTree, other: &WorkTree) -> bool {
    let Some((one, other)) = Repository::find(&one.top).zip(Repository::find(&other.top)) else {
        return false;
    };
    other.has_root_of(&one).await.unwrap_or_default()
}

pub(crate) async fn has_commit(tree: &WorkTree, commit: &str) -> bool {
    let Some(repository) = Repository::find(&tree.top) else {
        return false;
    };
    repository
        .present(&[commit])
        .await
        .is_ok_and(|found| !found.is_empty())
}
