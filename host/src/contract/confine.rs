//! `confine`: at the top of a contract or a member, or on a check. The nearer adjusts the farther.

use toml::Value;

use super::{
    fields::{Fields, Result, boolean, mistyped, positive, size, strings},
    format::Format,
    keys::ConfineKey,
};
use crate::{record::Confine, text::pattern::join};

/// What is written in one place. `None` leaves a thing as it is inherited.
#[derive(Clone, Debug, Default)]
pub(super) struct Setting {
    is_on: Option<bool>,
    if_available: Option<bool>,
    network: Option<bool>,
    write: Vec<String>,
    read: Vec<String>,
    env: Vec<String>,
    processes: Option<u64>,
    memory: Option<u64>,
}

impl Setting {
    pub fn parse(value: Value) -> Result<Self> {
        let (is_on, if_available) = match value {
            Value::Table(table) => return Self::from_table(Fields(table)),
            Value::Boolean(is_on) => (is_on, false),
            Value::String(word) if word == "if-available" => (true, true),
            other => {
                return Err(mistyped(
                    r#"true, false, "if-available" or a table"#,
                    &other,
                ));
            }
        };
        Ok(Self {
            is_on: Some(is_on),
            if_available: Some(if_available),
            ..Self::default()
        })
    }

    fn from_table(mut fields: Fields) -> Result<Self> {
        fields.only::<ConfineKey>()?;
        Ok(Self {
            is_on: Some(true),
            if_available: fields.take(ConfineKey::IfAvailable, boolean)?,
            network: fields.take(ConfineKey::Network, boolean)?,
            write: fields.take(ConfineKey::Write, paths)?.unwrap_or_default(),
            read: fields.take(ConfineKey::Read, paths)?.unwrap_or_default(),
            env: fields.take(ConfineKey::Env, variables)?.unwrap_or_default(),
            processes: fields.take(ConfineKey::Processes, positive)?,
            memory: fields.take(ConfineKey::Memory, size)?,
        })
    }

    /// With its paths from the top contract's folder, if they start in a member's.
    pub fn within(mut self, folder: Option<&str>) -> Self {
        let paths = self.write.iter_mut().chain(&mut self.read);
        for path in paths.filter(|path| !path.starts_with('~')) {
            // A slash at the end says that it is a folder.
            let is_folder = path.ends_with('/');
            *path = join(folder.unwrap_or("."), path);
            if is_folder && !path.ends_with('/') {
                path.push('/');
            }
        }
        self
    }

    /// Lists add up.
    pub fn over(self, base: &Self) -> Self {
        Self {
            is_on: self.is_on.or(base.is_on),
            if_available: self.if_available.or(base.if_available),
            network: self.network.or(base.network),
            write: [&*base.write, &self.write].concat(),
            read: [&*base.read, &self.read].concat(),
            env: [&*base.env, &self.env].concat(),
            processes: self.processes.or(base.processes),
            memory: self.memory.or(base.memory),
        }
    }

    pub fn is_on(&self) -> bool {
        self.is_on == Some(true)
    }

    pub fn settle(self) -> Option<Confine> {
        self.is_on().then(|| Confine {
            if_available: self.if_available.unwrap_or_default(),
            network: self.network.unwrap_or(true),
            write: self.write,
            read: self.read,
            env: self.env,
            processes: self.processes,
            memory: self.memory,
        })
    }
}

fn paths(value: Value) -> Result<Vec<String>> {
    let paths = strings(value)?;
    for path in &paths {
        let why = if path.contains('*') {
            "has a wildcard; name the file, or the folder, which covers all in it"
        } else if path.starts_with('$') || path.contains("${") {
            "has a variable; write the path itself, with `~` for the home folder"
        } else if path.starts_with('~') && path != "~" && !path.starts_with("~/") {
            "names another user's home folder; write its whole path"
        } else {
            continue;
        };
        return Err(format!("{path:?} {why}").into());
    }
    Ok(paths)
}

fn variables(value: Value) -> Result<Vec<String>> {
    let names = strings(value)?;
    for name in &names {
        Format::EnvName.check_syntax(name)?;
    }
    Ok(names)
}
