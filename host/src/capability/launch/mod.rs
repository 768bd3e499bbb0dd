//! Starting a program, and ending all that it has started. Commands and git both go through here.

mod keeper;
mod scratch;
pub(super) mod search_path;
mod user;

use std::{
    ffi::OsStr,
    io,
    path::Path,
    process::{ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};

use self::keeper::Keeper;
pub(crate) use self::user::User;
pub(super) use self::{keeper::Leftovers, scratch::Scratch};

/// No program inherits these. Under a git hook, git's point at the user's repository,
/// even from a copy.
const WITHHELD: [&str; 5] = [
    "DONEGATE_LEDGER",
    "DONEGATE_TOKEN",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
];

pub(super) struct Launch {
    /// It starts with no input, and with its output piped.
    pub command: Command,
    keeper: Option<Keeper>,
}

/// Dropping it ends the program, and what that has started.
pub(super) struct Running {
    /// The keeper, if there is one.
    child: Child,
    keeper: Option<Keeper>,
}

impl Launch {
    /// Without a keeper, only the program's process group is ended, and only while the host
    /// lives. That is for a short job of our own, which then needs no fork.
    pub fn new(program: impl AsRef<OsStr>, folder: &Path) -> Self {
        let mut command = Command::new(program);
        command
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        for name in WITHHELD {
            command.env_remove(name);
        }
        Self {
            command,
            keeper: None,
        }
    }

    /// Puts the program under a keeper, which removes `scratch` if the host dies.
    ///
    /// A `pre_exec` that is added after this runs in the program's process alone.
    pub fn keep(&mut self, leftovers: Leftovers, scratch: &[&Scratch]) -> io::Result<()> {
        self.keeper = Some(Keeper::attach(&mut self.command, leftovers, scratch)?);
        Ok(())
    }

    pub fn spawn(mut self) -> io::Result<Running> {
        if self.keeper.is_none() {
            self.command.process_group(0);
        }
        let child = self.command.spawn();
        // It holds the keeper's end of the line, which must close for us to see the keeper go.
        drop(self.command);
        Ok(Running {
            child: child?,
            keeper: self.keeper,
        })
    }
}

impl Running {
    /// All the program's processes descend from this one. `None` once it has been waited for.
    pub fn root(&self) -> Option<Pid> {
        Pid::from_raw(self.child.id()?.cast_signed())
    }

    pub fn take_output(&mut self) -> (Option<ChildStdout>, Option<ChildStderr>) {
        (self.child.stdout.take(), self.child.stderr.take())
    }

    /// Cancelling it loses nothing.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait().await?;
        self.keeper.as_mut().map_or(Ok(status), Keeper::report)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        match (self.root(), &mut self.keeper) {
            (Some(process), Some(keeper)) => keeper.dismiss(process),
            (Some(leader), None) => drop(kill_process_group(leader, Signal::KILL)),
            (None, _) => {}
        }
    }
}
