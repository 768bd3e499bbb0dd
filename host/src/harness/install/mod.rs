//! Putting the hook into a harness's settings, and taking it out. Nothing else
//! in the file changes.

mod json;
mod yaml;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{Value, json};

use super::{Harness, deadline_within};
use crate::{Error, Result, error::SystemContext, system::file, text::show_argv};

/// One harness's settings file.
pub(crate) struct Settings {
    pub harness: Harness,
    pub path: PathBuf,
}

/// Our hook, as it stands in a settings file.
pub(crate) struct Installed {
    pub argv: Vec<String>,
    pub timeout: Duration,
}

impl Settings {
    /// `project` is `None` for the user's own settings, which are all that Hermes has.
    pub fn new(harness: Harness, project: Option<&Path>) -> Result<Self> {
        let (folder, moved_by, file) = match harness {
            Harness::Claude => (".claude", "CLAUDE_CONFIG_DIR", "settings.json"),
            Harness::Codex => (".codex", "CODEX_HOME", "hooks.json"),
            Harness::Gemini => (".gemini", "", "settings.json"),
            Harness::Hermes => (".hermes", "HERMES_HOME", "config.yaml"),
            Harness::Cursor => (".cursor", "", "hooks.json"),
            Harness::Copilot if project.is_some() => (".github", "", "hooks/donegate.json"),
            Harness::Copilot => (".copilot", "COPILOT_HOME", "hooks/donegate.json"),
        };
        let own = || {
            std::env::var_os(moved_by)
                .filter(|moved| !moved.is_empty())
                .map(PathBuf::from)
                .or_else(|| Some(std::env::home_dir()?.join(folder)))
        };
        let folder = project
            .filter(|_| harness != Harness::Hermes)
            .map(|project| project.join(folder))
            .or_else(own);
        Ok(Self {
            harness,
            path: folder
                .ok_or_else(|| Error::Usage("there is no home folder; set HOME".into()))?
                .join(file),
        })
    }

    /// The list under `hooks` that runs at a stop.
    fn event(&self) -> &'static str {
        match self.harness {
            Harness::Claude | Harness::Codex => "Stop",
            Harness::Gemini => "AfterAgent",
            Harness::Hermes => "pre_verify",
            Harness::Cursor => "stop",
            Harness::Copilot => "agentStop",
        }
    }

    /// Whether the file changed. `flags` go to `donegate hook`.
    pub fn install(&self, timeout: Option<Duration>, flags: &[String]) -> Result<bool> {
        // Newer builds of Hermes cut every hook at 30 seconds, whatever the setting.
        let timeout = timeout.unwrap_or(Duration::from_secs(if self.harness == Harness::Hermes {
            30
        } else {
            600
        }));
        let seconds = timeout.as_secs().max(1);
        let program = std::env::current_exe()
            .system_context("find this program")?
            .to_string_lossy()
            .into_owned();
        let deadline = format!(
            "{}ms",
            deadline_within(Duration::from_secs(seconds)).as_millis()
        )
        .replace("000ms", "s");
        let command = show_argv(
            &[
                &[program, "hook".into(), "--timeout".into(), deadline],
                flags,
            ]
            .concat(),
        );
        self.edit(Some(&match self.harness {
            Harness::Claude | Harness::Codex => json!({ "hooks": [{ "type": "command", "command": command, "timeout": seconds }] }),
            Harness::Gemini => json!({ "hooks": [{ "type": "command", "name": "donegate", "command": command, "timeout": seconds * 1000 }] }),
            Harness::Hermes | Harness::Cursor => json!({ "command": command, "timeout": seconds }),
            Harness::Copilot => json!({ "type": "command", "bash": command, "timeoutSec": seconds }),
        }))
    }

    pub fn uninstall(&self) -> Result<bool> {
        if self.installed()?.is_empty() {
            Ok(false)
        } else {
            self.edit(None)
        }
    }

    /// Replaces our entries with this one, or with none.
    fn edit(&self, entry: Option<&Value>) -> Result<bool> {
        let old = self.text()?;
        let settings = self.parse(&old)?;
        if entry.is_some_and(|entry| self.entries(&settings).contains(entry))
            && self.installed()?.len() == 1
        {
            return Ok(false);
        }
        let new = match self.harness {
            Harness::Hermes => yaml::edit(&old, self.event(), entry),
            harness => json::edit(
                &old,
                self.event(),
                entry,
                matches!(harness, Harness::Cursor | Harness::Copilot),
            ),
        };
        let new = new.map_err(|why| self.refusal(&why))?;
        file::replace(&self.path, new.as_bytes())
            .system_context(format_args!("write {}", self.path.display()))?;
        Ok(true)
    }

    pub fn installed(&self) -> Result<Vec<Installed>> {
        let settings = self.read()?;
        let hooks = self.entries(&settings).iter().flat_map(|entry| {
            entry["hooks"]
                .as_array()
                .map_or(std::slice::from_ref(entry), Vec::as_slice)
        });
        let installed = |hook: &Value| {
            let unit = if self.harness == Harness::Gemini {
                0.001
            } else {
                1.0
            };
            let timeout = hook["timeout"]
                .as_f64()
                .or(hook["timeoutSec"].as_f64())
                .and_then(|timeout| Duration::try_from_secs_f64(timeout * unit).ok());
            Some(Installed {
                argv: our_argv(hook)?,
                timeout: timeout.unwrap_or(self.harness.default_timeout()),
            })
        };
        Ok(hooks.filter_map(installed).collect())
    }

    pub fn read(&self) -> Result<Value> {
        self.parse(&self.text()?)
    }

    fn entries<'a>(&self, settings: &'a Value) -> &'a [Value] {
        settings["hooks"][self.event()]
            .as_array()
            .map_or(&[], Vec::as_slice)
    }

    fn text(&self) -> Result<String> {
        if self.path.exists() {
            file::read_text(&self.path)
        } else {
            Ok(String::new())
        }
    }

    fn parse(&self, text: &str) -> Result<Value> {
        let settings = match self.harness {
            _ if text.trim().is_empty() => Ok(json!({})),
            Harness::Hermes => yaml::parse(text),
            Harness::Gemini => json::parse_with_comments(text),
            _ => serde_json::from_str(text).map_err(|error| error.to_string()),
        };
        let settings = settings.map_err(|why| self.refusal(&why))?;
        let (hooks, list) = (&settings["hooks"], &settings["hooks"][self.event()]);
        match settings.is_object()
            && (hooks.is_null() || hooks.is_object())
            && (list.is_null() || list.is_array())
        {
            true => Ok(settings),
            false => Err(self.refusal(&format!(
                "it should be a table, with a list at `hooks.{}`",
                self.event()
            ))),
        }
    }

    fn refusal(&self, why: &str) -> Error {
        Error::Usage(format!(
            "{} is left as it is, since it cannot be edited safely: {why}; mend it, and try again",
            self.path.display()
        ))
    }
}

/// The command of a hook, if it is `donegate hook`.
fn our_argv(hook: &Value) -> Option<Vec<String>> {
    let argv = shlex::split(hook["command"].as_str().or(hook["bash"].as_str())?)?;
    let is_us = |program: &Path| {
        program.file_name().is_some_and(|name| name == "donegate")
            || std::env::current_exe().is_ok_and(|own| own == program)
    };
    matches!(argv.as_slice(), [program, command, ..] if command == "hook" && is_us(program.as_ref())).then_some(argv)
}
