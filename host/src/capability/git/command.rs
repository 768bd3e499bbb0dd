//! Running git: no prompt, no inherited repository, and nothing left running.

use std::{
    ffi::OsStr,
    io::{Seek, Write},
    path::Path,
    process::ExitStatus,
};

use tokio::io::{AsyncRead, AsyncReadExt};

use super::complaint;
use crate::{
    capability::{
        confine::distrust_caches,
        launch::{Launch, Leftovers, Running, search_path},
    },
    record::request::Fault,
    text::name,
};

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

/// Boxed, as is its run, since either would swell every future that leads here.
pub(super) struct Git(Box<Launch>);

pub(super) struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Git {
    pub fn new(git_dir: &Path, folder: &Path) -> Self {
        distrust_caches();
        let (program, path) = search_path::find("git");
        let mut launch = Launch::new(program, folder);
        let command = &mut launch.command;
        command.envs(path.map(|path| ("PATH", path)));
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("GIT_") && !INHERITED.iter().any(|prefix| text.starts_with(prefix))
            {
                command.env_remove(&name);
            }
        }
        command.env("GIT_DIR", git_dir).envs([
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
        Self(Box::new(launch))
    }

    /// Lets it talk to remotes. That starts helpers which can hang, so it gets a keeper.
    pub fn reaching_out(mut self) -> Result<Self, Fault> {
        self.0.keep(Leftovers::Spare, &[]).map_err(cannot_run)?;
        Ok(self.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh"))
    }

    /// Through a file, since there can be more than a pipe or a command line holds.
    pub fn input(mut self, text: &str) -> Result<Self, Fault> {
        let mut file = tempfile::tempfile().map_err(cannot_run)?;
        file.write_all(name::to_path(text).as_os_str().as_encoded_bytes())
            .and_then(|()| file.rewind())
            .map_err(cannot_run)?;
        self.0.command.stdin(file);
        Ok(self)
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.0.command.env(name, value);
        self
    }

    /// Adds settings through the environment, where other users cannot read them.
    pub fn config<'a>(mut self, settings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut count = std::env::var("GIT_CONFIG_COUNT")
            .ok()
            .and_then(|count| count.parse().ok())
            .unwrap_or(0_usize);
        for (key, value) in settings {
            self.0.command.env(format!("GIT_CONFIG_KEY_{count}"), key);
            self.0
                .command
                .env(format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
        }
        self.env("GIT_CONFIG_COUNT", count.to_string())
    }

    pub async fn run(self, arguments: &[&str]) -> Result<Finished, Fault> {
        Box::pin(self.finish(arguments)).await
    }

    async fn finish(mut self, arguments: &[&str]) -> Result<Finished, Fault> {
        let arguments = arguments
            .iter()
            .map(|argument| name::to_path(argument).into_owned());
        self.0.command.args(arguments);
        let mut child = self.0.spawn().map_err(cannot_run)?;
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let status = wait(&mut child, &mut stdout, &mut stderr)
            .await
            .map_err(cannot_run)?;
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
                complaint::explain(&finished.stderr)
            ))),
        }
    }
}

fn cannot_run(error: std::io::Error) -> Fault {
    Fault::Unavailable(format!(
        "cannot run git: {error}; check that it is installed and on PATH, outside the project"
    ))
}

/// A shared SSH connection keeps stderr open long after git is gone, so its end is not waited for.
async fn wait(
    child: &mut Running,
    stdout: &mut Vec<u8>,
    stderr: &mut Vec<u8>,
) -> std::io::Result<ExitStatus> {
    let (output, errors) = child.take_output();
    let (output, errors) = (read(output, stdout), read(errors, stderr));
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
