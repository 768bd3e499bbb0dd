//! What a check may ask of the host. Whatever is not granted is denied.

use std::{collections::BTreeMap, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Confine, HttpRule, PUBLIC};
use crate::{
    Error,
    text::{
        database::{FROM_ENV, is_server},
        show_argv,
    },
};

/// A kind of access that a check can be granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Capability {
    /// Reading files.
    Read,
    /// Making HTTP requests.
    Http,
    /// Asking git repositories and their remotes.
    Git,
    /// Reading databases.
    Sql,
    /// Running commands, outside the sandbox.
    Run,
}

impl FromStr for Capability {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let all = [Self::Read, Self::Http, Self::Git, Self::Sql, Self::Run];
        let found = all.into_iter().find(|kind| kind.to_string() == name);
        found.ok_or_else(|| {
            Error::Usage(format!(
                "`{name}` is no capability; the choices are read, http, git, sql and run"
            ))
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Grants {
    /// Globs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    /// Those of them that are an agent's log.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub logs: Vec<String>,
    /// Those that are held-out tests, which no confined command may read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub held_out: Vec<String>,
    /// A granted name may be a link to anything in the same tree. Otherwise its
    /// target needs a grant too.
    pub follow_links: bool,
    /// Origins. The first one gets the secret headers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub http: Vec<String>,
    /// For those of them that are narrowed. A request must meet one of its origin's.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub http_rules: BTreeMap<String, Vec<HttpRule>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sql: Vec<String>,
    /// Exact argv lists.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub run: Vec<Vec<String>>,
    /// The folder and environment decide what an argv does, so they are granted too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_dir: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub run_env: BTreeMap<String, String>,
    /// The work tree, its base, and any command in a copy of it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub workspace: bool,
    /// Only for a check that runs commands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confine: Option<Box<Confine>>,
    /// From header name to environment variable.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub secret_headers: BTreeMap<String, String>,
    /// From header name to the text before its secret, such as `Bearer `.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub secret_prefixes: BTreeMap<String, String>,
}

impl Grants {
    pub fn rules_of(&self, origin: &str) -> &[HttpRule] {
        self.http_rules.get(origin).map_or(&[], Vec::as_slice)
    }

    pub fn narrow(&mut self, origin: &str, rule: HttpRule) {
        self.http_rules.entry(origin.into()).or_default().push(rule);
    }

    /// Each grant with its kind, for a person to read.
    pub fn describe(&self) -> Vec<(Capability, String)> {
        let origins = self.http.iter();
        let http = Vec::from_iter(origins.flat_map(|origin| self.describe_origin(origin)));
        let mut described = Vec::new();
        for (kind, grants) in [
            (Capability::Read, &self.read),
            (Capability::Http, &http),
            (Capability::Git, &self.git),
            (Capability::Sql, &self.sql),
        ] {
            described.extend(grants.iter().map(|grant| (kind, grant.clone())));
        }
        for (header, variable) in &self.secret_headers {
            let prefix = self.secret_prefix(header);
            let grant = format!("sends {prefix}${variable} as {header}");
            described.push((Capability::Http, grant));
        }
        for argv in &self.run {
            described.push((Capability::Run, self.describe_command(argv)));
        }
        if self.workspace {
            let grant = "commands of the probe's making, in a copy of the work tree";
            described.push((Capability::Run, grant.into()));
        }
        if let Some(confine) = &self.confine {
            described.push((Capability::Run, confine.describe()));
        }
        described
    }

    pub fn secret_prefix(&self, header: &str) -> &str {
        self.secret_prefixes.get(header).map_or("", String::as_str)
    }

    /// The environment variables that hold its secrets.
    pub fn secret_variables(&self) -> impl Iterator<Item = &str> {
        let databases = self
            .sql
            .iter()
            .filter_map(|name| name.strip_prefix(FROM_ENV));
        let headers = self.secret_headers.values().map(String::as_str);
        let has_server = self.sql.iter().any(|name| is_server(name));
        headers
            .chain(databases)
            .chain(has_server.then_some("PGPASSWORD"))
    }

    pub fn runs_commands(&self) -> bool {
        self.workspace || !self.run.is_empty()
    }

    fn describe_origin(&self, origin: &str) -> Vec<String> {
        let name = match origin {
            PUBLIC => "any public origin",
            origin => origin,
        };
        match self.rules_of(origin) {
            [] => vec![name.into()],
            rules => Vec::from_iter(rules.iter().map(|rule| format!("{name}  ({rule})"))),
        }
    }

    fn describe_command(&self, argv: &[String]) -> String {
        let mut command = String::new();
        for (name, value) in &self.run_env {
            command += &format!("{name}={} ", show_argv(std::slice::from_ref(value)));
        }
        command += &show_argv(argv);
        if let Some(dir) = &self.run_dir {
            command += &format!("  (in {dir})");
        }
        command
    }
}
