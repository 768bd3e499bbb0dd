//! Answering one stop. Every harness lets the agent stop when a hook fails, so
//! here every failure must end in a well-formed block.

use std::{
    io::{self, Write},
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, Instant},
};

use serde_json::json;

use super::{
    Harness, Options,
    budget::Budget,
    deadline_within,
    harness::Reply,
    judge::{Cause, Deadline, Objection, judge},
    payload::{self, Stop},
};
use crate::text;

/// A harness writes its payload at once.
const PAYLOAD_WAIT: Duration = Duration::from_secs(3);
/// After the deadline: time to stop the checks and record the tick.
const WIND_DOWN: Duration = Duration::from_secs(3);
/// Harnesses cut a reason at 8,000 characters.
const MAX_REASON: usize = 7000;

/// Gives the exit code. `broken` is a mistake in the hook's own flags.
pub(crate) fn answer(options: &Options, broken: Option<String>) -> u8 {
    let started = Instant::now();
    // A panic's message on stderr would be noise in the reason.
    std::panic::set_hook(Box::new(|panic| tracing::debug!("{panic}")));
    let (stop, unreadable) = match read_stop(options) {
        Ok(stop) => (stop, None),
        Err(why) => (Stop::default(), Some(why)),
    };
    if !stop.is_claim {
        return 0;
    }
    let objection = match broken.or(unreadable) {
        Some(why) => Some(Objection::cannot_check(&why)),
        None => judge_in_time(options, &stop, started),
    };

    let budget = Budget::open(&stop, options);
    let Some(Objection { cause, reason }) = objection else {
        budget.reset();
        return 0;
    };
    if !budget.spend(options.budget, cause) {
        budget.reset();
        tell_user(
            options,
            &format!("The agent stopped, and the work is NOT done.\n{reason}"),
        );
        return 0;
    }
    block(
        options,
        &stop,
        &format!("{}\n{}", text::clean(&reason, MAX_REASON), advice(cause)),
    )
}

fn read_stop(options: &Options) -> Result<Stop, String> {
    let wait = PAYLOAD_WAIT.min(options.deadline.unwrap_or(PAYLOAD_WAIT));
    match within(wait, payload::read) {
        Ok(Ok(Some(stop))) => Ok(stop),
        Ok(Err(why)) => Err(format!("the harness's payload is unusable: {why}")),
        Ok(Ok(None)) | Err(_) if options.exit_code => Ok(Stop::default()),
        Ok(Ok(None)) | Err(_) => Err("the harness sent no payload".into()),
    }
}

/// The watchdog: whatever the checks do, this returns before the harness gives up on us.
fn judge_in_time(options: &Options, stop: &Stop, started: Instant) -> Option<Objection> {
    let timeout = stop.harness.map_or(Harness::UNKNOWN_TIMEOUT, |harness| {
        harness.profile().default_timeout
    });
    let length = options.deadline.unwrap_or(deadline_within(timeout));
    let deadline = Deadline { started, length };
    let (options, stop) = (options.clone(), stop.clone());
    match within(deadline.left() + WIND_DOWN, move || {
        judge(&options, &stop, deadline)
    }) {
        Ok(objection) => objection,
        Err(RecvTimeoutError::Timeout) => Some(Objection::cannot_check(&deadline.missed())),
        Err(RecvTimeoutError::Disconnected) => Some(Objection::cannot_check("it crashed")),
    }
}

/// Runs work on a thread, so that neither its hang nor its panic is ours.
fn within<T: Send + 'static>(
    time: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, RecvTimeoutError> {
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(move || sender.send(work()));
    receiver.recv_timeout(time)
}

fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::Blocked => {
            "These checks could not look. Unless you can mend the cause, \
             tell the user that the work is blocked and not verified, then stop."
        }
        Cause::Unmet => {
            "Do not say that the work is done. Mend this and stop again, \
             or tell the user plainly what is unfinished."
        }
    }
}

fn block(options: &Options, stop: &Stop, reason: &str) -> u8 {
    if options.exit_code || stop.needs_exit_code {
        let _ = writeln!(io::stderr(), "{reason}");
        return 2;
    }
    let reply = stop
        .harness
        .map_or(Reply::Decision, |harness| harness.profile().reply);
    let _ = writeln!(io::stdout(), "{}", reply.block(reason));
    0
}

/// Not every harness shows `systemMessage`, so stderr has it too.
fn tell_user(options: &Options, message: &str) {
    let message = text::clean(message, MAX_REASON);
    let _ = writeln!(io::stderr(), "{message}");
    if !options.exit_code {
        let _ = writeln!(io::stdout(), "{}", json!({ "systemMessage": message }));
    }
}
