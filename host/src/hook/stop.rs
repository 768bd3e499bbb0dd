//! Answering one stop. Every harness lets the agent stop when a hook fails, so
//! here every failure must end in a well-formed block.

use std::{
    io::{self, Write},
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, Instant},
};

use serde_json::json;

use super::{
    Budget, Cause, Harness, Objection, Options, deadline_within,
    harness::Reply,
    judge::{Deadline, judge},
    payload::{self, Moment, Stop},
    turn,
};
use crate::{system::task::on_own_runtime, text, turn::Phase};

/// A harness writes its payload at once.
const PAYLOAD_WAIT: Duration = Duration::from_secs(3);
/// After the deadline: time to stop the checks and record the tick.
const WIND_DOWN: Duration = Duration::from_secs(3);
/// After that: time to record a give-up.
const LAST_MOMENT: Duration = Duration::from_millis(1500);
/// For a harness that will neither ask again nor show the user a message of ours.
const LAST_ADVICE: &str = "This is the last check of this turn. Whatever you mend now, \
    tell the user plainly that donegate did not find the work done, and why.";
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
    let timeout = stop.harness.map_or(Harness::UNKNOWN_TIMEOUT, |harness| {
        harness.profile().default_timeout
    });
    let length = options.deadline.unwrap_or(deadline_within(timeout));
    let hook = Hook {
        options,
        stop: &stop,
        deadline: Deadline { started, length },
    };
    match stop.moment {
        _ if options.is_start => hook.begin(),
        Moment::Start => hook.begin(),
        Moment::Waiting => hook.conclude(Phase::Held, None),
        Moment::NoClaim => hook.conclude(Phase::Running, None),
        Moment::Claim => {
            return hook.reply(match broken.or(unreadable) {
                Some(why) => Some(Objection::cannot_check(&why)),
                None => hook.judge_in_time(),
            });
        }
    }
    0
}

struct Hook<'a> {
    options: &'a Options,
    stop: &'a Stop,
    deadline: Deadline,
}

impl Hook<'_> {
    fn reply(&self, objection: Option<Objection>) -> u8 {
        let budget = Budget::of_hook(self.stop, self.options);
        let Some(objection) = objection else {
            budget.reset();
            self.conclude(Phase::Ended, None);
            return 0;
        };
        let cause = objection.cause;
        let reason = text::clean(&objection.reason, MAX_REASON);
        if !budget.spend(self.options.budget, cause) {
            budget.reset();
            self.conclude(Phase::Ended, Some(objection));
            let next = if cause == Cause::Review {
                "\n`donegate approve` shows what is left to you, and accepts it."
            } else {
                ""
            };
            tell_user(
                self.options,
                &format!("The agent stopped, and the work is NOT done.\n{reason}{next}"),
            );
            return 0;
        }
        let advice = if self.stop.is_last_block {
            budget.reset();
            self.conclude(Phase::Ended, Some(objection));
            LAST_ADVICE
        } else {
            self.conclude(Phase::Held, None);
            cause.advice()
        };
        block(self.options, self.stop, &format!("{reason}\n{advice}"))
    }

    /// The watchdog: whatever the checks do, this returns before the harness gives up on us.
    fn judge_in_time(&self) -> Option<Objection> {
        let (options, stop) = (self.options.clone(), self.stop.clone());
        let deadline = self.deadline;
        let judging = move || judge(&options, &stop, deadline);
        match within(deadline.left() + WIND_DOWN, judging) {
            Ok(objection) => objection,
            Err(RecvTimeoutError::Timeout) => Some(Objection::cannot_check(&deadline.missed())),
            Err(RecvTimeoutError::Disconnected) => Some(Objection::cannot_check("it crashed")),
        }
    }

    fn begin(&self) {
        self.note(async |options, stop| turn::begin(&options, &stop).await);
    }

    fn conclude(&self, phase: Phase, unmet: Option<Objection>) {
        self.note(async move |options, stop| turn::conclude(&options, &stop, phase, unmet).await);
    }

    /// The answer does not depend on it: a turn that we did not note is held to the stricter rules.
    fn note<F>(&self, work: impl FnOnce(Options, Stop) -> F + Send + 'static)
    where
        F: Future<Output = crate::Result<()>>,
    {
        let (options, stop) = (self.options.clone(), self.stop.clone());
        let noted = within(self.deadline.left().max(LAST_MOMENT), move || {
            on_own_runtime(work(options, stop))?
        });
        if !matches!(noted, Ok(Ok(()))) {
            tracing::debug!(?noted, "the turn was not noted");
        }
    }
}

fn read_stop(options: &Options) -> Result<Stop, String> {
    let wait = PAYLOAD_WAIT.min(options.deadline.unwrap_or(PAYLOAD_WAIT));
    match within(wait, payload::read) {
        Ok(Ok(Some(stop))) => Ok(stop),
        Ok(Err(why)) => Err(format!("the harness's payload is unusable: {why}")),
        Ok(Ok(None)) | Err(_) if options.exit_code => Ok(Stop::default()),
        Ok(Ok(None)) => Err("the harness sent no payload".into()),
        Err(_) => Err(format!(
            "the harness sent no payload in time, or one over the limit of {}",
            text::units::show_size(payload::MAX_PAYLOAD)
        )),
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
