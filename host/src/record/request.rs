//! The requests that a probe can make, and their answers, as plain data.
//!
//! These are part of the evidence format: a change here changes what old
//! ledgers and bundles mean.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::{
    Capability,
    record::{Digest, workspace},
    text::{base64, show_argv, units::show_size},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "kebab-case")]
pub(crate) enum Request {
    Read {
        path: String,
    },
    ReadRange {
        path: String,
        offset: u64,
        length: u64,
    },
    Stat {
        path: String,
    },
    Glob {
        pattern: String,
        filter: Filter,
    },
    /// This and the next are for `wasi:filesystem`. They also show the folders on the way to a grant.
    Look {
        path: String,
        /// Of a link: look at what it leads to.
        follow: bool,
    },
    List {
        path: String,
    },
    Http(HttpRequest),
    Git {
        repo: String,
        query: GitQuery,
    },
    Sql {
        database: String,
        statement: String,
        parameters: Vec<(Option<String>, SqlValue)>,
    },
    Run {
        command: Command,
        checkout: Option<Checkout>,
    },
    Watch {
        patterns: Vec<String>,
    },
    Workspace {
        query: workspace::Query,
    },
    /// This and the next are the host's own, for `changed`. No probe can make them.
    Base {
        fallback: Option<String>,
    },
    Changed {
        tree: String,
        patterns: Vec<String>,
        question: ChangeQuestion,
    },
}

/// What is asked about the files that differ from a base, and match the patterns.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ChangeQuestion {
    /// Those that are there now.
    Which,
    /// Whether there is any, a deleted one included.
    Any,
    /// Whether HEAD is the base, and no file differs but new ones that no pattern excludes.
    IsUntouched,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Filter {
    pub exclude: Vec<String>,
    pub skip_hidden: bool,
    pub skip_ignored: bool,
    /// List folders and special files too.
    pub everything: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HttpRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    #[serde(with = "base64")]
    pub body: Vec<u8>,
    pub keep_body: bool,
    pub ca_file: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum GitQuery {
    Resolve {
        revision: String,
    },
    RemoteUrl {
        remote: String,
    },
    RemoteRef {
        remote: String,
        name: String,
    },
    RemoteContains {
        remote: String,
        name: String,
        tip: String,
        commit: String,
    },
    Destinations {
        remote: Option<String>,
    },
    MissingParts {
        remote: String,
        commit: String,
        parts: Parts,
    },
    Changes {
        ignore: Vec<String>,
    },
    Compare {
        commit: String,
        path: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Command {
    pub argv: Vec<String>,
    pub dir: String,
    pub env: BTreeMap<String, String>,
    /// Of `sh -c SCRIPT`: look for hidden failures.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub observed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parts {
    pub submodules: bool,
    pub lfs: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Destination {
    pub remote: String,
    pub urls: Vec<String>,
    pub upstream: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Checkout {
    pub base: String,
    pub revert: Vec<String>,
    pub link: Vec<String>,
}

/// Why a request has no answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fault {
    Denied(String),
    NotFound(String),
    Invalid(String),
    Unavailable(String),
    TooLarge(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Metadata {
    File(u64),
    Folder,
    Other,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Node {
    File(u64),
    Folder,
    Link(String),
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum NodeKind {
    File,
    Folder,
    Link,
    Other,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HttpResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    #[serde(with = "base64")]
    pub body: Vec<u8>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Revision {
    pub commit: String,
    pub current_branch: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FileState {
    Same,
    Modified,
    Missing,
    Untracked,
    Ignored,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SqlValue {
    Null,
    Boolean(bool),
    Integer(i64),
    /// As text, since JSON has no infinity.
    Real(String),
    Text(String),
    Blob(#[serde(with = "base64")] Vec<u8>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<SqlValue>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Exit {
    Code(i32),
    Signal(i32),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Output {
    pub exit: Exit,
    #[serde(with = "base64")]
    pub stdout: Vec<u8>,
    #[serde(with = "base64")]
    pub stderr: Vec<u8>,
    #[serde(with = "base64")]
    pub merged: Vec<u8>,
    pub truncated: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_failures: Vec<HiddenFailure>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct HiddenFailure {
    pub code: i32,
    pub place: String,
}

/// The digest of each file in a set.
pub(crate) type Manifest = BTreeMap<String, Digest>;

impl Request {
    pub fn capability(&self) -> Capability {
        match self {
            Self::Read { .. }
            | Self::ReadRange { .. }
            | Self::Stat { .. }
            | Self::Glob { .. }
            | Self::Look { .. }
            | Self::List { .. } => Capability::Read,
            Self::Http(_) => Capability::Http,
            Self::Git { .. } | Self::Base { .. } | Self::Changed { .. } => Capability::Git,
            Self::Sql { .. } => Capability::Sql,
            Self::Run { .. } | Self::Watch { .. } | Self::Workspace { .. } => Capability::Run,
        }
    }

    /// The globs in it, which the host has to compile.
    pub fn globs(&self) -> Vec<&String> {
        match self {
            Self::Glob { pattern, filter } => filter.exclude.iter().chain([pattern]).collect(),
            Self::Git {
                query: GitQuery::Compare { path, .. },
                ..
            } => vec![path],
            Self::Git {
                query: GitQuery::Changes { ignore: globs },
                ..
            }
            | Self::Changed {
                patterns: globs, ..
            }
            | Self::Watch { patterns: globs } => globs.iter().collect(),
            Self::Run {
                checkout: Some(checkout),
                ..
            } => checkout.revert.iter().chain(&checkout.link).collect(),
            Self::Workspace {
                query: workspace::Query::Run(trial),
            } => trial.reports.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Whether the host can look again by itself, at no cost to anyone else.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Git { query, .. } => !matches!(
                query,
                GitQuery::RemoteRef { .. }
                    | GitQuery::RemoteContains { .. }
                    | GitQuery::MissingParts { .. }
            ),
            Self::Watch { .. } | Self::Changed { .. } => true,
            other => other.capability() == Capability::Read,
        }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read { path } => write!(f, "read {path}"),
            Self::ReadRange {
                path,
                offset,
                length,
            } => write!(f, "read {length} bytes of {path} from {offset}"),
            Self::Stat { path } | Self::Look { path, .. } => write!(f, "stat {path}"),
            Self::List { path } => write!(f, "list {path}/"),
            Self::Glob { pattern, .. } => write!(f, "list {pattern}"),
            Self::Http(request) => write!(f, "{} {}", request.method, request.url),
            Self::Git { repo, query } => match query {
                GitQuery::Resolve { revision } => write!(f, "git {revision} in {repo}"),
                GitQuery::RemoteUrl { remote } => write!(f, "git URL of {remote} in {repo}"),
                GitQuery::RemoteRef { remote, name } => write!(f, "git {name} on {remote}"),
                GitQuery::RemoteContains { remote, name, .. } => {
                    write!(f, "git history of {name} on {remote}")
                }
                GitQuery::Destinations { .. } => write!(f, "git remotes of {repo}"),
                GitQuery::MissingParts { remote, .. } => {
                    write!(f, "git submodules and LFS objects from {remote}")
                }
                GitQuery::Changes { .. } => write!(f, "git status in {repo}"),
                GitQuery::Compare { path, .. } => write!(f, "git status of {path}"),
            },
            Self::Sql {
                database,
                statement,
                ..
            } => write!(f, "query {database}: {statement}"),
            Self::Run {
                command,
                checkout: None,
            } => write!(f, "run {}", show_argv(&command.argv)),
            Self::Run {
                command,
                checkout: Some(Checkout { base, revert, .. }),
            } => {
                write!(f, "run {} in a copy", show_argv(&command.argv))?;
                if revert.is_empty() {
                    Ok(())
                } else {
                    write!(f, " with {} as at {base}", revert.join(", "))
                }
            }
            Self::Workspace { query } => query.fmt(f),
            Self::Base { .. } => f.write_str("find the base"),
            Self::Changed {
                question: ChangeQuestion::IsUntouched,
                ..
            } => f.write_str("ask if the work is untouched"),
            Self::Changed { patterns, .. } => write!(f, "list changes to {}", patterns.join(", ")),
            Self::Watch { patterns } if patterns.is_empty() => f.write_str("watch the work tree"),
            Self::Watch { patterns } => write!(f, "watch {}", patterns.join(", ")),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Denied(why)
        | Self::NotFound(why)
        | Self::Invalid(why)
        | Self::Unavailable(why)
        | Self::TooLarge(why)) = self;
        f.write_str(why)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(size) => f.write_str(&show_size(*size)),
            Self::Folder => f.write_str("a folder"),
            Self::Link(target) => write!(f, "a link to {target}"),
            Self::Other => f.write_str("a special file"),
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit {code}"),
            Self::Signal(signal) => write!(f, "signal {signal}"),
        }
    }
}
