//! What it means for a check when its probe gives no findings.

use wasmtime::{Trap, component::ResourceTableError};

use super::{
    bindings::donegate::probe::types,
    limiter::OutOfMemory,
    run::{Crash, Stopped, Usage},
};
use crate::{
    Finding, Reason,
    capability::{Flood, Recording},
    record::{
        Answer, Exchange, Limits, Outcome,
        request::{Fault, Request},
    },
    text::{
        self,
        units::{show_duration, show_size},
    },
};

/// The probe returned an error. What is absent or unusable fails, and the rest is blocked.
pub(super) fn of_error(error: types::Error) -> Result<Vec<Finding>, Outcome> {
    let (expected, observed) = match error {
        types::Error::NotFound(why) => ("it exists", why),
        types::Error::Invalid(why) => ("it can be checked", why),
        types::Error::Denied(why) => return Err(Outcome::blocked(Reason::Denied, &why)),
        types::Error::Unavailable(why) => return Err(Outcome::blocked(Reason::Unavailable, &why)),
        types::Error::TooLarge(why) => return Err(Outcome::blocked(Reason::TooLarge, &why)),
    };
    Ok(vec![Finding {
        name: "subject".into(),
        passed: false,
        expected: expected.into(),
        observed,
        location: None,
    }])
}

/// The probe did not return.
pub(super) fn of_trap(
    error: &wasmtime::Error,
    limits: Limits,
    recording: &Recording,
    usage: &Usage,
) -> Outcome {
    if error.is::<Stopped>() {
        return out_of_time(limits, recording);
    }
    if error.downcast_ref() == Some(&Trap::OutOfFuel) {
        let message = format!(
            "the probe used up its {} fuel; if it is not looping, raise `limits.fuel`",
            limits.fuel
        );
        return Outcome::blocked(Reason::Fuel, &message);
    }
    if error.is::<OutOfMemory>() {
        let limit = show_size(limits.memory);
        let message = format!("the probe needs more than its {limit}; raise `limits.memory`");
        return Outcome::blocked(Reason::Memory, &message);
    }
    let cause = error.root_cause();
    let is_table_full = matches!(error.downcast_ref(), Some(ResourceTableError::Full));
    if error.is::<Flood>() || is_table_full || is_untyped_cap(error) {
        let message = format!("the probe asked too much of the host: {cause}");
        return Outcome::blocked(Reason::TooLarge, &message);
    }
    if let Some(Crash(words)) = error.downcast_ref() {
        return crashed(&format!(": {}", text::clean(words.trim(), 1500)));
    }
    // `wasi:http` gives a probe no sentence to pass on, so its library raises what it likes.
    if let Some(Exchange {
        request: Request::Http(_),
        answer: Answer::Fault(Fault::Unavailable(why)),
    }) = recording.evidence.exchanges.last()
    {
        return Outcome::blocked(Reason::Unavailable, why);
    }
    crashed(&format!(" ({cause}){}", last_words(&usage.console)))
}

fn crashed(how: &str) -> Outcome {
    let message = format!("the probe crashed{how}; `donegate probe run` shows where");
    Outcome::blocked(Reason::Crashed, &message)
}

fn out_of_time(limits: Limits, recording: &Recording) -> Outcome {
    let mut message = format!("the check ran out of its {}", show_duration(limits.time()));
    if let Some(request) = &recording.pending {
        message += &format!(", waiting on `{request}`");
    }
    message += "; if that is not a hang, raise `limits.time`";
    Outcome::blocked(Reason::Time, &message)
}

/// Wasmtime has no public error type for its caps on transfers, random bytes and
/// handles. Their words only choose between two reasons to be blocked.
fn is_untyped_cap(error: &wasmtime::Error) -> bool {
    const WORDS: [&str; 3] = ["fuel allocated for hostcalls", "exceeds limit", "handles"];
    let cause = error.root_cause().to_string();
    !error.is::<Trap>() && WORDS.iter().any(|words| cause.contains(words))
}

fn last_words(console: &str) -> String {
    // What the runtimes of Rust, JavaScript and Python add on their way down.
    const NOISE: [&str; 5] = [
        "note: ",
        "Redirecting call to abort()",
        "Python function threw",
        "thread '",
        "Stack:",
    ];
    let is_noise =
        |line: &str| line.trim().is_empty() || NOISE.iter().any(|noise| line.starts_with(noise));
    // Go says why first, and then prints each goroutine's stack.
    let is_cause = |line: &&str| line.starts_with("panic: ") || line.starts_with("fatal error: ");
    let cause = console.lines().find(is_cause);
    match cause.or_else(|| console.lines().rfind(|line| !is_noise(line))) {
        Some(line) => format!(" after printing {:?}", text::clean(line, 300)),
        None => String::new(),
    }
}
