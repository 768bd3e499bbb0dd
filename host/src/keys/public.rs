//! The public half of a key.

use ed25519_dalek::{
    Signature, VerifyingKey,
    pkcs8::{DecodePublicKey, EncodePublicKey, spki::der::pem::LineEnding},
};

use super::tidy;
use crate::{Error, Result, record::Digest};

/// A key that receipts are verified against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    key: VerifyingKey,
    id: Digest,
}

impl PublicKey {
    pub(super) fn new(key: VerifyingKey) -> Self {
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
        match VerifyingKey::from_public_key_pem(&tidy(pem)) {
            Ok(key) => Ok(Self::new(key)),
            Err(_) => Err(Error::Usage(
                "that is no Ed25519 public key in PEM; `donegate key show` prints one".into(),
            )),
        }
    }

    /// Reads what `--key` was given: a file, whose path starts at `folder`, or the PEM
    /// itself, which a secret store hands out more easily.
    #[cfg(feature = "cli")]
    pub(crate) fn from_argument(
        argument: &std::path::Path,
        folder: &std::path::Path,
    ) -> Result<Self> {
        if let Some(pem) = argument
            .to_str()
            .filter(|text| text.starts_with("-----BEGIN"))
        {
            return Self::from_pem(pem);
        }
        let path = folder.join(argument);
        Self::from_pem(&crate::system::file::read_text(&path)?)
            .map_err(|error| Error::Usage(format!("{}: {error}", path.display())))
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

    pub(super) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature)
            .is_ok_and(|signature| self.key.verify_strict(message, &signature).is_ok())
    }
}
