//! Leaving nothing behind. The clean-up is a process of its own, so that it
//! happens even when the host is killed.

use std::{
    io::{self, Write},
    os::unix::{fs::DirBuilderExt, process::CommandExt},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use crate::system::random;

/// Dropping it ends the command's whole process tree, and waits for that.
pub(crate) struct Reaper {
    process: Child,
    mark: String,
    scratch: PathBuf,
}

impl Reaper {
    pub fn start() -> io::Result<Self> {
        let id = hex::encode(random::<12>().map_err(io::Error::other)?);
        let mark = format!("DONEGATE_RUN_{id}");
        let scratch = std::env::temp_dir().join(format!("donegate-copy-{id}"));
        let process = Command::new("/bin/sh")
            .args(["-c", include_str!("reaper.sh"), "donegate-reaper", &mark])
            .arg(&scratch)
            .current_dir("/")
            .env("PATH", tool_path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self {
            process,
            mark,
            scratch,
        })
    }

    /// A private folder that goes when the command does.
    pub fn make_scratch(&mut self) -> io::Result<PathBuf> {
        std::fs::DirBuilder::new()
            .mode(0o700)
            .create(&self.scratch)?;
        self.scratch.canonicalize()
    }

    /// Starts the command in a session of its own, so that it has no terminal to prompt on.
    pub fn spawn(
        &mut self,
        command: &mut tokio::process::Command,
    ) -> io::Result<tokio::process::Child> {
        // SAFETY: `setsid` is one system call, which allocates nothing and takes no lock.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let child = command.env(&self.mark, "1").spawn()?;
        if let (Some(input), Some(group)) = (&mut self.process.stdin, child.id()) {
            input.write_all(format!("{group}\n").as_bytes())?;
        }
        Ok(child)
    }
}

/// The system's own tools, unless it keeps them elsewhere.
fn tool_path() -> String {
    match std::env::var("PATH") {
        Ok(path) if !std::path::Path::new("/bin/rm").exists() => path,
        _ => "/usr/bin:/bin".into(),
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        // `wait` closes the reaper's input first.
        let _ = self.process.wait();
    }
}
