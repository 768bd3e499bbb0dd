//! Running an installed hook as its harness would, on a contract that fails.

use std::{
    io::{self, Write},
    path::Path,
    process::{Command, ExitStatus, Output, Stdio},
    time::Duration,
};

use clap::ValueEnum;
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    Contract, Error, Gate, PublicKey, Result, TickFilter,
    contract::FILE_NAME,
    error::SystemContext,
    hook::{
        Harness, deadline_within,
        install::{Installed, MISSING},
    },
    serve::{Client, read_token},
    text::{
        one_line,
        units::{parse_duration, show_duration},
    },
};

/// A check that fails anywhere, with the probe that compiles fastest.
const FAILING: &str = "[check.doctor-rehearsal]\nprobe = \"git-remote\"\nrepo = \"missing\"\n";
/// What the hook needs to answer in, after its deadline.
const MARGIN: Duration = Duration::from_millis(500);

/// Why a hook would not stop a false done. Each reads on from "the hook".
#[derive(Debug, thiserror::Error)]
pub(super) enum Flaw {
    #[error(
        "is cut off after {}, before its own deadline of {}, and the agent then stops unchecked",
        show_duration(*timeout),
        show_duration(*deadline)
    )]
    CutOff {
        timeout: Duration,
        deadline: Duration,
    },
    #[error("cannot be run ({program}: {cause}), so the work goes unchecked")]
    CannotRun { program: String, cause: io::Error },
    #[error("did not block a failing contract ({0})")]
    DidNotBlock(ExitStatus),
    #[error("blocks without checking: {0}")]
    DidNotCheck(String),
    #[error("gets no verdict from its server: {0}")]
    NoServer(Error),
}

/// The outer error is our own failure to set the rehearsal up.
pub(super) async fn rehearse(
    harness: Harness,
    hook: &Installed,
    project: &Path,
) -> Result<std::result::Result<(), Flaw>> {
    let deadline = hook
        .flag("--timeout")
        .and_then(|time| parse_duration(time).ok())
        .unwrap_or(deadline_within(harness.profile().default_timeout));
    if hook.timeout < deadline + MARGIN {
        return Ok(Err(Flaw::CutOff {
            timeout: hook.timeout,
            deadline,
        }));
    }
    if let Err(flaw) = Stage::new().await?.play(harness, hook) {
        return Ok(Err(flaw));
    }
    Ok(check_server(hook, project).await.map_err(Flaw::NoServer))
}

/// A hook that cannot use its server blocks too, but at every stop. The harness starts
/// it in the project, so its paths start there.
async fn check_server(hook: &Installed, project: &Path) -> Result<()> {
    let (Some(address), Some(key)) = (hook.flag("--server"), hook.flag("--key")) else {
        return Ok(());
    };
    let token_file = hook.flag("--token-file").map(|file| project.join(file));
    let client = Client {
        address: address.into(),
        key: PublicKey::from_argument(Path::new(key), project)?,
        token: read_token(token_file.as_deref())?,
        name: None,
    };
    client.check_key().await
}

/// A scratch project with a scratch state folder, in which the failing contract is approved.
struct Stage {
    _folder: TempDir,
    contract: Contract,
    gate: Gate,
}

impl Stage {
    async fn new() -> Result<Self> {
        let folder = tempfile::tempdir().system_context("make a scratch folder")?;
        std::fs::write(folder.path().join(FILE_NAME), FAILING)
            .system_context("write a scratch contract")?;
        let contract = Contract::load(folder.path())?;
        let gate = Gate::builder().home(folder.path().join("state")).open()?;
        gate.approve(gate.propose(&contract, [].into()).await?)?;
        Ok(Self {
            _folder: folder,
            contract,
            gate,
        })
    }

    fn play(&self, harness: Harness, hook: &Installed) -> std::result::Result<(), Flaw> {
        let output = self
            .provoke(harness, hook)
            .map_err(|cause| Flaw::CannotRun {
                program: hook.argv[0].clone(),
                cause,
            })?;
        let reason = block_reason(harness, &output).ok_or(Flaw::DidNotBlock(output.status))?;
        // With its own contract, variables or server, the hook rightly objects to the scratch
        // contract itself.
        let is_general = ["--contract", "--var", "--server"]
            .iter()
            .all(|name| hook.flag(name).is_none());
        if is_general && !self.has_tick() {
            return Err(Flaw::DidNotCheck(one_line(&reason)));
        }
        Ok(())
    }

    /// Sends the hook a stop that it must block.
    fn provoke(&self, harness: Harness, hook: &Installed) -> io::Result<Output> {
        let output = self.run(hook, &(harness.profile().sample)(self.contract.root()))?;
        // Asked by name, a server judges the real work. If that is done, only a broken
        // payload is left to be blocked.
        let asks_by_name = hook.flag("--server").is_some() && hook.flag("--name").is_some();
        if asks_by_name && output.status.success() && output.stdout.is_empty() {
            return self.run(hook, &Value::Null);
        }
        Ok(output)
    }

    fn run(&self, hook: &Installed, payload: &Value) -> io::Result<Output> {
        let mut command = Command::new("sh");
        command
            .args(["-c", &hook.command])
            .current_dir(self.contract.root())
            .env("DONEGATE_HOME", self.gate.state().folder())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // The doctor may itself be running under a harness.
        for harness in Harness::value_variants() {
            if let Some(variable) = harness.profile().project_variable {
                command.env_remove(variable);
            }
        }
        let mut child = command.spawn()?;
        if let Some(mut input) = child.stdin.take() {
            // A hook that does not read its payload is judged by what it answers.
            let _ = writeln!(input, "{payload}");
        }
        let output = child.wait_with_output()?;
        let is_missing = output.status.code() == Some(127)
            || String::from_utf8_lossy(&output.stdout).contains(MISSING);
        if is_missing {
            Err(io::Error::other("it is not on PATH, or not at that path"))
        } else {
            Ok(output)
        }
    }

    fn has_tick(&self) -> bool {
        self.gate
            .history(&TickFilter::new())
            .is_ok_and(|ticks| !ticks.is_empty())
    }
}

/// What the harness would tell its agent, if it would take this output for a block.
fn block_reason(harness: Harness, output: &Output) -> Option<String> {
    let profile = harness.profile();
    match output.status.code()? {
        0 => profile
            .reply
            .reason(&serde_json::from_slice(&output.stdout).ok()?)
            .map(Into::into),
        2 if profile.takes_exit_code => String::from_utf8(output.stderr.clone()).ok(),
        _ => None,
    }
}
