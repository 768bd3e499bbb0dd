//! What a contract asks of a command's confinement, and how far that was enforced.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, text::units::show_size};

/// How far a check's commands were confined. The later is the stronger.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub enum Confinement {
    /// They had the user's full rights.
    None,
    /// They could not read or write what `confine` forbids, but a determined one could get out.
    Partial,
    /// All that `confine` promises was enforced.
    Full,
}

impl FromStr for Confinement {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let all = [Self::None, Self::Partial, Self::Full];
        let found = all.into_iter().find(|level| level.to_string() == name);
        found.ok_or_else(|| {
            Error::Usage(format!(
                "`{name}` is no level of confinement; the choices are full, partial and none"
            ))
        })
    }
}

/// A check's `confine`, with all that it inherits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Confine {
    /// It runs with less, or with none, where the system cannot do it all.
    pub if_available: bool,
    pub network: bool,
    /// This and the next start at `/`, at `~` or in the top contract's folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub write: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    /// Variables that it gets although they look like secrets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub processes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<u64>,
}

impl Confine {
    pub fn describe(&self) -> String {
        let level = if self.if_available {
            "confined where the system can"
        } else {
            "confined"
        };
        let mut parts = vec![level.to_owned()];
        for (verb, names) in [
            ("also writes", &self.write),
            ("also reads", &self.read),
            ("gets", &self.env),
        ] {
            if !names.is_empty() {
                parts.push(format!("{verb} {}", names.join(", ")));
            }
        }
        if !self.network {
            parts.push("no network".into());
        }
        if let Some(most) = self.processes {
            parts.push(format!("up to {most} processes"));
        }
        if let Some(most) = self.memory {
            parts.push(format!("up to {}", show_size(most)));
        }
        parts.join("; ")
    }
}
