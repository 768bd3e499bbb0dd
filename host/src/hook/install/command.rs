//! The command line in a settings file.
//!
//! A project's settings are committed, so they name the program and not its place. A harness
//! lets the agent stop when a hook is not found, so a line of shell blocks in its stead.

use std::{env, path::Path};

use serde_json::Value;

use super::program::{NAME, Program};
use crate::{hook::harness::Reply, text::show_argv};

pub(crate) const MISSING: &str = "donegate checks the work here, and is not on PATH. \
    Tell the user that the work is not verified, and that they should install donegate.";

/// For a stop. `reply` is how to block if the program is missing.
pub(super) fn stop(
    program: &Program,
    arguments: &[String],
    is_shared: bool,
    reply: Reply,
) -> String {
    // Once is enough, and some harnesses would loop for ever.
    let script = concat!(
        r#"command -v "$1" >/dev/null && exec "$@"; "#,
        r#"grep -Eq "stop_hook_active.: ?true" || echo "$0""#
    );
    let block = reply.block(MISSING).to_string();
    let shell = Shell {
        script,
        zero: &block,
    };
    line(program, arguments, is_shared.then_some(shell))
}

/// For the start of a turn, which nothing must hold up or add to.
pub(super) fn start(program: &Program, arguments: &[String], is_shared: bool) -> String {
    let shell = Shell {
        script: r#""$@" >/dev/null 2>&1; exit 0"#,
        zero: "sh",
    };
    line(program, arguments, is_shared.then_some(shell))
}

/// What `sh -c` runs around the program, which it has in `$@`.
struct Shell<'a> {
    script: &'a str,
    /// Its `$0`.
    zero: &'a str,
}

fn line(program: &Program, arguments: &[String], shell: Option<Shell<'_>>) -> String {
    let mut argv: Vec<String> = match shell {
        Some(Shell { script, zero }) if program.path.ends_with(NAME) => {
            let script = format!("PATH=\"{}\"; {script}", program.search_path());
            ["sh", "-c", &script, zero, NAME].map(Into::into).into()
        }
        _ => vec![program.path.to_string_lossy().into()],
    };
    argv.extend_from_slice(arguments);
    show_argv(&argv)
}

/// A hook's whole command line.
pub(super) fn of(hook: &Value) -> Option<&str> {
    hook["command"].as_str().or(hook["bash"].as_str())
}

/// The program and its arguments, if the hook is `donegate hook`.
pub(super) fn our_argv(hook: &Value) -> Option<Vec<String>> {
    let mut argv = shlex::split(of(hook)?)?;
    // `sh -c`, the script and its `$0` come before the program.
    if argv.len() > 4 && argv[..2] == ["sh", "-c"] {
        argv.drain(..4);
    }
    let [program, command, ..] = argv.as_slice() else {
        return None;
    };
    (command == "hook" && is_us(Path::new(program))).then_some(argv)
}

fn is_us(program: &Path) -> bool {
    program.ends_with(NAME) || env::current_exe().is_ok_and(|own| own == program)
}
