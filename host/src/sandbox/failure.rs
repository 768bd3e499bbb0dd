//! What it means for a check when its probe gives no findings.

use wasmtime::{Trap, component::ResourceTableError};

use super::{
    bindings::donegate::probe::types,
    limiter::OutOfMemory,
    run::{Stopped, Usage},
};
use crate::{
    Finding, Reason,
    capability::{Flood, Recording},
    record::{Limits, Outcome},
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
    let message = format!(
        "the probe crashed ({cause}){}; `donegate probe run` shows where",
        last_words(&usage.console)
    );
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
    // Rust ends a panic with a note on backtraces.
    match console
        .lines()
        .rfind(|line| !line.trim().is_empty() && !line.starts_with("note: "))
    {
        Some(line) => format!(" after printing {:?}", text::clean(line, 300)),
        None => String::new(),
    }
}
