//! Putting the hook into a harness's settings, and taking it out. Nothing else
//! in the file changes.

mod command;
mod json;
mod program;
mod yaml;

use std::{
    env,
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::{Value, json};

pub(super) use self::command::MISSING;
pub(crate) use self::program::Program;
use super::{
    Harness, deadline_within,
    harness::{Profile, Syntax},
};
use crate::{Error, Result, system::file};

/// One harness's settings file.
pub(crate) struct SettingsFile {
    pub harness: Harness,
    pub path: PathBuf,
    /// It is the project's, so other machines will read it too.
    is_shared: bool,
}

/// Our hook, as it stands in a settings file.
pub(super) struct Installed {
    /// As the harness runs it, and the part of that which is `donegate hook`.
    pub command: String,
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
            is_shared: project.and(profile.project_folder).is_some(),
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
                is_shared: false,
            });
        }
        files.dedup_by(|one, other| one.path == other.path);
        Ok(files)
    }

    /// Whether the file changed. `flags` go to `donegate hook`.
    pub fn install(
        &self,
        program: &Program,
        timeout: Option<Duration>,
        subagents: bool,
        flags: &[String],
    ) -> Result<bool> {
        let profile = self.profile();
        if subagents && profile.subagent_events.is_none() {
            return Err(Error::Usage(format!(
                "{} has no event for a subagent's stop; leave out --subagents",
                self.harness
            )));
        }
        let seconds = timeout.unwrap_or(profile.install_timeout).as_secs().max(1);
        let deadline = match deadline_within(Duration::from_secs(seconds)).as_millis() {
            millis if millis % 1000 == 0 => format!("{}s", millis / 1000),
            millis => format!("{millis}ms"),
        };
        let start = command::start(
            program,
            &arguments(&["hook", "--start"], flags),
            self.is_shared,
        );
        let stop = command::stop(
            program,
            &arguments(&["hook", "--timeout", &deadline], flags),
            self.is_shared,
            profile.reply,
        );
        let [start, stop] = [start, stop]
            .map(|command| (profile.entry)(&command, seconds * profile.timeout_units_per_second));

        let mut entries = vec![(profile.start_event, &start), (profile.event, &stop)];
        if let Some([begins, ends]) = profile.subagent_events.filter(|_| subagents) {
            entries.extend([(begins, &start), (ends, &stop)]);
        }
        self.edit(&entries)
    }

    /// Whether the file changed.
    pub fn uninstall(&self) -> Result<bool> {
        self.edit(&[])
    }

    /// Makes these our only entries, each under its event. Whether the file changed.
    fn edit(&self, entries: &[(&str, &Value)]) -> Result<bool> {
        let settings = self.read()?;
        let old = self.text()?;
        let mut text = old.clone();
        for event in self.profile().events() {
            let entry = entries
                .iter()
                .find(|(wanted, _)| *wanted == event)
                .map(|(_, entry)| *entry);
            let is_right = self.installed_at(event)?.len() == usize::from(entry.is_some())
                && entry.is_none_or(|entry| listed(&settings, event).contains(entry));
            if is_right {
                continue;
            }
            let edited = match self.profile().syntax {
                Syntax::Yaml => yaml::edit(&text, event, entry),
                syntax => json::edit(&text, event, entry, syntax == Syntax::VersionedJson),
            };
            text = edited.map_err(|why| self.refusal(&why))?;
        }
        if text != old {
            file::save(&self.path, &text)?;
        }
        Ok(text != old)
    }

    pub(super) fn installed_at(&self, event: &str) -> Result<Vec<Installed>> {
        let settings = self.read()?;
        // An entry is a hook, or a group of them.
        let hooks =
            listed(&settings, event)
                .iter()
                .flat_map(|entry| match entry["hooks"].as_array() {
                    Some(group) => group.as_slice(),
                    None => std::slice::from_ref(entry),
                });
        let ours = hooks.filter_map(|hook| {
            Some(Installed {
                command: command::of(hook)?.into(),
                argv: command::our_argv(hook)?,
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
            Syntax::Json | Syntax::VersionedJson | Syntax::HooksOnlyJson => {
                serde_json::from_str(&text).map_err(|error| error.to_string())
            }
        };
        let settings = settings.map_err(|why| self.refusal(&why))?;
        for event in self.profile().events() {
            let is_sound = settings.is_object()
                && matches!(settings["hooks"], Value::Null | Value::Object(_))
                && matches!(settings["hooks"][event], Value::Null | Value::Array(_));
            if !is_sound {
                return Err(self.refusal(&format!(
                    "it should be a table, with a list at `hooks.{event}`"
                )));
            }
        }
        // OpenHands also takes events at the top, and drops those once there is a `hooks`.
        let mut keys = settings.as_object().into_iter().flatten();
        if self.profile().syntax == Syntax::HooksOnlyJson
            && let Some((event, _)) = keys.find(|(key, _)| *key != "hooks")
        {
            return Err(self.refusal(&format!("its `{event}` should be inside a `hooks` table")));
        }
        Ok(settings)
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

fn arguments(own: &[&str], flags: &[String]) -> Vec<String> {
    let own = own.iter().map(|&word| String::from(word));
    own.chain(flags.iter().cloned()).collect()
}

fn user_folder(profile: &Profile) -> Option<PathBuf> {
    let moved = profile.moved_by.and_then(file::from_env);
    moved.or_else(|| Some(env::home_dir()?.join(profile.user_folder)))
}

fn listed<'a>(settings: &'a Value, event: &str) -> &'a [Value] {
    settings["hooks"][event]
        .as_array()
        .map_or(&[], Vec::as_slice)
}
