//! An embedded agent's turn. It is held to the hook's rules, for the one contract that is named.

mod contract;

use serde::Serialize;
use serde_json::Value;

use self::contract::{require_approved, require_out_of_reach};
use super::{
    Backend,
    call::{Call, Question, with_receipt},
    params::{self, Source, Vars},
};
use crate::{
    Approved, Contract, ContractPath, Error, EventKind, Gate, Result, Tick,
    contract::{TURN_ANSWER, TURN_LOG},
    hook::{
        Budget, DEFAULT_BUDGET, Objection,
        payload::{Moment, Stop},
    },
    report::error::ErrorJson,
    turn::{Caller, Phase, Turn},
    work::turn::Opener,
};

#[derive(Serialize)]
pub(super) struct Decision {
    outcome: Outcome,
    /// For the agent after a block, and for its user after a give-up.
    feedback: Option<String>,
    tick: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Outcome {
    Done,
    /// The turn changed nothing, and both the contract and the caller let that through.
    Unchanged,
    /// The agent is only planning, or waits for a subagent.
    NoClaim,
    Block,
    GiveUp,
}

pub(super) struct Guard<'a> {
    call: &'a Call,
    params: params::Turn,
    /// What the payload says, if there is one.
    said: Stop,
}

impl<'a> Guard<'a> {
    pub fn new(call: &'a Call, params: params::Turn) -> Self {
        let said = Stop::new(&params.payload);
        Self { call, params, said }
    }

    /// Fails for what the agent could not mend, before it has started.
    pub async fn begin(&self) -> Result<()> {
        // After a pause there is no new prompt, so nothing that the agent has approved may count yet.
        let is_known = match &self.call.backend {
            Backend::Local(gate) => self.is_inline() || self.turn(gate).is_some(),
            Backend::Remote(_) => true,
        };
        if self.params.resume && is_known {
            return Ok(());
        }
        let opener = match self.params.payload {
            Value::Null => Opener::User,
            _ => self.said.opener,
        };
        if opener == Opener::User {
            self.budget().reset();
        }
        let beginning = async {
            match &self.call.backend {
                Backend::Local(gate) => self.begin_here(gate, opener).await,
                Backend::Remote(client) => {
                    self.params.contract.for_server()?;
                    client.check_key().await
                }
            }
        };
        self.call.unless_cancelled(beginning).await
    }

    async fn begin_here(&self, gate: &Gate, opener: Opener) -> Result<()> {
        let (source, vars) = (&self.params.contract, &self.params.vars);
        if self.is_inline() {
            return require_out_of_reach(gate, &source.load()?, vars).await;
        }
        let path = source.locate(gate)?;
        // Within a turn, it is the agent that has changed something, and its stop will say so.
        let is_under_way = self
            .turn(gate)
            .is_some_and(|turn| turn.phase != Phase::Ended);
        if opener == Opener::User || !is_under_way {
            require_approved(gate, &path, vars).await?;
        }
        gate.turns().begin(&self.key(), opener, &[path]).await
    }

    pub async fn stop(&self) -> Result<Decision> {
        let (outcome, phase) = match self.said.moment {
            Moment::Waiting => (Outcome::NoClaim, Phase::Held),
            Moment::NoClaim => (Outcome::NoClaim, Phase::Running),
            _ if self.is_unchanged().await? => (Outcome::Unchanged, Phase::Ended),
            _ => return self.judge().await,
        };
        self.note(phase, None).await;
        Ok(Decision {
            outcome,
            feedback: None,
            tick: None,
        })
    }

    async fn judge(&self) -> Result<Decision> {
        let attempt = self.tick().await;
        if self.call.cancel.0.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let (objection, tick) = match attempt {
            Ok(tick) => (Objection::of_tick(&tick), Some(with_receipt(&tick))),
            // These held as the turn began, so the agent has changed something, and can restore it.
            Err(error @ (Error::Refused(_) | Error::Contract(_))) => (
                Some(Objection::cannot_check(&ErrorJson::from(&error).error)),
                None,
            ),
            Err(error) => return Err(error),
        };
        let budget = self.budget();
        let limit = self.params.budget.unwrap_or(DEFAULT_BUDGET);
        let (outcome, feedback) = match objection {
            None => (Outcome::Done, None),
            Some(Objection { cause, reason, .. }) => {
                if budget.spend(limit, cause) {
                    (
                        Outcome::Block,
                        Some(format!("{reason}\n{}", cause.advice())),
                    )
                } else {
                    (Outcome::GiveUp, Some(reason))
                }
            }
        };
        if outcome == Outcome::Block {
            self.note(Phase::Held, None).await;
        } else {
            budget.reset();
            self.note(Phase::Ended, feedback.as_deref()).await;
        }
        Ok(Decision {
            outcome,
            feedback,
            tick,
        })
    }

    async fn tick(&self) -> Result<Tick> {
        let (source, vars) = (&self.params.contract, self.params.vars.clone());
        let gate = match &self.call.backend {
            Backend::Local(gate) => self.as_agent(gate),
            Backend::Remote(client) => {
                let question = Question {
                    contract: source,
                    vars,
                    offered: self.turn_vars(),
                    nonce: None,
                    caller: self.caller(None),
                };
                return self.call.ask(client, question).await;
            }
        };
        let mut of_turn = self.turn_vars();
        if self.is_inline() {
            let contract = source.load()?;
            require_out_of_reach(&gate, &contract, &vars).await?;
            of_turn.retain(|name, _| contract.variables().contains(name.as_str()));
            let builder = gate.tick(&contract).vars(vars).vars(of_turn);
            return builder.cancel_on(&self.call.cancel).run().await;
        }
        let run = async |approved: Approved| {
            of_turn.retain(|name, _| approved.open_variables().contains(&name.as_str()));
            let builder = approved.tick(vars)?.vars(of_turn);
            builder.cancel_on(&self.call.cancel).run().await
        };
        gate.run_approved(&self.path(&gate)?, run).await
    }

    async fn is_unchanged(&self) -> Result<bool> {
        if self.params.skip_unchanged
            && let Backend::Local(gate) = &self.call.backend
            && let Some(turn) = self.turn(gate)
        {
            let gate = self.as_agent(gate);
            let path = self.path(&gate)?;
            return Ok(gate.turns().is_unchanged(&turn, &path).await? == Some(true));
        }
        Ok(false)
    }

    /// The decision does not depend on it: a turn that we did not note is held to stricter rules.
    async fn note(&self, phase: Phase, gave_up: Option<&str>) {
        if let Err(error) = self.try_to_note(phase, gave_up).await {
            tracing::warn!("the agent's stop was not noted: {error}");
        }
    }

    async fn try_to_note(&self, phase: Phase, gave_up: Option<&str>) -> Result<()> {
        let gate = match &self.call.backend {
            Backend::Local(gate) => self.as_agent(gate),
            // A server sees no turns, so its client keeps the give-ups.
            Backend::Remote(_) if gave_up.is_some() => self.as_agent(&Gate::open()?),
            Backend::Remote(_) => return Ok(()),
        };
        let path = match (&self.params.contract, &self.call.backend) {
            (source @ Source::Inline(_), _) => source.load()?.path().clone(),
            (Source::Nearest(folder), Backend::Remote(_))
                if Contract::nearest(folder).is_none() =>
            {
                return Ok(());
            }
            _ => self.path(&gate)?,
        };
        if let Some(reason) = gave_up {
            gate.record_event(EventKind::GaveUp, &path, reason).await?;
        }
        let turn = self.turn(&gate).map(|turn| Turn { phase, ..turn });
        gate.turns()
            .note_stop(turn.as_ref(), &[path], gave_up.is_some())
            .await
    }

    fn is_inline(&self) -> bool {
        matches!(self.params.contract, Source::Inline(_))
    }

    /// Where the contract was as the turn began. A link may lead its name elsewhere by now.
    fn path(&self, gate: &Gate) -> Result<ContractPath> {
        match self.turn(gate).and_then(|mut turn| turn.starts.pop()) {
            Some(start) => Ok(start.contract),
            None => self.params.contract.locate(gate),
        }
    }

    /// The gate as the agent meets it, with the ledger as its turn found it.
    fn as_agent(&self, gate: &Gate) -> Gate {
        gate.for_caller(self.caller(self.turn(gate)))
    }

    fn caller(&self, turn: Option<Turn>) -> Caller {
        Caller {
            harness: self.params.harness.clone(),
            conversation: Some(self.params.conversation.clone()),
            is_agent: true,
            turn: turn.map(Into::into),
        }
    }

    fn turn(&self, gate: &Gate) -> Option<Turn> {
        gate.turns().find(&self.key(), None)
    }

    fn turn_vars(&self) -> Vars {
        let mut vars = self.said.variables(None);
        if let Some(answer) = &self.params.answer {
            vars.insert(TURN_ANSWER.into(), answer.clone());
        }
        if let Some(log) = &self.params.log {
            vars.insert(TURN_LOG.into(), log.clone());
        }
        vars
    }

    /// Two guards of one conversation keep apart, or one that passes would refill the other's budget.
    fn key(&self) -> String {
        let params::Turn {
            conversation,
            contract,
            vars,
            ..
        } = &self.params;
        format!("{:?}", (conversation, contract, vars))
    }

    fn budget(&self) -> Budget {
        Budget::of(&self.key())
    }
}
