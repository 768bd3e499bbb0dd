//! Running one command to its end, on the terms of its check.

use std::{
    future::pending,
    io,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Session, capture::Capture, script::Observer, unprepared};
use crate::{
    Confinement,
    capability::{
        World,
        confine::{Cell, Hints, Layout, Terms},
        launch::{Launch, Leftovers, Running, Scratch},
    },
    record::{
        Confine,
        request::{Command, Exit, Fault, Output},
        workspace::Trial,
    },
};

pub(in crate::capability) struct Executor<'a> {
    pub world: &'a World,
    confine: Option<&'a Confine>,
    session: &'a Session,
    /// The command runs among held-out tests, so nothing that it says may be passed on.
    has_held_out: bool,
}

/// What a command in a copy has, besides the work tree.
pub(in crate::capability) struct InCopy<'a> {
    pub scratch: &'a Scratch,
    pub folders: Vec<PathBuf>,
}

impl<'a> Executor<'a> {
    pub fn new(world: &'a World, confine: Option<&'a Confine>, session: &'a Session) -> Self {
        Self {
            world,
            confine,
            session,
            has_held_out: false,
        }
    }

    pub fn for_trial(self, trial: &Trial) -> Self {
        let has_held_out = self.session.has_held_out(trial);
        Self {
            has_held_out,
            ..self
        }
    }

    /// A fault may quote a name that the command has chosen.
    pub fn censor(&self, fault: Fault) -> Fault {
        if !self.has_held_out {
            return fault;
        }
        Fault::Unavailable("the report on the held-out tests cannot be read".into())
    }

    pub fn is_confined(&self) -> bool {
        self.confine.is_some()
    }

    /// Whether the command must leave nothing behind, and reach nobody. Elsewhere the agent could
    /// read the held-out tests where they lie.
    pub fn is_sealed(&self) -> bool {
        self.has_held_out && self.world.access.demands_confinement
    }

    pub async fn execute(
        &self,
        command: &Command,
        folder: &Path,
        copy: Option<&InCopy<'_>>,
    ) -> Result<Output, Fault> {
        let observer = Observer::start(command).await?;
        let mut cell = self.cell(copy)?;
        let mut running = self.start(command, observer.as_ref(), folder, copy, cell.as_mut())?;
        let output = wait_for(&mut running, cell.as_mut()).await;
        self.world.next_moment();
        let mut output = output?;
        self.session.note_hints(match cell {
            Some(_) if self.is_sealed() => Hints::sealed(),
            Some(cell) if !self.has_held_out => cell.hints(folder, &output.merged),
            _ => Hints::default(),
        });

        let has_marks = observer.is_some();
        if let Some(observer) = observer {
            output.hidden_failures = observer.finish(&output.stderr).map_err(unprepared)?;
        }
        match missing_program(command, &output, has_marks).filter(|_| !self.has_held_out) {
            Some(complaint) => Err(Fault::Unavailable(format!(
                "{complaint}; install it, or put it on PATH"
            ))),
            None => Ok(output),
        }
    }

    fn cell(&self, copy: Option<&InCopy<'_>>) -> Result<Option<Cell<'a>>, Fault> {
        let Some(confine) = self.confine else {
            return Ok(None);
        };
        let (world, access) = (self.world, &self.world.access);
        let cell = Terms::settle(confine, access.demands_confinement)?.cell(&Layout {
            state: &access.state,
            contract_folder: world.contract_folder(),
            work_tree: world.work_tree(),
            own: copy.map_or(&[], |copy| &copy.folders),
            held_out: access.held_out(),
            bytecode: world.bytecode().map(PathBuf::as_path),
            user: access.run_as.as_ref(),
            sealed_in: copy
                .filter(|_| self.is_sealed())
                .map(|copy| copy.scratch.path()),
        })?;
        let level = cell.as_ref().map_or(Confinement::None, |cell| cell.level);
        self.session.note_level(level);
        Ok(cell)
    }

    fn start(
        &self,
        command: &Command,
        observer: Option<&Observer<'_>>,
        folder: &Path,
        copy: Option<&InCopy<'_>>,
        cell: Option<&mut Cell<'_>>,
    ) -> Result<Running, Fault> {
        let argv = observer.map_or_else(|| command.argv.clone(), Observer::argv);
        let Some((program, arguments)) = argv.split_first() else {
            return Err(Fault::Invalid("the command is empty".into()));
        };
        let scratch = [
            copy.map(|copy| copy.scratch),
            cell.as_ref().map(|cell| &cell.temporary),
        ];
        let scratch = Vec::from_iter(scratch.into_iter().flatten());
        let mut launch = self
            .prepare(program, folder, &scratch)
            .map_err(unprepared)?;
        let is_confined = cell.is_some();
        if let Some(cell) = cell {
            cell.enclose(&mut launch)?;
        }
        launch.command.args(arguments).envs(&command.env);
        if let Some(observer) = observer {
            launch.command.stdin(observer.stdin().map_err(unprepared)?);
        }
        launch.spawn().map_err(|error| {
            let advice = if observer.is_some() {
                "it finds a failure early in a pipe, so install it, or set `shell = \"sh\"`"
            } else if program.contains(' ') && arguments.is_empty() {
                "make each argument an item of the list"
            } else if is_confined && error.kind() == io::ErrorKind::PermissionDenied {
                "make it executable, or if it lies among credentials, add it to `confine.read`"
            } else {
                "install it, put it on PATH or make it executable"
            };
            Fault::Unavailable(format!("cannot run {program}: {error}; {advice}"))
        })
    }

    fn prepare(&self, program: &str, folder: &Path, scratch: &[&Scratch]) -> io::Result<Launch> {
        let program = if program.contains('/') {
            folder.join(program)
        } else {
            program.into()
        };
        let mut launch = Launch::new(program, folder);
        launch.keep(Leftovers::End, scratch)?;
        let child = &mut launch.command;
        for name in self.world.secret_variables() {
            child.env_remove(name);
        }
        if let Some(user) = &self.world.access.run_as {
            user.assume(child);
        }
        if let Some(folder) = self.world.bytecode() {
            child.env("PYTHONPYCACHEPREFIX", folder);
        }
        child.env("PWD", folder);
        Ok(launch)
    }
}

async fn wait_for(running: &mut Running, cell: Option<&mut Cell<'_>>) -> Result<Output, Fault> {
    let guard = cell.map(|cell| cell.guard(running));
    let excess = async {
        match guard {
            Some(guard) => guard.await,
            None => pending().await,
        }
    };
    let mut capture = Capture::new(running);
    let exit = async {
        tokio::select! {
            status = running.wait() => status,
            () = capture.drain() => running.wait().await,
        }
    };
    let status = tokio::select! {
        status = exit => status,
        fault = excess => return Err(fault),
    };
    // Only a process that the keeper could not end still holds the output open.
    let _ = tokio::time::timeout(Duration::from_secs(1), capture.drain()).await;
    let status = status
        .map_err(|error| Fault::Unavailable(format!("lost track of the command: {error}")))?;
    Ok(capture.finish(match status.code() {
        Some(code) => Exit::Code(code),
        None => Exit::Signal(status.signal().unwrap_or_default()),
    }))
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
