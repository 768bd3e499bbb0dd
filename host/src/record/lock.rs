//! `done.lock`: what each reference to a registry stands for, and its publisher's word on that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Digest, Predicate};

const FORMAT: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lock {
    format: u64,
    /// By reference.
    #[serde(default, rename = "probe")]
    pub probes: BTreeMap<String, Locked>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Locked {
    /// Of the component.
    pub sha256: Digest,
    /// What fetches it again, wherever its tag has gone.
    pub manifest: Digest,
    /// A DSSE envelope around a [`Published`]. With it here, a tick needs no registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

/// What a publisher signs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Published {
    /// The last step of the repository's path. The rest differs from mirror to mirror.
    pub name: String,
    /// That of the push. Others may come to stand for it, as `1` does for `1.2`.
    pub tag: String,
    pub sha256: Digest,
}

impl Predicate for Published {
    const TYPE: &str = "urn:donegate:probe:v1";

    fn subject(&self) -> (&str, Digest) {
        (&self.name, self.sha256)
    }
}

#[derive(Deserialize)]
struct Header {
    format: u64,
}

impl Default for Lock {
    fn default() -> Self {
        Self {
            format: FORMAT,
            probes: BTreeMap::new(),
        }
    }
}

impl Lock {
    /// Each file has a lock of its own, so that locking a task leaves an approved contract alone.
    pub fn path_for(file: &str) -> String {
        format!("{}.lock", file.strip_suffix(".toml").unwrap_or(file))
    }

    /// An error quotes nothing, since the file may be a link to any other.
    pub fn parse(text: &str) -> Result<Self, String> {
        let malformed = |error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start));
            format!(
                "it is malformed at line {}; mend it, or delete it and run `donegate probe update`",
                before.unwrap_or_default().matches('\n').count() + 1
            )
        };
        match toml::from_str(text).map_err(malformed)? {
            Header { format: FORMAT } => toml::from_str(text).map_err(malformed),
            Header { format } => Err(format!(
                "it has format {format}, and this release reads format {FORMAT}; upgrade donegate"
            )),
        }
    }

    #[cfg(feature = "cli")]
    pub fn text(&self) -> String {
        let body = toml::to_string(self).expect("a lock is strings in tables");
        format!("# Written by `donegate probe update`. Commit it.\n{body}")
    }
}
