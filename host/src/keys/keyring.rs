//! The keys in the state folder: one for each identity, made on first use.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use ed25519_dalek::{
    SigningKey,
    pkcs8::{DecodePrivateKey, EncodePrivateKey, KeypairBytes, spki::der::pem::LineEnding},
};

use super::{Key, Trust, tidy};
use crate::{
    Result,
    error::SystemContext,
    record::Identity,
    system::{State, file, random},
};

#[derive(Clone)]
pub(crate) struct Keyring {
    folder: PathBuf,
}

impl Keyring {
    pub fn new(state: &State) -> Self {
        Self {
            folder: state.keys(),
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

    /// A machine trusts its own keys.
    pub fn trust(&self) -> Result<Trust> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Trust::new([])),
            entries => entries.system_context("list the keys")?,
        };
        let mut keys = Vec::new();
        for identity in entries.flatten().filter_map(|entry| identity_of(&entry)) {
            // `Ada.pem` is not `ada`'s file, and reading must make no key.
            if self.path(&identity).exists() {
                keys.push(self.key(&identity)?.public);
            }
        }
        Ok(Trust::new(keys))
    }

    pub(super) fn path(&self, identity: &Identity) -> PathBuf {
        self.folder.join(format!("{identity}.pem"))
    }
}

fn identity_of(entry: &fs::DirEntry) -> Option<Identity> {
    Identity::parse(entry.file_name().to_str()?.strip_suffix(".pem")?).ok()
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
