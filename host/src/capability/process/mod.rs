//! The process capability: commands, which run outside the sandbox.

mod capture;
mod copy;
mod reaper;
mod user;

use std::{os::unix::process::ExitStatusExt, path::Path, process::Stdio, time::Duration};

use tokio_util::sync::CancellationToken;

pub(crate) use self::user::User;
use self::{capture::Capture, reaper::Reaper};
use super::{Root, World, files::Walk, git::Repository};
use crate::{
    record::{
        Payload,
        request::{Checkout, Command, Exit, Fault, Filter, Output},
    },
    text::{
        self,
        pattern::{Pattern, normalise},
    },
};

pub(super) async fn run(
    world: &World,
    command: &Command,
    checkout: Option<&Checkout>,
    stop: &CancellationToken,
) -> Result<Payload, Fault> {
    let broken = |error: std::io::Error| {
        Fault::Unavailable(format!("cannot prepare to run a command: {error}"))
    };
    let mut reaper = Reaper::start().map_err(broken)?;
    let folder = match checkout {
        None => world.root.resolve_within(&normalise(&command.dir))?,
        Some(checkout) => copy::make(
            world,
            checkout,
            &reaper.make_scratch().map_err(broken)?,
            stop,
        )
        .await?
        .join(&command.dir),
    };
    let output = execute(world, command, &folder, reaper).await?;
    // The shell's own way to say that a program is missing.
    if let (Exit::Code(127), Some("sh"), said) = (
        output.exit,
        command.argv.first().map(String::as_str),
        String::from_utf8_lossy(&output.stderr),
    ) && let Some(line) = said
        .lines()
        .last()
        .filter(|line| line.starts_with("sh: ") && line.ends_with("not found"))
    {
        return Err(Fault::Unavailable(format!(
            "{line}; install it, or put it on PATH"
        )));
    }
    Ok(Payload::json(&output, output.exit.to_string()))
}

async fn execute(
    world: &World,
    command: &Command,
    folder: &Path,
    mut reaper: Reaper,
) -> Result<Output, Fault> {
    let (program, arguments) = command
        .argv
        .split_first()
        .ok_or_else(|| Fault::Invalid("the command is empty".into()))?;
    let mut child = tokio::process::Command::new(if program.contains('/') {
        folder.join(program)
    } else {
        program.into()
    });
    child
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    // Under a git hook these point at the user's repository, even from a copy.
    for name in world.secret_variables.iter().map(String::as_str).chain([
        "DONEGATE_TOKEN",
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
    ]) {
        child.env_remove(name);
    }
    if let Some(user) = &world.run_as {
        user.assume(&mut child);
    }
    child.env("PWD", folder).envs(&command.env);
    let mut child = reaper.spawn(&mut child).map_err(|error| {
        let advice = match program.contains(' ') && arguments.is_empty() {
            true => "make each argument an item of the list",
            false => "install it, put it on PATH or make it executable",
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
    Ok(capture.finish(status.code().map_or_else(
        || Exit::Signal(status.signal().unwrap_or_default()),
        Exit::Code,
    )))
}

pub(super) async fn watch(
    root: &Root,
    patterns: &[String],
    stop: &CancellationToken,
) -> Result<Payload, Fault> {
    let manifest = match patterns {
        [] => root.digests(work_tree(root, stop).await?, stop)?,
        patterns => root.manifest(patterns, stop)?,
    };
    if manifest.is_empty() && !patterns.is_empty() {
        return Err(Fault::NotFound(format!(
            "`watch` matches no file: {}",
            patterns.join(", ")
        )));
    }
    Ok(Payload::json(
        &manifest,
        text::count(manifest.len(), "file"),
    ))
}

/// The files of the git work tree, or else of the contract's folder, as paths from that folder.
async fn work_tree(root: &Root, stop: &CancellationToken) -> Result<Vec<String>, Fault> {
    let mut paths = Vec::new();
    if let Some(repository) = Repository::find(root.path()) {
        let below = root
            .path()
            .strip_prefix(&repository.top)
            .unwrap_or(root.path());
        let up = "../".repeat(below.components().count());
        let rebase = |path: String| {
            Path::new(&path).strip_prefix(below).map_or_else(
                |_| format!("{up}{path}"),
                |inside| inside.to_string_lossy().into(),
            )
        };
        paths.extend(repository.files().await?.into_iter().map(rebase));
    }
    // The folder is in no repository, or in one that ignores it.
    if paths.iter().all(|path| path.starts_with("../")) {
        let filter = Filter {
            skip_ignored: paths.is_empty(),
            ..Filter::default()
        };
        paths = Walk {
            filter: &filter,
            git_only: true,
            stop,
        }
        .list(root, &Pattern::new("**"))?;
    }
    // Tools rewrite their caches on every run, and mark them so.
    let caches: Vec<String> = paths
        .iter()
        .filter_map(|path| path.strip_suffix("CACHEDIR.TAG"))
        .filter(|folder| folder.ends_with('/'))
        .map(Into::into)
        .collect();
    paths.retain(|path| {
        !path.split('/').any(|part| part == "__pycache__")
            && !caches.iter().any(|cache| path.starts_with(cache))
    });
    Ok(paths)
}
