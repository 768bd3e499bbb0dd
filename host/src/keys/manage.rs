//! Trusting, revoking and rotating a key.

use std::fs;

use super::{Keyring, KnownKey, PublicKey, Role};
use crate::{
    Error, Result,
    error::SystemContext,
    record::{Digest, Identity},
    system::file,
    text::{one_line, suggest},
};

/// Fewer digits of an id could be a name.
const SHORTEST_ID: usize = 6;

impl Keyring {
    /// A key that is known keeps its name, and one of our own its role too.
    pub fn add(&self, public: &PublicKey, name: &str, role: Role) -> Result<KnownKey> {
        let name = Identity::parse(name)?;
        match self
            .known()?
            .0
            .into_iter()
            .find(|key| key.public == *public)
        {
            Some(key) if key.role <= Role::Retired => Ok(key),
            Some(key) => self.give_role(&key, role),
            None => self.keep(role, &name, public),
        }
    }

    /// `wanted` is a key's name, or the start of its id.
    pub fn find(&self, wanted: &str) -> Result<KnownKey> {
        let known = self.known()?.0;
        let mut fitting = known.iter().filter(|key| {
            key.name.eq_ignore_ascii_case(wanted)
                || wanted.len() >= SHORTEST_ID && key.public.id().to_string().starts_with(wanted)
        });
        let wanted = one_line(wanted);
        match (fitting.next(), fitting.next()) {
            (Some(key), None) => Ok(key.clone()),
            (Some(_), Some(_)) => Err(Error::Usage(format!(
                "several keys go by `{wanted}`; give the id that `donegate key list` shows"
            ))),
            (None, _) => Err(Error::Usage(format!(
                "there is no key `{wanted}`; {}",
                suggest(&wanted, known.iter().map(|key| &*key.name))
            ))),
        }
    }

    pub fn revoke(&self, key: &KnownKey) -> Result<KnownKey> {
        if key.role == Role::Own {
            return Err(Error::Usage(format!(
                "this machine signs with that key; run `donegate key rotate --as {}` first",
                key.name
            )));
        }
        self.give_role(key, Role::Revoked)
    }

    fn give_role(&self, key: &KnownKey, role: Role) -> Result<KnownKey> {
        let kept = self.keep(role, &key.name, &key.public)?;
        for other in Role::PUBLIC.into_iter().filter(|&other| other != role) {
            self.forget(other, key.public.id())?;
        }
        Ok(kept)
    }

    /// Gives the old key. Its public half is on disk before its private half goes.
    pub fn rotate(&self, identity: &Identity) -> Result<KnownKey> {
        let path = self.path(identity);
        if !path.exists() {
            return Err(Error::Usage(format!("`{identity}` has no key to rotate")));
        }
        let old = self.key(identity)?.public;
        let name = format!("{identity}-{}", old.id().short());
        let retired = self.keep(Role::Retired, &name, &old)?;
        fs::remove_file(&path).system_context(format_args!("remove {}", path.display()))?;
        self.key(identity)?;
        Ok(retired)
    }

    /// A name that another key has gets this one's id after it.
    fn keep(&self, role: Role, name: &str, public: &PublicKey) -> Result<KnownKey> {
        let known = self.known()?.0;
        let mut name = name.to_owned();
        if known
            .iter()
            .any(|key| key.name == name && key.public != *public)
        {
            name += &format!("-{}", public.id().short());
        }
        let path = self.public_path(role, &name);
        file::create_once(&path, |draft| fs::write(draft, public.to_pem()))
            .system_context(format_args!("write {}", path.display()))?;
        Ok(KnownKey {
            name,
            role,
            public: public.clone(),
        })
    }

    fn forget(&self, role: Role, id: Digest) -> Result<()> {
        for key in self.public(role)? {
            if key.public.id() == id {
                let path = self.public_path(role, &key.name);
                fs::remove_file(&path).system_context(format_args!("remove {}", path.display()))?;
            }
        }
        Ok(())
    }
}
