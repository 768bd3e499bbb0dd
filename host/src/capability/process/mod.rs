//! The process capability: commands, which run outside the sandbox.

mod bytecode;
mod capture;
pub(super) mod outputs;
mod reaper;
mod script;
mod user;
mod watch;

use std::{io, os::unix::process::ExitStatusExt, path::Path, process::Stdio, time::Duration};

use tokio_util::sync::CancellationToken;

pub(super) use self::{bytecode::fresh_bytecode, reaper::Reaper};
use self::{capture::Capture, script::Observer};
pub(crate) use self::{user::User, watch::watch};
use super::{World, copy::run_reverted};
use crate::{
    record::{
        Payload,
        request::{Checkout, Command, Exit, Fault, Output},
    },
    text::pattern::normalise,
};

/// No command inherits these. Under a git hook, git's point at the user's repository,
/// even from a copy.
const WITHHELD: [&str; 4] = [
    "DONEGATE_TOKEN",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
];

pub(super) async fn run(
    world: &World,
    command: &Command,
    checkout: Option<&Checkout>,
    stop: &CancellationToken,
) -> Result<Payload, Fault> {
    let output = match checkout {
        Some(checkout) => run_reverted(world, command, checkout, stop).await?,
        None => {
            let folder = world.root.resolve_within(&normalise(&command.dir))?;
            execute(world, command, &folder).await?
        }
    };
    Ok(Payload {
        tail: tail(&output.merged),
        ..Payload::json(&output, output.exit.to_string())
    })
}

/// The ledger keeps this of every command, so it is short.
fn tail(output: &[u8]) -> Option<String> {
    const BYTES: usize = 2000;
    const LINES: usize = 20;
    let end = String::from_utf8_lossy(&output[output.len().saturating_sub(BYTES)..]);
    let lines: Vec<&str> = end.trim_end().lines().collect();
    (!lines.is_empty()).then(|| lines[lines.len().saturating_sub(LINES)..].join("\n"))
}

pub(super) async fn execute(
    world: &World,
    command: &Command,
    folder: &Path,
) -> Result<Output, Fault> {
    let observer = Observer::start(command).await?;
    let reaper = Reaper::start().map_err(unprepared)?;
    let mut output = wait_for(world, command, observer.as_ref(), folder, reaper).await?;
    let has_marks = observer.is_some();
    if let Some(observer) = observer {
        output.hidden_failures = observer.finish(&output.stderr).map_err(unprepared)?;
    }
    match missing_program(command, &output, has_marks) {
        Some(complaint) => Err(Fault::Unavailable(format!(
            "{complaint}; install it, or put it on PATH"
        ))),
        None => Ok(output),
    }
}

fn unprepared(error: io::Error) -> Fault {
    Fault::Unavailable(format!("cannot prepare to run a command: {error}"))
}

/// The shell's complaint that a program is missing. A script may exit with 127
/// too, and only the shell's words tell the two apart.
fn missing_program(command: &Command, output: &Output, has_marks: bool) -> Option<String> {
    let [shell, arguments @ ..] = &command.argv[..] else {
        return None;
    };
    // `test -z "$(gofmt -l .)"` succeeds where there is no gofmt.
    let may_lose_it = command.observed
        && !has_marks
        && arguments
            .get(1)
            .is_some_and(|script| script.contains("$(") || script.contains('`'));
    if shell != "sh" || !(may_lose_it || matches!(output.exit, Exit::Code(127))) {
        return None;
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let last = stderr.lines().last()?;
    (last.starts_with("sh: ") && last.ends_with("not found")).then(|| last.into())
}

async fn wait_for(
    world: &World,
    command: &Command,
    observer: Option<&Observer<'_>>,
    folder: &Path,
    mut reaper: Reaper,
) -> Result<Output, Fault> {
    let argv = observer.map_or_else(|| command.argv.clone(), Observer::argv);
    let Some((program, arguments)) = argv.split_first() else {
        return Err(Fault::Invalid("the command is empty".into()));
    };
    let mut child = prepare(world, program, folder);
    child.args(arguments).envs(&command.env);
    if let Some(observer) = observer {
        child.stdin(observer.stdin().map_err(unprepared)?);
    }
    let mut child = reaper.spawn(&mut child).map_err(|error| {
        let advice = if observer.is_some() {
            "it finds a failure early in a pipe, so install it, or set `shell = \"sh\"`"
        } else if program.contains(' ') && arguments.is_empty() {
            "make each argument an item of the list"
        } else {
            "install it, put it on PATH or make it executable"
        };
        Fault::Unavailable(format!("cannot run {program}: {error}; {advice}"))
    })?;

    let mut capture = Capture::new(&mut child);
    let status = tokio::select! {
        status = child.wait() => status,
        () = capture.drain() => child.wait().await,
    };
    // What the command left running could hold its output open for ever.
    drop(reaper);
    let _ = tokio::time::timeout(Duration::from_secs(1), capture.drain()).await;
    let status =
        status.map_err(|error| Fault::Unavailable(format!("lost track of {program}: {error}")))?;
    Ok(capture.finish(match status.code() {
        Some(code) => Exit::Code(code),
        None => Exit::Signal(status.signal().unwrap_or_default()),
    }))
}

fn prepare(world: &World, program: &str, folder: &Path) -> tokio::process::Command {
    let program = if program.contains('/') {
        folder.join(program)
    } else {
        program.into()
    };
    let mut child = tokio::process::Command::new(program);
    child
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    for name in world.secret_variables().chain(WITHHELD) {
        child.env_remove(name);
    }
    if let Some(user) = &world.access.run_as {
        user.assume(&mut child);
    }
    if let Some(folder) = world.bytecode() {
        child.env("PYTHONPYCACHEPREFIX", folder);
    }
    child.env("PWD", folder);
    child
}
