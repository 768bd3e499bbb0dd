//! Which checks run, and starting each as soon as all that it needs has passed.

use std::sync::Arc;

use tokio::task::JoinSet;

use super::{PlannedCheck, Running, attempt::Attempt};
use crate::{
    Contract, Error, Result, Status, record::Outcome, system::task::joined, text::suggest,
};

/// For each check, whether it is to run: those in `only` and what they need, or else all.
pub(super) fn select(contract: &Contract, only: &[String]) -> Result<Vec<bool>> {
    let checks = contract.checks();
    let mut pending = Vec::new();
    for name in only {
        let member = format!("{}/", name.trim_end_matches('/'));
        let named = (0..checks.len()).filter(|&index| {
            *checks[index].name == **name
                || contract.part_of(&checks[index]).prefix.starts_with(&member)
        });
        let before = pending.len();
        pending.extend(named);
        if pending.len() == before {
            let hint = suggest(name, checks.iter().map(|check| &*check.name));
            return Err(Error::Usage(format!("there is no check `{name}`; {hint}")));
        }
    }
    let mut selected = vec![only.is_empty(); checks.len()];
    while let Some(index) = pending.pop() {
        if !selected[index] {
            selected[index] = true;
            pending.extend(&checks[index].needs);
        }
    }
    Ok(selected)
}

/// An attempt for every check, in contract order.
pub(super) async fn run(running: &Arc<Running>, selected: &[bool]) -> Vec<Attempt> {
    let checks = &running.plan.checks;
    let mut graph = Graph::new(checks);
    let mut attempts: Vec<Option<Attempt>> = checks.iter().map(|_| None).collect();
    let mut tasks = JoinSet::new();
    loop {
        for index in graph.ready.drain(..).filter(|&index| selected[index]) {
            let running = running.clone();
            tasks.spawn(async move { (index, running.attempt(&running.plan.checks[index]).await) });
        }
        let Some(task) = tasks.join_next().await else {
            break;
        };
        let (index, attempt) = joined(task).await;
        if attempt.outcome.status == Status::Pass {
            graph.pass(index);
        }
        attempts[index] = Some(attempt);
    }

    let attempts = attempts.into_iter().enumerate().map(|(index, attempt)| {
        attempt.unwrap_or_else(|| {
            let why = match checks[index]
                .parsed
                .needs
                .iter()
                .find(|&&need| !graph.passed[need])
            {
                Some(&need) if selected[index] => {
                    format!(
                        "it needs `{}`, which did not pass",
                        checks[need].parsed.name
                    )
                }
                _ => "it was not selected".into(),
            };
            Outcome::not_run(&why).into()
        })
    });
    attempts.collect()
}

/// The `needs` between checks, by index, and how far they are met.
struct Graph {
    needed_by: Vec<Vec<usize>>,
    waiting_for: Vec<usize>,
    passed: Vec<bool>,
    /// Checks that wait for nothing, and have not been started.
    ready: Vec<usize>,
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
                self.ready.push(next);
            }
        }
    }
}
