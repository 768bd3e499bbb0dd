//! What the ledger and the turns say about which commits can be a contract's base.

use std::{cmp::Reverse, collections::BTreeMap};

use super::Runner;
use crate::{
    Contract, ContractPath, Result, Status, Tick, TickFilter, Verdict,
    capability::workspace::{Anchor, History, OpenTurn},
    record::{ApprovalRecord, BaseSource},
    system::WorkTree,
    turn::TurnStore,
};

/// Of each kind of entry, in each work tree. An older commit is rarely the newest below HEAD.
const RECENT: u32 = 50;

/// A commit that an entry of the ledger trusts.
struct Trusted {
    sequence: i64,
    branch: Option<String>,
    anchor: Anchor,
}

/// `vars` are the new tick's.
pub(super) fn gather(
    runner: &Runner,
    contract: &Contract,
    vars: &BTreeMap<String, String>,
) -> Result<History> {
    let Some(tree) = WorkTree::find(contract.root()) else {
        return Ok(History::default());
    };
    let (own, horizon) = (contract.path(), runner.caller.horizon());
    let others = tree.others();
    let paths = others.iter().filter_map(|other| own.moved(&tree, other));

    let mut anchors = Vec::new();
    for path in paths.chain([own.clone()]) {
        for approval in runner.ledger.approvals_of(&path, horizon, RECENT)? {
            anchors.extend(approved(approval, own));
        }
        let done = TickFilter::new()
            .path(&path)
            .until(horizon)
            .verdict(Verdict::Done);
        let ticks = runner.ledger.ticks(&done.limit(RECENT))?;
        anchors.extend(
            ticks
                .iter()
                .filter(|tick| is_alike(tick, contract, vars))
                .filter_map(vouched),
        );
    }
    anchors.sort_by_key(|trusted| Reverse(trusted.sequence));
    let recent = runner
        .ledger
        .ticks(&TickFilter::new().path(own).limit(RECENT).until(horizon))?;
    let mut floors: Vec<&Trusted> = anchors.iter().collect();
    let used: Vec<Trusted> = recent.iter().filter_map(used).collect();
    floors.extend(&used);
    floors.sort_by_key(|trusted| Reverse(trusted.sequence));

    let approval = anchors
        .iter()
        .find(|trusted| trusted.anchor.source == BaseSource::Approved);
    Ok(History {
        approval: approval.map_or(0, |trusted| trusted.sequence),
        floors: floors
            .iter()
            .filter_map(|trusted| Some((trusted.branch.clone()?, trusted.anchor.clone())))
            .collect(),
        anchors: anchors.into_iter().map(|trusted| trusted.anchor).collect(),
        ..of_turns(runner, &tree)
    })
}

fn of_turns(runner: &Runner, tree: &WorkTree) -> History {
    let store = TurnStore::new(&runner.access.state);
    let own = runner.caller.turn.as_deref();
    let mut others = store.open();
    others.retain(|turn| own.is_none_or(|own| own.key != turn.key));
    let own_start = own.and_then(|turn| {
        turn.git_starts()
            .find(|start| start.repository == tree.repository)
    });
    let other_starts: Vec<_> = others.iter().flat_map(|turn| turn.git_starts()).collect();
    let starts = other_starts
        .iter()
        .copied()
        .filter(|start| start.repository == tree.repository)
        .chain(own_start);
    History {
        began_at: own_start
            .filter(|start| start.top == tree.top)
            .map(|start| start.head.clone()),
        made: store.made(&tree.repository),
        open_turns: starts
            .map(|start| OpenTurn {
                known: start.known.clone(),
            })
            .collect(),
        is_unwatched: runner.caller.is_agent && own_start.is_none(),
        may_vouch: other_starts.iter().all(|start| start.top != tree.top),
        ..History::default()
    }
}

/// Edits that were not committed are of one work tree alone.
fn approved(approval: ApprovalRecord, own: &ContractPath) -> Option<Trusted> {
    let base = approval.base?;
    Some(Trusted {
        sequence: approval.link.sequence,
        branch: approval.origin.branch,
        anchor: Anchor {
            commit: base.commit,
            edited: base.edited.filter(|_| approval.contract.path == *own),
            source: BaseSource::Approved,
        },
    })
}

/// An easier contract, or other values, could make any commit done.
fn is_alike(tick: &Tick, contract: &Contract, vars: &BTreeMap<String, String>) -> bool {
    let is_lasting = |(name, _): &(&String, &String)| !name.starts_with("turn.");
    tick.record.contract.fingerprint == contract.fingerprint()
        && tick
            .vars()
            .iter()
            .filter(is_lasting)
            .eq(vars.iter().filter(is_lasting))
}

/// An optional check that did not pass leaves the verdict done, and must not move the base.
fn vouched(tick: &Tick) -> Option<Trusted> {
    let mut compared = tick
        .checks
        .iter()
        .filter(|check| check.resolved.grants.workspace);
    let commit = compared
        .clone()
        .find_map(|check| check.base.as_ref()?.vouches_for.clone())?;
    let has_passed = compared.all(|check| check.status() == Status::Pass);
    has_passed.then(|| of_tick(tick, Anchor::new(commit, BaseSource::Done)))
}

fn used(tick: &Tick) -> Option<Trusted> {
    let base = tick.checks.iter().find_map(|check| check.base.as_ref())?;
    let is_trusted = !matches!(base.source, BaseSource::Named | BaseSource::Head);
    is_trusted.then(|| of_tick(tick, Anchor::new(base.commit.clone(), base.source)))
}

fn of_tick(tick: &Tick, anchor: Anchor) -> Trusted {
    Trusted {
        sequence: tick.record.link.sequence,
        branch: tick.origin().branch.clone(),
        anchor,
    }
}
