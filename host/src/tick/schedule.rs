//! Which checks run, and starting each as soon as all that it needs is met.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use futures_util::FutureExt;
use tokio::task::JoinSet;

use super::{PlannedCheck, Running, group::Group};
use crate::{
    Contract, Error, Result, contract::ParsedCheck, record::Outcome, system::task::joined,
    text::suggest,
};

/// The checks that someone asks for. With neither names nor tags, that is all of them.
#[derive(Default)]
pub(super) struct Subset {
    /// Of checks, or of members' folders.
    pub names: Vec<String>,
    pub tags: Vec<String>,
}

/// For each check, whether it is to run: those of the subset, and what they need.
pub(super) fn select(contract: &Contract, subset: &Subset) -> Result<Vec<bool>> {
    let checks = contract.checks();
    let matching = |is_wanted: &dyn Fn(&ParsedCheck) -> bool| {
        let found = Vec::from_iter((0..checks.len()).filter(|&index| is_wanted(&checks[index])));
        (!found.is_empty()).then_some(found)
    };
    let mut pending = Vec::new();
    for name in &subset.names {
        let member = format!("{}/", name.trim_end_matches('/'));
        let named = matching(&|check| {
            *check.name == **name || contract.part_of(check).prefix.starts_with(&member)
        });
        pending.extend(named.ok_or_else(|| {
            let hint = suggest(name, checks.iter().map(|check| &*check.name));
            Error::Usage(format!("there is no check `{name}`; {hint}"))
        })?);
    }
    for tag in &subset.tags {
        pending.extend(matching(&|check| check.tags.contains(tag)).ok_or_else(|| {
            let known = BTreeSet::from_iter(checks.iter().flat_map(|check| &check.tags));
            let hint = suggest(tag, known.into_iter().map(String::as_str));
            Error::Usage(format!("no check has the tag `{tag}`; {hint}"))
        })?);
    }
    let mut selected = vec![pending.is_empty(); checks.len()];
    while let Some(index) = pending.pop() {
        if !selected[index] {
            selected[index] = true;
            pending.extend(&checks[index].needs);
        }
    }
    Ok(selected)
}

/// A finished group for every check, in contract order.
pub(super) async fn run(running: &Arc<Running>, selected: &[bool]) -> Vec<Group> {
    let checks = &running.plan.checks;
    // Every `when` is judged first, before a command can have written anything.
    let mut groups = Vec::new();
    for (check, &is_selected) in checks.iter().zip(selected) {
        groups.push(if is_selected {
            running.start_group(check).await
        } else {
            Group::default()
        });
    }
    let mut graph = Graph::new(checks);
    let mut tasks = JoinSet::new();
    loop {
        while let Some(index) = graph.ready.pop_front() {
            if selected[index] && !groups[index].is_finished() {
                start(running, index, &mut groups, &mut tasks);
            } else if groups[index].is_met() {
                graph.pass(index);
            }
        }
        let Some(task) = tasks.join_next().await else {
            break;
        };
        let (index, group) = joined(task).await;
        if group.is_met() {
            graph.pass(index);
        }
        groups[index] = group;
    }

    for (index, group) in groups
        .iter_mut()
        .enumerate()
        .filter(|(_, group)| !group.is_finished())
    {
        let unmet = checks[index]
            .parsed
            .needs
            .iter()
            .find(|&&need| !graph.passed[need]);
        let why = match unmet.filter(|_| selected[index]) {
            Some(&need) => format!(
                "it needs `{}`, which did not pass",
                checks[need].parsed.name
            ),
            None => "it was not selected".into(),
        };
        group.settle(&checks[index], Outcome::not_run(&why));
    }
    groups
}

fn start(
    running: &Arc<Running>,
    index: usize,
    groups: &mut [Group],
    tasks: &mut JoinSet<(usize, Group)>,
) {
    let check = &running.plan.checks[index];
    match running
        .plan
        .captured(check, |from| groups[from].outcomes().next())
    {
        Ok(captured) => {
            let group =
                running
                    .clone()
                    .run_group(index, std::mem::take(&mut groups[index]), captured);
            tasks.spawn(group.map(move |group| (index, group)));
        }
        Err(outcome) => groups[index].settle(check, outcome),
    }
}

/// The `needs` between checks, by index, and how far they are met.
struct Graph {
    needed_by: Vec<Vec<usize>>,
    waiting_for: Vec<usize>,
    passed: Vec<bool>,
    /// Checks that wait for nothing, and have not been started.
    ready: VecDeque<usize>,
}

impl Graph {
    fn new(checks: &[PlannedCheck]) -> Self {
        let mut needed_by = vec![Vec::new(); checks.len()];
        for (index, check) in checks.iter().enumerate() {
            for &need in &check.parsed.needs {
                needed_by[need].push(index);
            }
        }
        let waiting_for: Vec<usize> = checks
            .iter()
            .map(|check| check.parsed.needs.len())
            .collect();
        let ready = (0..checks.len())
            .filter(|&index| waiting_for[index] == 0)
            .collect();
        Self {
            needed_by,
            waiting_for,
            passed: vec![false; checks.len()],
            ready,
        }
    }

    fn pass(&mut self, index: usize) {
        self.passed[index] = true;
        for &next in &self.needed_by[index] {
            self.waiting_for[next] -= 1;
            if self.waiting_for[next] == 0 {
                self.ready.push_back(next);
            }
        }
    }
}
