//! The stop hook. Every harness lets the agent stop when a hook fails, so here
//! every failure must end in a well-formed block.

mod budget;
mod payload;

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Write,
    path::PathBuf,
    sync::mpsc,
    time::{Duration, Instant},
};

use serde_json::json;

use self::budget::Budget;
pub(crate) use self::payload::Stop;
use super::{Harness, client::Server, deadline_within};
use crate::{
    Cancel, Contract, Error, Gate, Result, Tick, Verdict,
    contract::{TURN_ANSWER, TURN_LOG},
    system::task::on_own_runtime,
    text::{self, units::show_duration},
};

pub(crate) const DEFAULT_BUDGET: u32 = 5;
/// A harness writes its payload at once.
const PAYLOAD_WAIT: Duration = Duration::from_secs(3);
/// After the deadline: time to stop the checks and record the tick.
const WIND_DOWN: Duration = Duration::from_secs(3);

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub contract: Option<PathBuf>,
    pub vars: BTreeMap<String, String>,
    pub deadline: Option<Duration>,
    pub budget: u32,
    pub exit_code: bool,
    pub server: Option<Server>,
    pub denied: Vec<crate::Capability>,
}

enum Judgement {
    /// Done, or nothing to judge.
    Clear,
    /// The agent can act on this.
    Unmet(String),
    /// The agent can only report this.
    Blocked(String),
}

/// Answers one stop, and gives the exit code. `broken` is a mistake in the hook's own flags.
pub(crate) fn run(settings: &Settings, broken: Option<String>) -> u8 {
    let started = Instant::now();
    // A panic's message on stderr would be noise in the reason.
    std::panic::set_hook(Box::new(|panic| tracing::debug!("{panic}")));
    let (stop, unreadable) = match within(
        PAYLOAD_WAIT.min(settings.deadline.unwrap_or(PAYLOAD_WAIT)),
        payload::read,
    ) {
        Ok(Ok(Some(stop))) => (stop, None),
        Ok(Ok(None)) | Err(_) if settings.exit_code => (Stop::default(), None),
        Ok(Err(why)) => (
            Stop::default(),
            Some(format!("the harness's payload is unusable: {why}")),
        ),
        Ok(Ok(None)) | Err(_) => (Stop::default(), Some("the harness sent no payload".into())),
    };
    if !stop.is_claim {
        return 0;
    }
    let deadline = settings.deadline.unwrap_or_else(|| {
        deadline_within(stop.harness.unwrap_or(Harness::Copilot).default_timeout())
    });
    let judgement = match broken.or(unreadable) {
        Some(why) => cannot_check(&why),
        None => {
            let (settings, stop, left) = (
                settings.clone(),
                stop.clone(),
                deadline.saturating_sub(started.elapsed()),
            );
            within(left + WIND_DOWN, move || {
                judge(&settings, &stop, left, deadline)
            })
            .unwrap_or_else(|failure| match failure {
                mpsc::RecvTimeoutError::Timeout => cannot_check(&out_of_time(deadline)),
                mpsc::RecvTimeoutError::Disconnected => cannot_check("it crashed"),
            })
        }
    };

    let mut budget = Budget::open(&stop, settings);
    let (reason, is_blocked) = match judgement {
        Judgement::Clear => {
            budget.reset();
            return 0;
        }
        Judgement::Unmet(reason) => (reason, false),
        Judgement::Blocked(reason) => (reason, true),
    };
    if !budget.spend(settings.budget, is_blocked) {
        budget.reset();
        return tell_user(
            settings,
            &format!("The agent stopped, and the work is NOT done.\n{reason}"),
        );
    }
    let advice = match is_blocked {
        true => {
            "These checks could not look. Unless you can mend the cause, tell the user that the work is blocked and not verified, then stop."
        }
        false => {
            "Do not say that the work is done. Mend this and stop again, or tell the user plainly what is unfinished."
        }
    };
    block(
        settings,
        &stop,
        &format!("{}\n{advice}", text::clean(&reason, 7000)),
    )
}

/// Runs work on a thread, so that neither its hang nor its panic is ours.
fn within<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> std::result::Result<T, mpsc::RecvTimeoutError> {
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(move || sender.send(work()));
    receiver.recv_timeout(time)
}

fn cannot_check(why: &str) -> Judgement {
    Judgement::Unmet(format!(
        "donegate cannot confirm that the work is done: {why}."
    ))
}

fn out_of_time(deadline: Duration) -> String {
    format!(
        "the checks did not finish within the hook's deadline of {}",
        show_duration(deadline)
    )
}

fn judge(settings: &Settings, stop: &Stop, left: Duration, deadline: Duration) -> Judgement {
    let cancel = Cancel::new();
    let ticked = on_own_runtime(async {
        let timer = async {
            let _ = tokio::time::timeout(left, crate::system::task::interrupted()).await;
            cancel.cancel();
            std::future::pending().await
        };
        tokio::select! { tick = tick(settings, stop, &cancel) => tick, never = timer => never }
    });
    match ticked.and_then(|tick| tick) {
        Ok(None) => Judgement::Clear,
        Ok(Some(tick)) if tick.is_done() => Judgement::Clear,
        Ok(Some(tick)) if cancel.0.is_cancelled() => {
            cannot_check(&format!("{}.\n{}", out_of_time(deadline), tick.feedback()))
        }
        Ok(Some(tick)) if tick.verdict() == Verdict::Blocked => Judgement::Blocked(tick.feedback()),
        Ok(Some(tick)) => Judgement::Unmet(tick.feedback()),
        Err(Error::Cancelled) => cannot_check(&out_of_time(deadline)),
        Err(error) => cannot_check(&error.to_string()),
    }
}

async fn tick(settings: &Settings, stop: &Stop, cancel: &Cancel) -> Result<Option<Tick>> {
    let turn = [(TURN_LOG, &stop.log), (TURN_ANSWER, &stop.answer)];
    let turn: BTreeMap<String, String> = turn
        .into_iter()
        .filter_map(|(name, value)| Some((name.into(), value.clone()?)))
        .collect();
    if let Some(server) = &settings.server {
        let local = settings.contract.clone().or_else(|| {
            stop.folders
                .iter()
                .find_map(|folder| Contract::nearest(folder))
        });
        let local = local.map(Contract::load).transpose()?;
        let asked = server.tick(local.as_ref(), settings.vars.clone(), turn, None);
        return cancel
            .0
            .run_until_cancelled(asked)
            .await
            .ok_or(Error::Cancelled)?
            .map(Some);
    }

    let gate = settings
        .denied
        .iter()
        .fold(Gate::builder(), |gate, &kind| gate.deny(kind))
        .open()?;
    // Every one must be done, and the first that is not speaks for all.
    let mut last = None;
    for path in contracts(&gate, settings, stop)? {
        let approved = gate.approved(&path)?;
        let open = approved.open_variables();
        let used = turn
            .iter()
            .filter(|(name, _)| open.contains(&name.as_str()));
        let tick = used.fold(
            approved.tick(settings.vars.clone())?,
            |tick, (name, value)| tick.var(name, value),
        );
        if !last.insert(tick.cancel_on(cancel).run().await?).is_done() {
            break;
        }
    }
    Ok(last)
}

fn contracts(
    gate: &Gate,
    settings: &Settings,
    stop: &Stop,
) -> Result<BTreeSet<crate::ContractPath>> {
    if let Some(path) = &settings.contract {
        return Ok([Contract::locate(path)?].into());
    }
    let mut paths = stop
        .folders
        .iter()
        .map(|folder| gate.governing(folder))
        .collect::<Result<Vec<_>>>()?
        .concat();
    // The agent may have left the project, and the harness still starts us in it.
    if let (true, Ok(folder)) = (paths.is_empty(), std::env::current_dir()) {
        paths.extend(
            gate.governing(&folder)?
                .into_iter()
                .filter(|path| gate.has_approval(path)),
        );
    }
    Ok(paths.into_iter().collect())
}

fn block(settings: &Settings, stop: &Stop, reason: &str) -> u8 {
    if settings.exit_code || stop.needs_exit_code {
        let _ = writeln!(std::io::stderr(), "{reason}");
        return 2;
    }
    // Codex drops a reply that has any key which it does not know.
    let reply = match stop.harness {
        Some(Harness::Cursor) => json!({ "followup_message": reason }),
        _ => json!({ "decision": "block", "reason": reason }),
    };
    let _ = writeln!(std::io::stdout(), "{reply}");
    0
}

/// Not every harness shows `systemMessage`, so stderr has it too.
fn tell_user(settings: &Settings, message: &str) -> u8 {
    let message = text::clean(message, 7000);
    let _ = writeln!(std::io::stderr(), "{message}");
    if !settings.exit_code {
        let _ = writeln!(std::io::stdout(), "{}", json!({ "systemMessage": message }));
    }
    0
}
