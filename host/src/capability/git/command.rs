//! Running git: no prompt, no inherited repository, and nothing left running.

use std::{
    ffi::OsStr,
    io::{Seek, Write},
    path::Path,
    process::{ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{Child, Command},
};

use crate::{record::request::Fault, text::name};

const MAX_OUTPUT: u64 = 256 << 20;

/// The `GIT_*` variables that say how to reach a remote, or where the user's own
/// config is. The others would point git at another repository, or change its answers.
const INHERITED: [&str; 8] = [
    "GIT_ASKPASS",
    "GIT_SSH",
    "GIT_SSL_",
    "GIT_PROXY_",
    "GIT_HTTP_",
    "GIT_CONFIG_",
    "GIT_EXEC_PATH",
    "GIT_CURL_FTP",
];

pub(super) struct Git(Command);

pub(super) struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Git {
    pub fn new(git_dir: &Path, folder: &Path) -> Self {
        let mut command = Command::new("git");
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("GIT_") && !INHERITED.iter().any(|prefix| text.starts_with(prefix))
            {
                command.env_remove(&name);
            }
        }
        command.current_dir(folder).env("GIT_DIR", git_dir).envs([
            ("LC_ALL", "C"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            // A partial clone would fetch what it lacks, through the repository's own settings.
            ("GIT_NO_LAZY_FETCH", "1"),
            ("GIT_ALLOW_PROTOCOL", "none"),
            // These three can each give a commit parents that it does not have.
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("GIT_GRAFT_FILE", "/dev/null/none"),
        ]);
        command.args([
            "-c",
            "core.commitGraph=false",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.hooksPath=/dev/null",
            "--no-pager",
        ]);
        command.stdin(Stdio::null());
        Self(command)
    }

    /// Through a file, since there can be more than a pipe or a command line holds.
    pub fn input(mut self, text: &str) -> Result<Self, Fault> {
        let mut file = tempfile::tempfile().map_err(cannot_run)?;
        file.write_all(name::to_path(text).as_os_str().as_encoded_bytes())
            .and_then(|()| file.rewind())
            .map_err(cannot_run)?;
        self.0.stdin(file);
        Ok(self)
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Adds settings through the environment, where other users cannot read them.
    pub fn config<'a>(mut self, settings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut count = std::env::var("GIT_CONFIG_COUNT")
            .ok()
            .and_then(|count| count.parse().ok())
            .unwrap_or(0_usize);
        for (key, value) in settings {
            self.0.env(format!("GIT_CONFIG_KEY_{count}"), key);
            self.0.env(format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
        }
        self.env("GIT_CONFIG_COUNT", count.to_string())
    }

    pub async fn run(mut self, arguments: &[&str]) -> Result<Finished, Fault> {
        self.0
            .args(
                arguments
                    .iter()
                    .map(|argument| name::to_path(argument).into_owned()),
            )
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0);
        let mut child = self.0.spawn().map_err(cannot_run)?;
        let group = Group(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let status = wait(&mut child, &mut stdout, &mut stderr)
            .await
            .map_err(cannot_run)?;
        group.release();
        Ok(Finished {
            code: status.code(),
            stdout: String::from_utf8(stdout)
                .unwrap_or_else(|error| name::from_bytes(error.as_bytes())),
            stderr: String::from_utf8_lossy(&stderr).into(),
        })
    }

    /// The output of a command that is expected to succeed.
    pub async fn output(self, arguments: &[&str]) -> Result<String, Fault> {
        let finished = self.run(arguments).await?;
        match finished.code {
            Some(0) => Ok(finished.stdout),
            _ => Err(Fault::Unavailable(format!(
                "git {} failed: {}",
                arguments[0],
                finished.stderr.trim()
            ))),
        }
    }
}

fn cannot_run(error: std::io::Error) -> Fault {
    Fault::Unavailable(format!(
        "cannot run git: {error}; check that it is installed and on PATH"
    ))
}

/// A shared SSH connection keeps stderr open long after git is gone, so its end is not waited for.
async fn wait(
    child: &mut Child,
    stdout: &mut Vec<u8>,
    stderr: &mut Vec<u8>,
) -> std::io::Result<ExitStatus> {
    let errors = read(child.stderr.take(), stderr);
    let output = read(child.stdout.take(), stdout);
    let finished = async { tokio::try_join!(output, child.wait()) };
    tokio::select! {
        biased;
        Err(error) = errors => Err(error),
        result = finished => result.map(|((), status)| status),
    }
}

async fn read(stream: Option<impl AsyncRead + Unpin>, into: &mut Vec<u8>) -> std::io::Result<()> {
    let Some(stream) = stream else { return Ok(()) };
    match stream.take(MAX_OUTPUT).read_to_end(into).await? as u64 {
        MAX_OUTPUT => Err(std::io::Error::other("its output is too long")),
        _ => Ok(()),
    }
}

/// Ends git and its helpers when a request is given up.
struct Group(Option<Pid>);

impl Group {
    /// Git has ended by itself, and its id may soon be another process's.
    fn release(mut self) {
        self.0 = None;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
