//! Proving that an installed hook blocks, and naming the ways in which a harness skips it.

use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use clap::ValueEnum;
use serde_json::{Value, json};

use super::{
    Harness, deadline_within,
    install::{Installed, Settings},
};
use crate::{
    Contract, Gate, Result,
    contract::{FILE_NAME, TURN_ANSWER, TURN_LOG},
    error::SystemContext,
    text::{
        self,
        units::{parse_duration, show_duration},
    },
};

/// A check that fails anywhere, with the probe that compiles fastest.
const FAILING: &str = "[check.doctor-rehearsal]\nprobe = \"git-remote\"\nrepo = \"missing\"\n";

pub(crate) enum Note {
    Good(String),
    Bad(String),
    /// Something that cannot be seen from here.
    Beware(String),
}

pub(crate) async fn examine(
    gate: &Gate,
    project: &Path,
    only: Option<Harness>,
) -> Result<Vec<Note>> {
    let (mut notes, mut hooks) = (Vec::new(), Vec::new());
    for &harness in Harness::value_variants()
        .iter()
        .filter(|&&harness| only.is_none_or(|only| only == harness))
    {
        let mut files = vec![
            Settings::new(harness, Some(project))?,
            Settings::new(harness, None)?,
        ];
        files.dedup_by(|a, b| a.path == b.path);
        if harness == Harness::Claude {
            files.push(Settings {
                harness,
                path: project.join(".claude/settings.local.json"),
            });
        }
        let before = hooks.len();
        for file in &files {
            match file.installed() {
                Ok(installed) => hooks.extend(
                    installed
                        .into_iter()
                        .map(|hook| (harness, file.path.clone(), hook)),
                ),
                Err(error) => notes.push(Note::Bad(format!("{harness}: {error}"))),
            }
        }
        for (_, path, hook) in &hooks[before..] {
            notes.push(match rehearse(harness, hook).await? {
                Ok(()) => Note::Good(format!(
                    "{harness}: the hook in {} blocks a false done",
                    path.display()
                )),
                Err(why) => Note::Bad(format!(
                    "{harness}: the hook in {} {why}; run `donegate hook install {harness}`",
                    path.display()
                )),
            });
        }
        if hooks.len() > before {
            notes.extend(files.iter().filter_map(switched_off).map(Note::Bad));
            notes.extend(
                silent_skips(harness)
                    .iter()
                    .map(|skip| Note::Beware(format!("{harness}: {skip}"))),
            );
        }
    }
    if hooks.is_empty() {
        notes.push(Note::Bad(
            "no hook is installed here; run `donegate hook install HARNESS`".into(),
        ));
    }
    // A server has its own approvals.
    let local: Vec<&Installed> = hooks
        .iter()
        .map(|(.., hook)| hook)
        .filter(|hook| flag(hook, "--server").is_none())
        .collect();
    if hooks.is_empty() || !local.is_empty() {
        let named = local
            .iter()
            .filter_map(|hook| flag(hook, "--contract"))
            .map(|path| Contract::locate(&project.join(path)));
        let mut paths = named.collect::<Result<Vec<_>>>()?;
        if paths.is_empty() {
            paths = gate.governing(project)?;
        }
        if paths.is_empty() {
            notes.insert(
                0,
                Note::Bad("there is no contract here, so the hook lets every stop through; run `donegate init`".into()),
            );
        }
        let examined = paths.iter().map(|path| {
            examine_contract(gate, path, &local)
                .unwrap_or_else(|error| Note::Bad(error.to_string()))
        });
        notes.splice(0..0, examined);
    }
    if project
        .ancestors()
        .skip(1)
        .any(|folder| folder.join(".git").exists())
        && !project.join(".git").exists()
    {
        notes.push(Note::Beware(format!(
            "a harness that starts above {} sees neither these settings nor this contract",
            project.display()
        )));
    }
    Ok(notes)
}

fn examine_contract(gate: &Gate, path: &crate::ContractPath, hooks: &[&Installed]) -> Result<Note> {
    if !gate.has_approval(path) {
        return Ok(Note::Bad(format!(
            "{path} is not approved, so every stop is blocked; run `donegate approve`"
        )));
    }
    let approved = gate.approved(path)?;
    approved.verify()?;
    let given = hooks
        .iter()
        .flat_map(|hook| hook.argv.windows(2))
        .filter(|pair| pair[0] == "--var")
        .filter_map(|pair| pair[1].split_once('='));
    let _ = approved.tick(
        given
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
    )?;
    let is_given = |name: &str| {
        hooks.iter().all(|hook| {
            hook.argv.iter().any(|argument| {
                argument
                    .trim_start_matches("--var=")
                    .starts_with(&format!("{name}="))
            })
        })
    };
    Ok(
        match approved
            .open_variables()
            .into_iter()
            .find(|name| ![TURN_LOG, TURN_ANSWER].contains(name) && !is_given(name))
        {
            Some(name) => Note::Bad(format!(
                "the hook has no value for `{name}`, so every stop is blocked; run `donegate approve --var {name}=VALUE`"
            )),
            None => Note::Good(format!("{path} is approved and unchanged")),
        },
    )
}

fn flag<'a>(hook: &'a Installed, name: &str) -> Option<&'a str> {
    let joined = hook
        .argv
        .iter()
        .find_map(|argument| argument.strip_prefix(name)?.strip_prefix('='));
    joined.or_else(|| {
        hook.argv
            .windows(2)
            .find(|pair| pair[0] == name)
            .map(|pair| pair[1].as_str())
    })
}

/// Runs the installed command as its harness would, in a scratch project with a
/// scratch state folder, on a contract that fails.
async fn rehearse(harness: Harness, hook: &Installed) -> Result<std::result::Result<(), String>> {
    let deadline = flag(hook, "--timeout")
        .and_then(|time| parse_duration(time).ok())
        .unwrap_or(deadline_within(harness.default_timeout()));
    if hook.timeout < deadline + Duration::from_millis(500) {
        return Ok(Err(format!(
            "is cut off after {}, before its own deadline of {}, and the agent then stops unchecked",
            show_duration(hook.timeout),
            show_duration(deadline)
        )));
    }
    let scratch = tempfile::tempdir().system_context("make a scratch folder")?;
    let home = scratch.path().join("state");
    std::fs::write(scratch.path().join(FILE_NAME), FAILING)
        .system_context("write a scratch contract")?;
    let (gate, contract) = (
        Gate::builder().home(&home).open()?,
        Contract::load(scratch.path())?,
    );
    gate.approve(gate.propose(&contract, [].into()).await?)?;

    let run = |payload: Value| {
        let mut command = Command::new(&hook.argv[0]);
        command
            .args(&hook.argv[1..])
            .current_dir(scratch.path())
            .env("DONEGATE_HOME", &home)
            .env_remove("CLAUDE_PROJECT_DIR")
            .env_remove("GEMINI_PROJECT_DIR");
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        child
            .stdin
            .take()
            .map(|mut input| writeln!(input, "{payload}"));
        child.wait_with_output()
    };
    // A server judges the real work. If that is done, only a broken payload is left to be blocked.
    let is_done = |output: &std::process::Output| {
        flag(hook, "--server").is_some() && output.status.success() && output.stdout.is_empty()
    };
    let asks_by_name = flag(hook, "--name").is_some();
    let output = run(payload(harness, contract.root())).and_then(|output| {
        if is_done(&output) && asks_by_name {
            run(Value::Null)
        } else {
            Ok(output)
        }
    });
    let output = match output {
        Ok(output) => output,
        Err(error) => {
            return Ok(Err(format!(
                "cannot be run ({}: {error}), so the agent stops unchecked",
                hook.argv[0]
            )));
        }
    };
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let takes_exit_code = matches!(harness, Harness::Claude | Harness::Codex | Harness::Gemini);
    let reason = match output.status.code() {
        Some(0) if harness == Harness::Cursor && reply["decision"].is_null() => {
            reply["followup_message"].as_str()
        }
        Some(0) => reply["reason"]
            .as_str()
            .filter(|_| reply["decision"] == "block"),
        Some(2) if takes_exit_code => str::from_utf8(&output.stderr).ok(),
        _ => None,
    };
    // With its own contract, variables or server, the hook rightly objects to the scratch contract itself.
    let is_general = ["--contract", "--var", "--server"]
        .iter()
        .all(|name| flag(hook, name).is_none());
    Ok(match reason {
        Some(reason) if is_general && !reason.contains("doctor-rehearsal") => Err(format!(
            "blocks without checking: {}",
            text::one_line(reason)
        )),
        Some(reason)
            if [
                "cannot get a verdict",
                "the server says 401",
                "does not verify",
            ]
            .iter()
            .any(|words| reason.contains(words)) =>
        {
            Err(format!(
                "gets no verdict from its server: {}",
                text::one_line(reason.lines().next().unwrap_or_default())
            ))
        }
        Some(_) => Ok(()),
        None => Err(format!(
            "did not block a failing contract ({})",
            output.status
        )),
    })
}

fn payload(harness: Harness, folder: &Path) -> Value {
    match harness {
        Harness::Claude => {
            json!({ "hook_event_name": "Stop", "session_id": "doctor", "cwd": folder })
        }
        Harness::Codex => {
            json!({ "hook_event_name": "Stop", "session_id": "doctor", "turn_id": "1", "cwd": folder })
        }
        Harness::Gemini => {
            json!({ "hook_event_name": "AfterAgent", "session_id": "doctor", "cwd": folder })
        }
        Harness::Hermes => {
            json!({ "hook_event_name": "pre_verify", "session_id": "doctor", "cwd": folder })
        }
        Harness::Cursor => {
            json!({ "hook_event_name": "stop", "cursor_version": "1", "conversation_id": "doctor", "status": "completed", "workspace_roots": [folder] })
        }
        Harness::Copilot => json!({ "sessionId": "doctor", "cwd": folder }),
    }
}

fn switched_off(file: &Settings) -> Option<String> {
    let settings = file.read().ok()?;
    let switches = [("/disableAllHooks", true), ("/hooksConfig/enabled", false)];
    let (pointer, _) = switches
        .into_iter()
        .find(|(pointer, off)| settings.pointer(pointer).is_some_and(|value| value == off))?;
    Some(format!(
        "{}: `{}` in {} switches every hook off; remove it",
        file.harness,
        pointer[1..].replace('/', "."),
        file.path.display()
    ))
}

pub(crate) fn silent_skips(harness: Harness) -> &'static [&'static str] {
    match harness {
        Harness::Claude => &["after 8 blocks with no work between them, it lets the agent stop"],
        Harness::Codex => &[
            "it skips the hook until you approve it in /hooks, and again whenever its command line changes",
        ],
        Harness::Gemini => &["it skips the hook in an untrusted folder; trust this one"],
        Harness::Hermes => &[
            "it skips the hook unless you accept it, or start it with --accept-hooks",
            "it skips the hook on any turn with no write_file or patch, so a push-only turn is never gated",
            "after 3 blocks it lets the agent stop",
            "newer builds cut a hook off at 30 seconds, whatever its timeout",
        ],
        Harness::Cursor => &[
            "after 5 blocks it lets the agent stop",
            "it also runs hooks from Claude Code's settings, so install only one of the two",
        ],
        Harness::Copilot => &[
            "after 8 blocks it lets the agent stop",
            "it also runs hooks from Claude Code's settings, so install only one of the two",
        ],
    }
}
