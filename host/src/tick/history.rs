//! Gathering what the ledger and the turns say about which commits can be a contract's base.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Runner, clones, pending::AllPending};
use crate::{
    Contract, ContractPath, Result, Status, Tick, Verdict,
    capability::workspace::{Anchor, DefaultBranches, Floor, GitStart, History},
    contract::{AddedTask, Vars, is_of_env, is_of_turn},
    ledger::{Lent, Recent},
    record::{ApprovalRecord, BaseSource, Snapshot},
    system::WorkTree,
    turn::{Turn, TurnStore},
};

/// Of each kind of entry, in each work tree. An older commit is rarely the newest below HEAD.
const RECENT: u32 = 50;

/// A commit that an entry of the ledger trusts.
#[derive(Clone)]
struct Trusted {
    sequence: i64,
    is_own_approval: bool,
    branch: Option<String>,
    used_at: Option<String>,
    anchor: Anchor,
}

impl Trusted {
    /// `None` if it is on no branch of ours.
    fn into_floor(self) -> Option<Floor> {
        Some(Floor {
            branch: self.branch?,
            anchor: self.anchor,
            used_at: self.used_at,
        })
    }
}

/// What earlier entries of the ledger mean for a tick.
#[derive(Default)]
pub(super) struct Past {
    own: Arc<History>,
    /// By id. A task is measured from its start, and has no say in any other check's base.
    of_tasks: BTreeMap<i64, Arc<History>>,
    pub pending: AllPending,
}

impl Past {
    pub fn history(&self, task: Option<&AddedTask>) -> &Arc<History> {
        task.and_then(|task| self.of_tasks.get(&task.id))
            .unwrap_or(&self.own)
    }
}

/// `vars` are the new tick's.
pub(super) fn gather(
    runner: &Runner,
    contract: &Contract,
    vars: &Vars,
    default_branches: Option<DefaultBranches>,
) -> Result<Past> {
    let Some(tree) = WorkTree::find(contract.root()) else {
        return Ok(Past::default());
    };
    let mut turns = History {
        default_branches,
        ..of_turns(runner, &tree)
    };
    let own = contract.path();

    let mut anchors = Vec::new();
    let others = tree.others();
    for path in others
        .iter()
        .filter_map(|other| own.moved(&tree, other))
        .chain([own.clone()])
    {
        for approval in runner.ledger.approvals_of(recent(runner, &path))? {
            anchors.extend(approved(approval, path == *own));
        }
        let done = runner
            .ledger
            .ticks(recent(runner, &path), Some(Verdict::Done))?;
        let alike = done.iter().filter(|tick| is_alike(tick, contract, vars));
        anchors.extend(alike.filter_map(|tick| vouched(tick, &turns)));
    }
    let lent = from_other_clones(runner, own, &anchors)?;
    turns.has_other_machines = runner.ledger.is_shared() || !lent.is_empty();
    anchors.extend(lent);
    let ticks = runner.ledger.ticks(recent(runner, own), None)?;

    let mut of_tasks = BTreeMap::new();
    for start in contract.tasks().filter_map(started) {
        let id = start.sequence;
        let later = anchors.iter().filter(|trusted| trusted.sequence > id);
        let anchors = later.cloned().chain([start]).collect();
        of_tasks.insert(id, arrange(Some(id), anchors, &ticks, &turns).into());
    }
    Ok(Past {
        own: arrange(None, anchors, &ticks, &turns).into(),
        of_tasks,
        pending: left_pending(&tree, &ticks, &turns, contract, vars),
    })
}

/// What the last ticks have left, on this branch and on the one where the turn began: an agent
/// takes a failure along to a new branch.
fn left_pending(
    tree: &WorkTree,
    ticks: &[Tick],
    turns: &History,
    contract: &Contract,
    vars: &Vars,
) -> AllPending {
    let mut branches = vec![tree.branch()];
    if let Some(start) = &turns.began {
        branches.push(start.head.current_branch.clone());
    }
    branches.dedup();
    let mut pending = AllPending::default();
    for branch in branches {
        for tick in ticks.iter().filter(|tick| tick.origin().branch == branch) {
            pending.add(tick, is_alike(tick, contract, vars));
        }
    }
    pending
}

fn recent<'a>(runner: &Runner, path: &'a ContractPath) -> Recent<'a> {
    Recent {
        until: runner.caller.horizon(),
        ..Recent::new(path, RECENT)
    }
}

/// The commits that were approved elsewhere. They are on no branch of ours.
fn from_other_clones(
    runner: &Runner,
    own: &ContractPath,
    known: &[Trusted],
) -> Result<Vec<Trusted>> {
    let mut anchors = Vec::new();
    for Lent { record, is_pushed } in clones::lent(runner, own.folder(), RECENT)? {
        // One of another chain has no place in ours, and so counts as older than all.
        let sequence = if is_pushed { 0 } else { record.link.sequence };
        if record.contract.path == *own
            && known.iter().all(|trusted| trusted.sequence != sequence)
            && let Some(trusted) = approved(record, false)
        {
            anchors.push(Trusted {
                sequence,
                branch: None,
                ..trusted
            });
        }
    }
    Ok(anchors)
}

/// `ticks` are the contract's last ones.
fn arrange(
    task: Option<i64>,
    mut anchors: Vec<Trusted>,
    ticks: &[Tick],
    turns: &History,
) -> History {
    let mut floors = anchors.clone();
    floors.extend(ticks.iter().filter_map(|tick| used(tick, task, turns)));
    floors.sort_by_key(|trusted| Reverse(trusted.sequence));
    // What a person saw here has the last word on its commit.
    anchors.sort_by_key(|trusted| Reverse((trusted.is_own_approval, trusted.sequence)));

    let approvals = anchors
        .iter()
        .filter(|trusted| trusted.anchor.source == BaseSource::Approved);
    History {
        task,
        approval: approvals
            .map(|trusted| trusted.sequence)
            .max()
            .unwrap_or_default(),
        floors: floors.into_iter().filter_map(Trusted::into_floor).collect(),
        anchors: anchors.into_iter().map(|trusted| trusted.anchor).collect(),
        ..turns.clone()
    }
}

fn of_turns(runner: &Runner, tree: &WorkTree) -> History {
    let (store, caller) = (TurnStore::new(&runner.access.state), &runner.caller);
    let start_of = |turn: &Turn| {
        turn.git_starts()
            .find(|start| start.repository == tree.repository)
            .cloned()
    };
    let own = caller.turn.as_deref().and_then(start_of);
    let mut others = store.open();
    others.retain(|turn| match &caller.turn {
        // What an overtaken turn had made was noted then, and its own stop notes the rest.
        Some(own) => own.key != turn.key && !turn.is_overtaken,
        None => true,
    });
    let others: Vec<GitStart> = others.iter().filter_map(start_of).collect();
    let other_here = others.iter().find(|start| start.top == tree.top);
    let is_unwatched = caller.is_agent && own.is_none();
    History {
        began: own.as_ref().or(other_here).cloned(),
        made: store.made(&tree.repository),
        sees_turns: !is_unwatched && (own.is_some() || store.has_seen(&tree.repository)),
        is_unwatched,
        may_vouch: other_here.is_none(),
        open_turns: others.iter().cloned().chain(own).collect(),
        ..History::default()
    }
}

/// Edits that were not committed are of one work tree alone.
fn approved(approval: ApprovalRecord, is_own_approval: bool) -> Option<Trusted> {
    let base = approval.base?;
    Some(Trusted {
        sequence: approval.link.sequence,
        is_own_approval,
        branch: approval.origin.branch,
        used_at: None,
        anchor: Anchor {
            commit: base.commit,
            edited: base.edited.filter(|_| is_own_approval),
            source: BaseSource::Approved,
        },
    })
}

/// A person saw the work as they started the task.
fn started(task: &AddedTask) -> Option<Trusted> {
    let Snapshot { commit, edited } = task.criteria.base.clone()?;
    Some(Trusted {
        sequence: task.id,
        is_own_approval: true,
        branch: None,
        used_at: None,
        anchor: Anchor {
            commit,
            edited,
            source: BaseSource::Approved,
        },
    })
}

/// An easier contract, or other values, could make any commit done.
fn is_alike(tick: &Tick, contract: &Contract, vars: &Vars) -> bool {
    let is_lasting = |(name, _): &(&String, &String)| !is_of_turn(name);
    let is_from_env = |(name, _): &(&String, &String)| is_of_env(name);
    tick.record.contract.fingerprint == contract.fingerprint()
        && tick
            .vars()
            .iter()
            .filter(is_lasting)
            .eq(vars.values.iter().filter(is_lasting))
        && tick
            .derived()
            .iter()
            .filter(is_from_env)
            .eq(vars.derived.iter().filter(is_from_env))
}

/// An optional check that did not pass leaves the verdict done, and must not move the base. Nor
/// must tests that were skipped, since nothing has compared them with the base's.
fn vouched(tick: &Tick, turns: &History) -> Option<Trusted> {
    let compared = tick
        .checks
        .iter()
        .filter(|check| check.resolved.grants.workspace);
    let measured = tick
        .record
        .surveys
        .iter()
        .filter(|survey| survey.base.is_some());
    let bases = compared
        .clone()
        .map(|check| &check.base)
        .chain(measured.clone().map(|survey| &survey.base));
    let vouches = bases.map(|base| base.as_ref()?.vouches_for.clone());
    let commit = vouches.collect::<Option<Vec<_>>>()?.pop()?;

    let measured = BTreeSet::from_iter(measured.map(|survey| &survey.check));
    let holds = compared.clone().all(|check| check.status() == Status::Pass)
        && tick
            .checks
            .iter()
            .all(|check| check.status().is_met() || !measured.contains(check.check()))
        && !is_agents_own(tick, &commit, turns);
    holds.then(|| of_tick(tick, Anchor::new(commit, BaseSource::Done), None))
}

fn used(tick: &Tick, task: Option<i64>, turns: &History) -> Option<Trusted> {
    let base = tick.checks.iter().find_map(|check| {
        let base = check.base.as_ref()?;
        (tick.task_of(check).map(|ran| ran.id) == task).then_some(base)
    })?;
    let holds = match base.source {
        BaseSource::Approved => true,
        BaseSource::Done | BaseSource::Remote => !is_agents_own(tick, &base.commit, turns),
        BaseSource::Named | BaseSource::Head => false,
    };
    let anchor = Anchor::new(base.commit.clone(), base.source);
    holds.then(|| of_tick(tick, anchor, tick.origin().commit.clone()))
}

/// Whether an agent may have run this tick itself, on a commit of its own. Only its stop
/// speaks for that.
fn is_agents_own(tick: &Tick, commit: &str, turns: &History) -> bool {
    let is_stop = tick.origin().harness.is_some() || tick.origin().conversation.is_some();
    !is_stop && (turns.is_unwatched || turns.made.contains(commit))
}

fn of_tick(tick: &Tick, anchor: Anchor, used_at: Option<String>) -> Trusted {
    Trusted {
        sequence: tick.record.link.sequence,
        is_own_approval: false,
        branch: tick.origin().branch.clone(),
        used_at,
        anchor,
    }
}
