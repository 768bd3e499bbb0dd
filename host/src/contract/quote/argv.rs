//! A variable in an argv list. It stays within its argument, so the question is
//! only whether that argument is data.

use super::{Quoted, Slot};

/// Programs that take code as their first argument, or after a flag such as `-c`.
const INTERPRETERS: [&str; 20] = [
    "awk", "gawk", "sed", "jq", "sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "python",
    "pypy", "node", "deno", "bun", "perl", "ruby", "php", "pwsh",
];
/// Programs in which any argument may be read as code.
const EVALUATORS: [&str; 5] = ["ssh", "su", "eval", "watch", "sqlite"];
/// Programs that run the program after them.
const WRAPPERS: [&str; 8] = [
    "env", "exec", "nice", "nohup", "sudo", "time", "timeout", "xargs",
];

/// `earlier` are the arguments before this one.
pub(super) fn quote(value: &str, slot: &Slot<'_>, earlier: &[String]) -> Quoted {
    if earlier.iter().all(|word| precedes_program(word)) {
        return Err("would choose the program; write the program in the contract itself");
    }
    let is_evaluated = earlier
        .first()
        .is_some_and(|first| EVALUATORS.contains(&program(first)));
    if is_evaluated || awaits_script(earlier) {
        return Err("would become code here; pass it in `env`, or as an argument after the script");
    }
    let options_ended = earlier.iter().any(|argument| argument == "--");
    if slot.before.is_empty() && value.starts_with('-') && !options_ended {
        return Err("starts with `-`, and would become an option; \
                    put \"--\" before it, or pass it in `env`");
    }
    Ok(value.into())
}

/// A wrapper, or one of its settings.
fn precedes_program(word: &str) -> bool {
    WRAPPERS.contains(&word)
        || word.contains('=')
        || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
}

/// A program's name, without its folder and its version.
fn program(argument: &str) -> &str {
    let name = argument.rsplit('/').next().unwrap_or_default();
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// Until an interpreter has its script, the next argument is one, or names one.
fn awaits_script(earlier: &[String]) -> bool {
    let Some(start) = earlier
        .iter()
        .position(|word| INTERPRETERS.contains(&program(word)))
    else {
        return false;
    };
    let mut is_flag_value = false;
    for argument in &earlier[start + 1..] {
        let is_flag = argument.starts_with(['-', '+']);
        if !is_flag && !is_flag_value {
            return false;
        }
        // As in `bash -o pipefail` and `python -W error`.
        is_flag_value = is_flag && argument.ends_with(['o', 'O', 'W', 'X', 'r', 'I']);
    }
    true
}
