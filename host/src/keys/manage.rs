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
    /// A key that is trusted already keeps its name and role.
    pub fn add_trusted(&self, public: &PublicKey, name: &str) -> Result<KnownKey> {
        let name = Identity::parse(name)?;
        let mut known = self.known()?.0.into_iter();
        if let Some(key) = known.find(|key| key.public == *public && key.role != Role::Revoked) {
            return Ok(key);
        }
        self.forget(Role::Revoked, public.id())?;
        self.keep(Role::Trusted, &name, public)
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
        match key.role {
            Role::Own => Err(Error::Usage(format!(
                "this machine signs with that key; run `donegate key rotate --as {}` first",
                key.name
            ))),
            Role::Revoked => Ok(key.clone()),
            Role::Retired | Role::Trusted => {
                let revoked = self.keep(Role::Revoked, &key.name, &key.public)?;
                self.forget(Role::Retired, key.public.id())?;
                self.forget(Role::Trusted, key.public.id())?;
                Ok(revoked)
            }
        }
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
