//! The public keys that a machine knows, and what it makes of each.

use serde::{Deserialize, Serialize};

use super::{PublicKey, Trust};
use crate::record::Digest;

/// From the most trusted down.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Role {
    /// The machine has its private half.
    Own,
    /// It had, until the key was rotated.
    Retired,
    Trusted,
    /// Its entries are listed and counted, and decide nothing: they approve nothing, and are no base.
    Reporting,
    /// Nothing that it signed counts, whenever that was.
    Revoked,
}

impl Role {
    /// Those that have a folder. If a key is in several, the first counts.
    pub const PUBLIC: [Self; 4] = [Self::Revoked, Self::Retired, Self::Reporting, Self::Trusted];
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct KnownKey {
    pub name: String,
    pub role: Role,
    #[serde(with = "pem")]
    pub public: PublicKey,
}

/// Each key once, by role and name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct KnownKeys(pub Vec<KnownKey>);

impl KnownKeys {
    /// The keys whose entries can decide something.
    pub fn trust(&self) -> Trust {
        self.up_to(Role::Trusted)
    }

    /// With those whose entries are only reported.
    pub fn trust_for_reports(&self) -> Trust {
        self.up_to(Role::Reporting)
    }

    fn up_to(&self, last: Role) -> Trust {
        let keys = self.0.iter().filter(|key| key.role <= last);
        Trust::new(keys.map(|key| key.public.clone()))
    }

    /// The keys as they were `then`, with those that this machine has made since.
    pub(super) fn held_to(mut self, then: &Self) -> Self {
        let is_new = |key: &KnownKey| then.role_of(key.public.id()).is_none();
        self.0
            .retain(|key| key.role <= Role::Retired && is_new(key));
        self.0.extend(then.0.iter().cloned());
        self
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

mod pem {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    use super::PublicKey;

    pub fn serialize<S: Serializer>(key: &PublicKey, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&key.to_pem())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<PublicKey, D::Error> {
        PublicKey::from_pem(&String::deserialize(from)?).map_err(Error::custom)
    }
}
