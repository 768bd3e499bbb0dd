//! The public keys that a machine knows, and what it makes of each.

use serde::Serialize;

use super::{PublicKey, Trust};
use crate::record::Digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Role {
    /// The machine has its private half.
    Own,
    /// It had, until the key was rotated.
    Retired,
    Trusted,
    /// Nothing that it signed counts, whenever that was.
    Revoked,
}

#[derive(Clone, Debug)]
pub(crate) struct KnownKey {
    pub name: String,
    pub role: Role,
    pub public: PublicKey,
}

/// Each key once.
#[derive(Clone, Debug, Default)]
pub(crate) struct KnownKeys(pub Vec<KnownKey>);

impl KnownKeys {
    pub fn trust(&self) -> Trust {
        let trusted = self.0.iter().filter(|key| key.role != Role::Revoked);
        Trust::new(trusted.map(|key| key.public.clone()))
    }

    pub fn role_of(&self, id: Digest) -> Option<Role> {
        Some(self.0.iter().find(|key| key.public.id() == id)?.role)
    }

    /// Of the keys that this machine signs with, or did.
    pub fn own_ids(&self) -> impl Iterator<Item = Digest> {
        let own = self.0.iter().filter(|key| key.role <= Role::Retired);
        own.map(|key| key.public.id())
    }
}
