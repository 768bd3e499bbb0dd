//! Starting each check as soon as all that it needs has passed.

use std::sync::Arc;

use tokio::task::JoinSet;

use super::{Running, attempt::Attempt};
use crate::{Status, record::Outcome, system::task::joined};

/// An attempt for every check, in contract order.
pub(super) async fn run(running: &Arc<Running>, selected: &[bool]) -> Vec<Attempt> {
    let checks = running.plan.contract.checks();
    let mut needed_by = vec![Vec::new(); checks.len()];
    for (index, check) in checks.iter().enumerate() {
        check
            .needs
            .iter()
            .for_each(|&need| needed_by[need].push(index));
    }
    let mut waiting_for: Vec<usize> = checks.iter().map(|check| check.needs.len()).collect();
    let mut attempts: Vec<Option<Attempt>> = checks.iter().map(|_| None).collect();

    let mut tasks = JoinSet::new();
    let start = |tasks: &mut JoinSet<_>, index: usize| {
        if selected[index] {
            let running = running.clone();
            tasks.spawn(async move { (index, running.attempt(index).await) });
        }
    };
    (0..checks.len())
        .filter(|&index| waiting_for[index] == 0)
        .for_each(|index| start(&mut tasks, index));
    while let Some(task) = tasks.join_next().await {
        let (index, attempt) = joined(task).await;
        for &next in needed_by[index]
            .iter()
            .filter(|_| attempt.outcome.status == Status::Pass)
        {
            waiting_for[next] -= 1;
            if waiting_for[next] == 0 {
                start(&mut tasks, next);
            }
        }
        attempts[index] = Some(attempt);
    }

    let passed: Vec<bool> = attempts
        .iter()
        .map(|attempt| {
            attempt
                .as_ref()
                .is_some_and(|attempt| attempt.outcome.status == Status::Pass)
        })
        .collect();
    let why_not = |index: usize| match checks[index].needs.iter().find(|&&need| !passed[need]) {
        Some(&need) if selected[index] => {
            format!("it needs `{}`, which did not pass", checks[need].name)
        }
        _ => "it was not selected".into(),
    };
    let attempts = attempts.into_iter().enumerate();
    attempts
        .map(|(index, attempt)| attempt.unwrap_or_else(|| Outcome::not_run(&why_not(index)).into()))
        .collect()
}
