//! Putting on the record what no tick shows: a refusal, and an agent that gave up.

use super::approval;
use crate::{
    ContractPath, Error, Event, EventKind, Result, ledger::Recent, record::event::Named, text,
    tick::Runner,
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
    let (path, reason) = (path.clone(), text::clean(reason, MAX_REASON));
    let recording = runner.blocking(move |runner| {
        let last = Recent::new(&path, 1);
        let last_tick = runner.ledger.ticks(last, None)?.pop();
        // A caller that is refused in a loop must not fill the ledger.
        let is_repeat = runner.ledger.events(last)?.pop().is_some_and(|last| {
            (last.kind, &last.reason, &last.origin) == (EventKind::Refused, &reason, &origin)
                && last_tick
                    .as_ref()
                    .is_none_or(|tick| tick.record.link.sequence < last.link.sequence)
        });
        if is_repeat && kind == EventKind::Refused {
            return Ok(());
        }
        let name = match approval::find(runner, &path)?.into_iter().next() {
            Some(approval) => approval.contract.name,
            None => text::one_line(
                &path
                    .folder()
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy(),
            ),
        };
        runner.ledger.append_event(runner.key()?, |link| Event {
            kind,
            contract: Named {
                name: name.clone(),
                path: path.clone(),
            },
            reason: reason.clone(),
            origin: origin.clone(),
            link,
        })
    });
    recording.await
}
