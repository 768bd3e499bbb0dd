//! Putting the hook into a harness's settings, and taking it out. Nothing else
//! in the file changes.

mod json;
mod yaml;

use std::{
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{Value, json};

use super::{
    Harness, deadline_within,
    harness::{Profile, Syntax},
};
use crate::{Error, Result, error::SystemContext, system::file, text::show_argv};

/// One harness's settings file.
pub(crate) struct SettingsFile {
    pub harness: Harness,
    pub path: PathBuf,
}

/// Our hook, as it stands in a settings file.
pub(super) struct Installed {
    pub argv: Vec<String>,
    pub timeout: Duration,
}

impl Installed {
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flag_values(name).next()
    }

    /// Written as `--name=value`, or as two arguments.
    pub fn flag_values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.argv
            .iter()
            .enumerate()
            .filter_map(
                move |(index, argument)| match argument.strip_prefix(name)? {
                    "" => self.argv.get(index + 1).map(String::as_str),
                    rest => rest.strip_prefix('='),
                },
            )
    }
}

impl SettingsFile {
    /// The project's settings, if there is a project and the harness has such. Else the user's.
    pub fn new(harness: Harness, project: Option<&Path>) -> Result<Self> {
        let profile = harness.profile();
        let folder = match project.zip(profile.project_folder) {
            Some((project, folder)) => project.join(folder),
            None => user_folder(profile)
                .ok_or_else(|| Error::Usage("there is no home folder; set HOME".into()))?,
        };
        Ok(Self {
            harness,
            path: folder.join(profile.file),
        })
    }

    /// Every file from which the harness takes hooks for a project.
    pub(super) fn all(harness: Harness, project: &Path) -> Result<Vec<Self>> {
        let mut files = vec![
            Self::new(harness, Some(project))?,
            Self::new(harness, None)?,
        ];
        if let Some(local) = harness.profile().local_file {
            files.push(Self {
                harness,
                path: files[0].path.with_file_name(local),
            });
        }
        files.dedup_by(|one, other| one.path == other.path);
        Ok(files)
    }

    /// Whether the file changed. `flags` go to `donegate hook`.
    pub fn install(&self, timeout: Option<Duration>, flags: &[String]) -> Result<bool> {
        let profile = self.profile();
        let seconds = timeout.unwrap_or(profile.install_timeout).as_secs().max(1);
        let program = env::current_exe().system_context("find this program")?;
        let deadline = match deadline_within(Duration::from_secs(seconds)).as_millis() {
            millis if millis % 1000 == 0 => format!("{}s", millis / 1000),
            millis => format!("{millis}ms"),
        };
        let mut argv = vec![
            program.to_string_lossy().into(),
            "hook".into(),
            "--timeout".into(),
            deadline,
        ];
        argv.extend_from_slice(flags);
        let entry = (profile.entry)(
            &show_argv(&argv),
            seconds * profile.timeout_units_per_second,
        );
        if self.entries(&self.read()?).contains(&entry) && self.installed()?.len() == 1 {
            return Ok(false);
        }
        self.edit(Some(&entry))?;
        Ok(true)
    }

    /// Whether the file changed.
    pub fn uninstall(&self) -> Result<bool> {
        if self.installed()?.is_empty() {
            return Ok(false);
        }
        self.edit(None)?;
        Ok(true)
    }

    /// Replaces our entries with this one, or with none. The file has been read and found sound.
    fn edit(&self, entry: Option<&Value>) -> Result<()> {
        let (old, event) = (self.text()?, self.profile().event);
        let new = match self.profile().syntax {
            Syntax::Yaml => yaml::edit(&old, event, entry),
            syntax => json::edit(&old, event, entry, syntax == Syntax::VersionedJson),
        };
        let new = new.map_err(|why| self.refusal(&why))?;
        file::replace(&self.path, new.as_bytes())
            .system_context(format_args!("write {}", self.path.display()))
    }

    pub(super) fn installed(&self) -> Result<Vec<Installed>> {
        let settings = self.read()?;
        // An entry is a hook, or a group of them.
        let hooks =
            self.entries(&settings)
                .iter()
                .flat_map(|entry| match entry["hooks"].as_array() {
                    Some(group) => group.as_slice(),
                    None => std::slice::from_ref(entry),
                });
        let ours = hooks.filter_map(|hook| {
            Some(Installed {
                argv: our_argv(hook)?,
                timeout: self
                    .timeout_of(hook)
                    .unwrap_or(self.profile().default_timeout),
            })
        });
        Ok(ours.collect())
    }

    fn timeout_of(&self, hook: &Value) -> Option<Duration> {
        let units = hook["timeout"].as_f64().or(hook["timeoutSec"].as_f64())?;
        Duration::try_from_secs_f64(units / self.profile().timeout_units_per_second as f64).ok()
    }

    pub(super) fn read(&self) -> Result<Value> {
        let text = self.text()?;
        let settings = match self.profile().syntax {
            _ if text.trim().is_empty() => Ok(json!({})),
            Syntax::Yaml => yaml::parse(&text),
            Syntax::JsonWithComments => json::parse_with_comments(&text),
            Syntax::Json | Syntax::VersionedJson => {
                serde_json::from_str(&text).map_err(|error| error.to_string())
            }
        };
        let settings = settings.map_err(|why| self.refusal(&why))?;
        let event = self.profile().event;
        let is_sound = settings.is_object()
            && matches!(settings["hooks"], Value::Null | Value::Object(_))
            && matches!(settings["hooks"][event], Value::Null | Value::Array(_));
        if !is_sound {
            return Err(self.refusal(&format!(
                "it should be a table, with a list at `hooks.{event}`"
            )));
        }
        Ok(settings)
    }

    fn entries<'a>(&self, settings: &'a Value) -> &'a [Value] {
        settings["hooks"][self.profile().event]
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

    fn profile(&self) -> &'static Profile {
        self.harness.profile()
    }

    fn refusal(&self, why: &str) -> Error {
        Error::Usage(format!(
            "{} is left as it is, since it cannot be edited safely: {why}; mend it, and try again",
            self.path.display()
        ))
    }
}

fn user_folder(profile: &Profile) -> Option<PathBuf> {
    let moved = profile.moved_by.and_then(file::from_env);
    moved.or_else(|| Some(env::home_dir()?.join(profile.user_folder)))
}

/// The command of a hook, if it is `donegate hook`.
fn our_argv(hook: &Value) -> Option<Vec<String>> {
    let argv = shlex::split(hook["command"].as_str().or(hook["bash"].as_str())?)?;
    let [program, command, ..] = argv.as_slice() else {
        return None;
    };
    (command == "hook" && is_us(Path::new(program))).then_some(argv)
}

fn is_us(program: &Path) -> bool {
    program.file_name().is_some_and(|name| name == "donegate")
        || env::current_exe().is_ok_and(|own| own == program)
}
