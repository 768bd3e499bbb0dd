//! The process capability: commands, which run outside the sandbox.

mod bytecode;
mod capture;
pub(super) mod outputs;
mod script;
mod watch;

use std::{io, os::unix::process::ExitStatusExt, path::Path, time::Duration};

use tokio_util::sync::CancellationToken;

pub(super) use self::bytecode::fresh_bytecode;
pub(crate) use self::watch::watch;
use self::{capture::Capture, script::Observer};
use super::{
    World,
    copy::run_reverted,
    launch::{Launch, Leftovers, Scratch},
};
use crate::{
    record::{
        Payload,
        request::{Checkout, Command, Exit, Fault, Output},
    },
    text::pattern::normalise,
};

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
            execute(world, command, &folder, None).await?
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
    scratch: Option<&Scratch>,
) -> Result<Output, Fault> {
    let observer = Observer::start(command).await?;
    let mut output = wait_for(world, command, observer.as_ref(), folder, scratch).await?;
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
    scratch: Option<&Scratch>,
) -> Result<Output, Fault> {
    let argv = observer.map_or_else(|| command.argv.clone(), Observer::argv);
    let Some((program, arguments)) = argv.split_first() else {
        return Err(Fault::Invalid("the command is empty".into()));
    };
    let mut launch = prepare(world, program, folder, scratch).map_err(unprepared)?;
    launch.command.args(arguments).envs(&command.env);
    if let Some(observer) = observer {
        launch.command.stdin(observer.stdin().map_err(unprepared)?);
    }
    let mut child = launch.spawn().map_err(|error| {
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
    // Only a process that the keeper could not end still holds the output open.
    let _ = tokio::time::timeout(Duration::from_secs(1), capture.drain()).await;
    let status =
        status.map_err(|error| Fault::Unavailable(format!("lost track of {program}: {error}")))?;
    Ok(capture.finish(match status.code() {
        Some(code) => Exit::Code(code),
        None => Exit::Signal(status.signal().unwrap_or_default()),
    }))
}

fn prepare(
    world: &World,
    program: &str,
    folder: &Path,
    scratch: Option<&Scratch>,
) -> io::Result<Launch> {
    let program = if program.contains('/') {
        folder.join(program)
    } else {
        program.into()
    };
    let mut launch = Launch::new(program, folder);
    launch.keep(Leftovers::End, scratch.as_slice())?;
    let child = &mut launch.command;
    for name in world.secret_variables() {
        child.env_remove(name);
    }
    if let Some(user) = &world.access.run_as {
        user.assume(child);
    }
    if let Some(folder) = world.bytecode() {
        child.env("PYTHONPYCACHEPREFIX", folder);
    }
    child.env("PWD", folder);
    Ok(launch)
}
