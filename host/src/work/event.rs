//! Putting on the record what no tick shows: a refusal, and an agent that gave up.

use super::approval;
use crate::{
    ContractPath, Error, Event, EventKind, Origin, Result, ledger::Recent, record::event::Named,
    text, tick::Runner,
};

const MAX_REASON: usize = 2000;

/// Passes on the result of an attempt at an approved tick.
pub(crate) async fn note_refusal<T>(
    runner: &Runner,
    path: &ContractPath,
    attempt: Result<T>,
) -> Result<T> {
    if let Err(Error::Refused(why)) = &attempt
        // The refusal matters more to the caller, and may be of a damaged ledger.
        && let Err(error) = record(runner, EventKind::Refused, path, why).await
    {
        tracing::debug!(%error, "a refusal was not recorded");
    }
    attempt
}

pub(crate) async fn record(
    runner: &Runner,
    kind: EventKind,
    path: &ContractPath,
    reason: &str,
) -> Result<()> {
    let origin = runner.origin(path.folder()).await;
    let path = path.clone();
    let reason = text::clean(reason, MAX_REASON);
    runner
        .blocking(move |runner| append(runner, kind, &path, &reason, &origin))
        .await
}

fn append(
    runner: &Runner,
    kind: EventKind,
    path: &ContractPath,
    reason: &str,
    origin: &Origin,
) -> Result<()> {
    // A caller that is refused in a loop must not fill the ledger.
    if was_just_refused(runner, path, reason, origin)? && kind == EventKind::Refused {
        return Ok(());
    }
    let name = contract_name(runner, path)?;
    runner.ledger.append_event(runner.key()?, |link| Event {
        kind,
        contract: Named {
            name: name.clone(),
            path: path.clone(),
        },
        reason: reason.into(),
        origin: origin.clone(),
        link,
    })
}

/// Whether the contract's last event is this same refusal, with no tick since.
fn was_just_refused(
    runner: &Runner,
    path: &ContractPath,
    reason: &str,
    origin: &Origin,
) -> Result<bool> {
    let last = Recent::new(path, 1);
    let tick = runner.ledger.ticks(last, None)?.pop();
    let Some(event) = runner.ledger.events(last)?.pop() else {
        return Ok(false);
    };
    Ok(event.kind == EventKind::Refused
        && event.reason == reason
        && event.origin == *origin
        && tick.is_none_or(|tick| tick.record.link.sequence < event.link.sequence))
}

/// As it was approved, since its file may be gone. Without an approval, its folder's.
fn contract_name(runner: &Runner, path: &ContractPath) -> Result<String> {
    if let Some(approval) = approval::find(runner, path)?.into_iter().next() {
        return Ok(approval.contract.name);
    }
    let folder = path.folder().file_name().unwrap_or_default();
    Ok(text::one_line(&folder.to_string_lossy()))
}
