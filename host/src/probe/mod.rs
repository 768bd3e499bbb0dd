//! Where a probe comes from: it is built in, or it is a file.

pub(crate) mod builtin;
mod code;

use std::fmt;

pub(crate) use self::code::{Code, MAX_COMPONENT};

/// A probe, as a contract names it. Only a built-in's options grant anything.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ProbeRef {
    /// A plain name, which this release may not have.
    Builtin(String),
    /// The path of a component, from the contract's folder.
    File(String),
}

impl ProbeRef {
    /// A name with one of these in it is a path.
    pub const PATH_MARKS: [char; 2] = ['/', '.'];

    pub fn parse(name: &str) -> Self {
        if name.contains(Self::PATH_MARKS) {
            Self::File(name.into())
        } else {
            Self::Builtin(name.into())
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Builtin(name) | Self::File(name) => name,
        }
    }

    pub fn is_builtin(&self) -> bool {
        matches!(self, Self::Builtin(_))
    }
}

impl fmt::Display for ProbeRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
