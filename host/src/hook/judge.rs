//! Whether the agent may stop: a fresh tick of each contract that governs its work.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use super::{Cause, Objection, Options, payload::Stop, scope, turn};
use crate::{
    Approved, Cancel, Contract, ContractPath, Error, Gate, Result, Tick,
    serve::Client,
    system::task::{interrupted, on_own_runtime},
    text::units::show_duration,
    turn::Turn,
};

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

    /// Every contract must be done.
    async fn run_here(&self) -> Result<Option<Objection>> {
        let (gate, turn) = turn::gate(self.options, self.stop)?;
        let mut objections = Vec::new();
        for path in self.contracts(&gate, turn.as_ref()).await? {
            let vars = self.stop.variables(turn.as_ref());
            let run = async |approved| self.tick(approved, vars).await;
            let objection = match gate.run_approved(&path, run).await {
                Ok(tick) => self.of_tick(&tick),
                Err(Error::Refused(_)) if self.is_approved_since(&gate, &path) => Some(Objection {
                    cause: Cause::Blocked,
                    ..Objection::cannot_check(&format!(
                        "{path} was approved during this turn, which counts from the next"
                    ))
                }),
                Err(error) => Some(self.of_error(&error)),
            };
            objections.extend(objection.map(|objection| Objection {
                contracts: vec![path],
                ..objection
            }));
        }
        Ok(Objection::worst_first(objections))
    }

    /// Those where the agent is, unless they skip a turn that changed nothing. And those where it
    /// began, if it has changed something there and left.
    async fn contracts(&self, gate: &Gate, turn: Option<&Turn>) -> Result<Vec<ContractPath>> {
        let here = scope::contracts(gate, self.options, self.stop)?;
        let Some(turn) = turn else { return Ok(here) };
        let began = Vec::from_iter(turn.starts.iter().map(|start| &start.contract));
        // An agent can make itself a clone of an easier repository to stop in.
        let has_made_its_way_out = here
            .iter()
            .any(|path| !began.contains(&path) && gate.is_foreign(path, &began));
        // A work tree that has been removed holds no work.
        let left = began
            .into_iter()
            .filter(|path| !here.contains(path) && path.folder().exists());
        let mut claimed = Vec::new();
        for path in here.iter().chain(left) {
            let needs_tick = match gate.turns().is_unchanged(turn, path).await? {
                Some(is_unchanged) => !is_unchanged,
                None => {
                    here.contains(path)
                        || has_made_its_way_out
                        || has_become_a_link(path)
                        // Within a turn, only damage to the ledger takes an approval away.
                        || !gate.has_approval(path)
                }
            };
            if needs_tick {
                claimed.push(path.clone());
            }
        }
        Ok(claimed)
    }

    async fn tick(&self, approved: Approved, mut turn: BTreeMap<String, String>) -> Result<Tick> {
        if self.options.contract.is_some() {
            scope::refuse_other_clone(approved.contract().path(), self.stop).await?;
        }
        let open = approved.open_variables();
        turn.retain(|name, _| open.contains(&name.as_str()));
        let tick = approved.tick(self.options.vars.clone())?.vars(turn);
        tick.cancel_on(&self.cancel).run().await
    }

    fn is_approved_since(&self, then: &Gate, path: &ContractPath) -> bool {
        let holds = |gate: &Gate| {
            gate.approved(path)
                .is_ok_and(|approved| approved.verify().is_ok())
        };
        holds(&then.for_caller(self.stop.caller())) && !holds(then)
    }

    async fn ask(&self, client: &Client) -> Result<Tick> {
        let Self { options, stop, .. } = self;
        let local = scope::for_server(options, stop)?
            .map(Contract::load)
            .transpose()?;
        if let Some(local) = &local {
            scope::refuse_other_clone(local.path(), stop).await?;
        }
        let caller = stop.caller();
        let turn = turn::gate(options, stop).ok().and_then(|(_, turn)| turn);
        let asking = client.tick(
            &stop.folders,
            local.as_ref(),
            options.vars.clone(),
            stop.variables(turn.as_ref()),
            None,
            &caller,
        );
        self.cancel
            .0
            .run_until_cancelled(asking)
            .await
            .ok_or(Error::Cancelled)?
    }

    fn of_tick(&self, tick: &Tick) -> Option<Objection> {
        if !tick.is_done() && self.cancel.0.is_cancelled() {
            let why = format!("{}.\n{}", self.deadline.missed(), tick.feedback());
            return Some(Objection::cannot_check(&why));
        }
        Objection::of_tick(tick)
    }

    fn of_error(&self, error: &Error) -> Objection {
        match error {
            Error::Cancelled => Objection::cannot_check(&self.deadline.missed()),
            other => Objection::cannot_check(&other.to_string()),
        }
    }
}

/// Whether a folder on its way now leads elsewhere, so that the agent has not left it at all.
fn has_become_a_link(path: &ContractPath) -> bool {
    Contract::locate(path).is_ok_and(|now| now != *path)
}
