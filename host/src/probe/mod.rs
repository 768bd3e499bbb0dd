//! Where a probe comes from: it is built in, or a file, or shared through a registry.

pub(crate) mod builtin;
mod code;
mod reference;
#[cfg(feature = "cli")]
pub(crate) mod registry;
mod shared;

use std::{fmt, sync::Arc};

#[cfg(feature = "cli")]
pub(crate) use self::shared::stored;
pub(crate) use self::{
    code::{Code, MAX_COMPONENT},
    reference::Reference,
    shared::{Publisher, Shared},
};

/// A probe, as a contract names it. Only a built-in's options grant anything.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ProbeRef {
    /// A plain name, which this release may not have.
    Builtin(String),
    /// The path of a component, from the contract's folder.
    File(String),
    Shared(Arc<Shared>),
}

impl ProbeRef {
    /// A name with one of these in it is a path.
    pub const PATH_MARKS: [char; 2] = ['/', '.'];

    /// A shared probe comes out with no lock.
    pub fn parse(name: &str) -> Result<Self, String> {
        Ok(if name.starts_with(Reference::SCHEME) {
            Self::Shared(Arc::new(Shared {
                reference: Reference::parse(name)?,
                locked: None,
            }))
        } else if name.contains(Self::PATH_MARKS) {
            Self::File(name.into())
        } else {
            Self::Builtin(name.into())
        })
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Builtin(name) | Self::File(name) => name,
            Self::Shared(shared) => shared.reference.as_str(),
        }
    }

    pub fn is_builtin(&self) -> bool {
        matches!(self, Self::Builtin(_))
    }

    pub fn as_shared(&self) -> Option<&Shared> {
        match self {
            Self::Shared(shared) => Some(shared),
            Self::Builtin(_) | Self::File(_) => None,
        }
    }
}

impl fmt::Display for ProbeRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
