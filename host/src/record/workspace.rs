//! The requests of the workspace capability, and their answers. Paths start at the
//! top of the work tree. Like all requests, these are part of the evidence format.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    Base, Digest,
    request::{Command, FileState, Output},
};
use crate::text::{self, base64, show_argv};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Query {
    Compare {
        fallback: Option<String>,
    },
    Read {
        tree: Option<String>,
        paths: Vec<String>,
    },
    Run(Trial),
    Remember {
        key: String,
        note: Content,
    },
    Recall {
        key: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trial {
    pub command: Command,
    pub tree: String,
    pub edits: Vec<Edit>,
    pub helpers: Vec<(String, Content)>,
    pub reports: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Edit {
    Restore(String),
    Remove(String),
    Write(String, Content),
    Append(String, Content),
    Link(String),
}

/// Bytes that a probe hands over. The evidence keeps only their digest, since they
/// may be someone's source, or tests that an agent must not see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Content {
    pub digest: Digest,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl Content {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self {
            digest: Digest::of(&bytes),
            bytes,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Comparison {
    pub base: Base,
    pub work_tree: String,
    pub folder: String,
    pub files: Vec<String>,
    pub changes: Vec<(String, FileState)>,
    pub newly_ignored: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Tried {
    pub output: Output,
    pub copy: String,
    pub reports: Vec<Bytes>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Bytes(#[serde(with = "base64")] pub Vec<u8>);

impl Query {
    /// The bytes in it that its JSON leaves out.
    pub fn unrecorded_size(&self) -> usize {
        match self {
            Self::Remember { note, .. } => note.bytes.len(),
            Self::Run(Trial { edits, helpers, .. }) => {
                let written = edits.iter().filter_map(|edit| match edit {
                    Edit::Write(_, content) | Edit::Append(_, content) => Some(content),
                    Edit::Restore(_) | Edit::Remove(_) | Edit::Link(_) => None,
                });
                let helpers = helpers.iter().map(|(_, content)| content);
                written
                    .chain(helpers)
                    .map(|content| content.bytes.len())
                    .sum()
            }
            _ => 0,
        }
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compare { .. } => f.write_str("compare the work with its base"),
            Self::Read { tree, paths } => {
                let side = if tree.is_some() { "base" } else { "work" };
                write!(f, "read {} of the {side}", text::count(paths.len(), "file"))
            }
            Self::Run(trial) => write!(f, "run {} in a copy", show_argv(&trial.command.argv)),
            Self::Remember { key, .. } => write!(f, "keep the note {key:.20}"),
            Self::Recall { key } => write!(f, "look for the note {key:.20}"),
        }
    }
}
