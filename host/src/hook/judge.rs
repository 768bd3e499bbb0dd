//! Whether the agent may stop: a fresh tick of each contract that governs its work.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use super::{Options, payload::Stop};
use crate::{
    Cancel, Contract, ContractPath, Error, Gate, Result, Tick, Verdict,
    serve::Client,
    system::task::{interrupted, on_own_runtime},
    text::units::show_duration,
};

/// Why the agent should not stop.
pub(super) struct Objection {
    pub cause: Cause,
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// The agent can act on it.
    Unmet,
    /// The agent can only report it.
    Blocked,
}

impl Objection {
    pub fn cannot_check(why: &str) -> Self {
        Self {
            cause: Cause::Unmet,
            reason: format!("donegate cannot confirm that the work is done: {why}."),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Deadline {
    pub started: Instant,
    pub length: Duration,
}

impl Deadline {
    pub fn left(self) -> Duration {
        self.length.saturating_sub(self.started.elapsed())
    }

    pub fn missed(self) -> String {
        let length = show_duration(self.length);
        format!("the checks did not finish within the hook's deadline of {length}")
    }
}

/// `None` if the work is done, or there is nothing to judge.
pub(super) fn judge(options: &Options, stop: &Stop, deadline: Deadline) -> Option<Objection> {
    let judge = Judge {
        options,
        stop,
        deadline,
        cancel: Cancel::new(),
    };
    on_own_runtime(judge.until_deadline()).unwrap_or_else(|error| Some(judge.of_error(&error)))
}

struct Judge<'a> {
    options: &'a Options,
    stop: &'a Stop,
    deadline: Deadline,
    cancel: Cancel,
}

impl Judge<'_> {
    /// The deadline or a signal cancels the tick, which is still recorded.
    async fn until_deadline(&self) -> Option<Objection> {
        let timer = async {
            let _ = tokio::time::timeout(self.deadline.left(), interrupted()).await;
            self.cancel.cancel();
            std::future::pending().await
        };
        tokio::select! {
            objection = self.objection() => objection,
            never = timer => never,
        }
    }

    async fn objection(&self) -> Option<Objection> {
        let judged = match &self.options.server {
            Some(client) => self.ask(client).await.map(|tick| self.of_tick(&tick)),
            None => self.run_here().await,
        };
        judged.unwrap_or_else(|error| Some(self.of_error(&error)))
    }

    /// Every contract must be done, and the first that is not speaks for all.
    async fn run_here(&self) -> Result<Option<Objection>> {
        let mut gate = Gate::builder();
        for &kind in &self.options.denied {
            gate = gate.deny(kind);
        }
        let gate = gate.open()?;
        for path in self.contracts(&gate)? {
            let approved = gate.approved(&path)?;
            let mut turn = self.stop.turn.clone();
            let open = approved.open_variables();
            turn.retain(|name, _| open.contains(&name.as_str()));
            let mut tick = approved
                .tick(self.options.vars.clone())?
                .cancel_on(&self.cancel);
            for (name, value) in turn {
                tick = tick.var(name, value);
            }
            if let Some(objection) = self.of_tick(&tick.run().await?) {
                return Ok(Some(objection));
            }
        }
        Ok(None)
    }

    fn contracts(&self, gate: &Gate) -> Result<BTreeSet<ContractPath>> {
        if let Some(path) = &self.options.contract {
            return Ok([Contract::locate(path)?].into());
        }
        let mut paths = BTreeSet::new();
        for folder in &self.stop.folders {
            paths.extend(gate.governing(folder)?);
        }
        // The agent may have left the project, and the harness still starts us in it.
        if paths.is_empty()
            && let Ok(folder) = std::env::current_dir()
        {
            paths.extend(
                gate.governing(folder)?
                    .into_iter()
                    .filter(|path| gate.has_approval(path)),
            );
        }
        Ok(paths)
    }

    async fn ask(&self, client: &Client) -> Result<Tick> {
        let Self { options, stop, .. } = self;
        let path = options.contract.clone().or_else(|| {
            stop.folders
                .iter()
                .find_map(|folder| Contract::nearest(folder))
        });
        let local = path.map(Contract::load).transpose()?;
        let asking = client.tick(
            local.as_ref(),
            options.vars.clone(),
            stop.turn.clone(),
            None,
        );
        self.cancel
            .0
            .run_until_cancelled(asking)
            .await
            .ok_or(Error::Cancelled)?
    }

    fn of_tick(&self, tick: &Tick) -> Option<Objection> {
        let cause = match tick.verdict() {
            Verdict::Done => return None,
            _ if self.cancel.0.is_cancelled() => {
                let why = format!("{}.\n{}", self.deadline.missed(), tick.feedback());
                return Some(Objection::cannot_check(&why));
            }
            Verdict::Blocked => Cause::Blocked,
            Verdict::NotDone => Cause::Unmet,
        };
        Some(Objection {
            cause,
            reason: tick.feedback(),
        })
    }

    fn of_error(&self, error: &Error) -> Objection {
        match error {
            Error::Cancelled => Objection::cannot_check(&self.deadline.missed()),
            other => Objection::cannot_check(&other.to_string()),
        }
    }
}
