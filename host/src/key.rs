//! Ed25519 keys: one for each identity, made on first use.

use std::{fs, io};

use ed25519_dalek::{
    Signature, Signer as _, SigningKey, VerifyingKey,
    pkcs8::{
        DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
        spki::der::pem::LineEnding,
    },
};
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result,
    digest::Digest,
    error::SystemContext,
    name::Identity,
    system::{State, file, random},
};

/// A key that receipts are verified against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    key: VerifyingKey,
    id: Digest,
}

impl PublicKey {
    fn new(key: VerifyingKey) -> Self {
        let der = key
            .to_public_key_der()
            .expect("an Ed25519 key has a DER form");
        Self {
            key,
            id: Digest::of(der.as_bytes()),
        }
    }

    /// Reads the SPKI PEM that `donegate key show` prints.
    ///
    /// # Errors
    /// [`Error::Usage`] when the text is no Ed25519 public key.
    pub fn from_pem(pem: &str) -> Result<Self> {
        let key = VerifyingKey::from_public_key_pem(&tidy(pem));
        key.map(Self::new).map_err(|_| {
            Error::Usage(
                "that is no Ed25519 public key in PEM; `donegate key show` prints one".into(),
            )
        })
    }

    /// The key as SPKI PEM, which OpenSSL reads.
    pub fn to_pem(&self) -> String {
        self.key
            .to_public_key_pem(LineEnding::LF)
            .expect("an Ed25519 key has a PEM form")
    }

    /// The SHA-256 of the key's SPKI DER.
    pub(crate) fn id(&self) -> Digest {
        self.id
    }

    pub(crate) fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature)
            .is_ok_and(|signature| self.key.verify_strict(message, &signature).is_ok())
    }
}

/// Who signed a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Signer {
    pub name: Identity,
    pub key: Digest,
}

pub(crate) struct Key {
    name: Identity,
    secret: SigningKey,
    pub public: PublicKey,
}

impl Key {
    pub fn open(state: &State, name: &Identity) -> Result<Self> {
        let path = state.keys().join(format!("{name}.pem"));
        file::create_once(&path, |draft| {
            // PKCS #8 version 1, without the public half: the form that OpenSSL reads.
            let pair = KeypairBytes {
                secret_key: random().map_err(io::Error::other)?,
                public_key: None,
            };
            fs::write(
                draft,
                pair.to_pkcs8_pem(LineEnding::LF)
                    .map_err(io::Error::other)?,
            )
        })
        .system_context(format_args!("make the key {}", path.display()))?;
        let action = format!("read the key {} (restore it from a backup)", path.display());
        let secret =
            SigningKey::from_pkcs8_pem(&tidy(&fs::read_to_string(&path).system_context(&action)?))
                .system_context(&action)?;
        Ok(Self {
            name: name.clone(),
            public: PublicKey::new(secret.verifying_key()),
            secret,
        })
    }

    pub fn signer(&self) -> Signer {
        Signer {
            name: self.name.clone(),
            key: self.public.id,
        }
    }

    pub fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.secret.sign(message).to_vec()
    }
}

/// The public half of every key in the state folder.
pub(crate) fn own_keys(state: &State) -> Result<Vec<PublicKey>> {
    let entries = match fs::read_dir(state.keys()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.system_context("list the keys")?,
    };
    let names = entries.flatten().filter_map(|entry| {
        Identity::parse(entry.file_name().to_str()?.strip_suffix(".pem")?).ok()
    });
    let present = names.filter(|name| state.keys().join(format!("{name}.pem")).exists());
    present
        .map(|name| Ok(Key::open(state, &name)?.public))
        .collect()
}

/// Secret stores and editors add blank lines, indents and CRLF, which a strict PEM reader refuses.
fn tidy(pem: &str) -> String {
    pem.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}
