//! The keys in the state folder: a private one for each identity, made on first use, and below
//! those a folder of public ones for each other role.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use ed25519_dalek::{
    SigningKey,
    pkcs8::{DecodePrivateKey, EncodePrivateKey, KeypairBytes, spki::der::pem::LineEnding},
};

use super::{Key, KnownKey, KnownKeys, PublicKey, Role, Trust, tidy};
use crate::{
    Error, Result,
    error::SystemContext,
    record::Identity,
    system::{State, file, random},
    text,
};

#[derive(Clone)]
pub(crate) struct Keyring {
    folder: PathBuf,
    /// The keys of some earlier time, which decide in place of today's.
    pub held: Option<KnownKeys>,
}

impl Keyring {
    pub fn new(state: &State) -> Self {
        Self {
            folder: state.keys(),
            held: None,
        }
    }

    pub fn key(&self, identity: &Identity) -> Result<Key> {
        let path = self.path(identity);
        file::create_once(&path, generate)
            .system_context(format_args!("make the key {}", path.display()))?;
        let action = format!("read the key {} (restore it from a backup)", path.display());
        let pem = fs::read_to_string(&path).system_context(&action)?;
        let secret = SigningKey::from_pkcs8_pem(&tidy(&pem)).system_context(&action)?;
        Ok(Key::new(identity.clone(), secret))
    }

    pub fn trust(&self) -> Result<Trust> {
        Ok(self.known()?.trust())
    }

    pub fn known(&self) -> Result<KnownKeys> {
        let mut keys = self.own()?;
        for role in Role::PUBLIC {
            keys.extend(self.public(role)?);
        }
        let mut seen = HashSet::new();
        keys.retain(|key| seen.insert(key.public.id()));
        keys.sort_by(|one, other| (one.role, &one.name).cmp(&(other.role, &other.name)));
        Ok(match &self.held {
            Some(then) => KnownKeys(keys).held_to(then),
            None => KnownKeys(keys),
        })
    }

    fn own(&self) -> Result<Vec<KnownKey>> {
        let mut keys = Vec::new();
        for name in pem_names(&self.folder)? {
            // `Ada.pem` is not `ada`'s file, and reading must make no key.
            if let Ok(identity) = Identity::parse(&name)
                && self.path(&identity).exists()
            {
                keys.push(KnownKey {
                    name,
                    role: Role::Own,
                    public: self.key(&identity)?.public,
                });
            }
        }
        Ok(keys)
    }

    pub(super) fn public(&self, role: Role) -> Result<Vec<KnownKey>> {
        let mut keys = Vec::new();
        for name in pem_names(&self.folder.join(role.to_string()))? {
            let path = self.public_path(role, &name);
            let public = read_public(&path).system_context(format_args!(
                "read the key {} (mend or remove it)",
                path.display()
            ))?;
            keys.push(KnownKey { name, role, public });
        }
        Ok(keys)
    }

    pub(super) fn path(&self, identity: &Identity) -> PathBuf {
        self.folder.join(format!("{identity}.pem"))
    }

    pub(super) fn public_path(&self, role: Role, name: &str) -> PathBuf {
        self.folder.join(format!("{role}/{name}.pem"))
    }
}

/// In order, and without the ending.
fn pem_names(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.system_context("list the keys")?,
    };
    let mut names: Vec<String> = entries
        .flatten()
        .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".pem")?.into()))
        .filter(|name: &String| !name.starts_with('.'))
        .collect();
    names.sort();
    Ok(names)
}

fn read_public(path: &Path) -> Result<PublicKey> {
    let bytes = fs::read(path).map_err(|error| Error::Usage(error.to_string()))?;
    PublicKey::from_pem(&text::decode(&bytes).map_err(Error::Usage)?)
}

fn generate(path: &Path) -> io::Result<()> {
    // PKCS #8 version 1, without the public half: the form that OpenSSL reads.
    let pair = KeypairBytes {
        secret_key: random().map_err(io::Error::other)?,
        public_key: None,
    };
    fs::write(
        path,
        pair.to_pkcs8_pem(LineEnding::LF)
            .map_err(io::Error::other)?,
    )
}
