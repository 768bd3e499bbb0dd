//! An option's `x-grant`: what naming a thing there lets a built-in do with it.

use serde_json::Value;

use super::{
    format::{Format, glob_origin},
    scope::Provenance,
};
use crate::{
    Capability,
    record::Grants,
    text::{
        database,
        pattern::{escape, normalise},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum GrantKind {
    /// The file, or the files of the glob.
    Read,
    /// The same, and all that lies under it.
    ReadTree,
    /// The same, and no confined command may read it.
    ReadHeldOut,
    /// An agent's log, and the files in its folder.
    ReadLog,
    /// A JSON Schema, and the files that it may refer to.
    ReadSchema,
    /// The URL's origin, as the first one, and the same host over HTTPS, where a redirect may lead.
    Http,
    /// The URL's origin alone.
    #[strum(serialize = "http-also")]
    Origin,
    Git,
    Sql,
    /// The database whose URL is in this environment variable.
    SqlEnv,
    /// The argv list, or the string under `sh -c`.
    Run,
    RunDir,
    RunEnv,
    /// The work tree, its base, and any command in a copy.
    Workspace,
}

impl GrantKind {
    /// Whether an option grants what it names, if a variable is at its start. Any later variable
    /// stays within the origin or the folder that is written before it.
    ///
    /// `has_origins`: the check has `allow.http`.
    pub fn follows(self, opener: Provenance, has_origins: bool) -> bool {
        match (opener, self.capability()) {
            // In a command, a value is only ever an argument, and the folder stays in the contract's.
            (Provenance::Owner | Provenance::Caller, _) | (_, Capability::Run) => true,
            (Provenance::Listed, Capability::Http) => !has_origins,
            (Provenance::Matched, Capability::Http) | (Provenance::Found, _) => false,
            (Provenance::Listed | Provenance::Matched, _) => true,
        }
    }

    pub fn capability(self) -> Capability {
        match self {
            Self::Read | Self::ReadTree | Self::ReadHeldOut | Self::ReadLog | Self::ReadSchema => {
                Capability::Read
            }
            Self::Http | Self::Origin => Capability::Http,
            Self::Git => Capability::Git,
            Self::Sql | Self::SqlEnv => Capability::Sql,
            Self::Run | Self::RunDir | Self::RunEnv | Self::Workspace => Capability::Run,
        }
    }

    /// In a `preview`, a URL that still has a variable in it stands for its origin.
    pub fn add_to(self, grants: &mut Grants, value: &Value, format: Format, preview: bool) {
        let text = value.as_str().unwrap_or(".");
        match self {
            Self::Read => grants.read.push(as_glob(text, format)),
            Self::ReadTree => grants.read.extend(with_glob(as_glob(text, format), "**")),
            Self::ReadHeldOut => {
                Self::ReadTree.add_to(grants, value, format, preview);
                grants.held_out.push(as_glob(text, format));
            }
            Self::ReadLog => {
                grants
                    .read
                    .extend(with_glob(as_glob(text, format), "../**"));
                grants.logs.push(normalise(text));
            }
            Self::ReadSchema => {
                grants
                    .read
                    .extend(with_glob(as_glob(text, format), "../**"));
                grants.read.push("**/*.{json,yaml,yml}".into());
            }
            Self::Http => {
                if let Some(origin) = origin(text, preview) {
                    let secure = origin.replacen("http:", "https:", 1);
                    grants.http.splice(0..0, [origin, secure]);
                }
                grants.http.dedup();
            }
            Self::Origin => grants.http.extend(origin(text, preview)),
            Self::Git => grants.git.push(normalise(text)),
            Self::Sql => grants.sql.push(database::normalise(text)),
            Self::SqlEnv => grants.sql.push(format!("{}{text}", database::FROM_ENV)),
            Self::Run => grants.run.extend(argv(value)),
            Self::Workspace => grants.workspace |= *value != false,
            Self::RunDir => grants.run_dir = value.as_str().map(normalise),
            Self::RunEnv => {
                grants.run_env = serde_json::from_value(value.clone()).unwrap_or_default();
            }
        }
    }
}

fn as_glob(text: &str, format: Format) -> String {
    let path = normalise(text);
    if format == Format::Glob {
        path
    } else {
        escape(&path)
    }
}

/// A glob, and another that starts from it.
fn with_glob(glob: String, relative: &str) -> [String; 2] {
    let other = normalise(&format!("{glob}/{relative}"));
    [glob, other]
}

fn origin(url: &str, preview: bool) -> Option<String> {
    glob_origin(url).or_else(|| (preview && url.contains("${")).then(|| url.into()))
}

/// `None` for a value of the wrong type, which its schema is about to refuse.
fn argv(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::String(script) => Some(vec!["sh".into(), "-c".into(), script.clone()]),
        list => serde_json::from_value(list.clone()).ok(),
    }
}
