//! The two ends of a turn: what we note as it begins, and as its stop is answered.

use super::{Objection, Options, payload::Stop, scope};
use crate::{
    EventKind, Gate, Result,
    turn::{Caller, Phase, Turn},
};

pub(super) async fn begin(options: &Options, stop: &Stop) -> Result<()> {
    let gate = Gate::open()?;
    let contracts = scope::contracts(&gate, options, stop)?;
    gate.turns()
        .begin(&stop.key(), stop.opener, &contracts)
        .await
}

/// The gate as the agent meets it, with the ledger as its turn found it.
pub(super) fn gate(options: &Options, stop: &Stop) -> Result<(Gate, Option<Turn>)> {
    let mut builder = Gate::builder().one_shot();
    for &kind in &options.denied {
        builder = builder.deny(kind);
    }
    let gate = builder.open()?;
    let turn = gate.turns().find(&stop.key(), stop.parent_key().as_deref());
    let caller = Caller {
        turn: turn.clone().map(Into::into),
        ..stop.caller()
    };
    Ok((gate.for_caller(caller), turn))
}

/// `unmet` is what still stands against the work, as the agent is let go.
pub(super) async fn conclude(
    options: &Options,
    stop: &Stop,
    phase: Phase,
    unmet: Option<Objection>,
) -> Result<()> {
    let (gate, turn) = gate(options, stop)?;
    let contracts = scope::contracts(&gate, options, stop).unwrap_or_default();
    if let Some(Objection {
        reason,
        contracts: objecting,
        ..
    }) = &unmet
    {
        for path in if objecting.is_empty() {
            &contracts
        } else {
            objecting
        } {
            gate.record_event(EventKind::GaveUp, path, reason).await?;
        }
    }
    let answered = stop.joined_answer().unwrap_or_default().into();
    let turn = turn.map(|turn| Turn {
        phase,
        answered,
        ..turn
    });
    gate.turns()
        .note_stop(turn.as_ref(), &contracts, unmet.is_some())
        .await
}
