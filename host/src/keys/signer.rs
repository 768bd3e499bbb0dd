//! Signing records.

use std::path::PathBuf;

use ed25519_dalek::{Signer as _, SigningKey};
use once_cell::sync::OnceCell;

use super::{Keyring, PublicKey};
use crate::{
    Result,
    record::{Identity, Predicate, Signed, SignerId, statement},
};

/// An identity, whose key is read or made when it is first needed.
pub(crate) struct Signer {
    pub identity: Identity,
    keyring: Keyring,
    key: OnceCell<Key>,
}

impl Signer {
    pub fn new(keyring: Keyring, identity: Identity) -> Self {
        Self {
            identity,
            keyring,
            key: OnceCell::new(),
        }
    }

    /// Where the key would be made, if there is none yet.
    pub fn missing(&self) -> Option<PathBuf> {
        let path = self.keyring.path(&self.identity);
        (self.key.get().is_none() && !path.exists()).then_some(path)
    }

    pub fn key(&self) -> Result<&Key> {
        self.key
            .get_or_try_init(|| self.keyring.key(&self.identity))
    }
}

#[derive(Clone)]
pub(crate) struct Key {
    identity: Identity,
    secret: SigningKey,
    pub public: PublicKey,
}

impl Key {
    pub fn new(identity: Identity, secret: SigningKey) -> Self {
        Self {
            identity,
            public: PublicKey::new(secret.verifying_key()),
            secret,
        }
    }

    pub fn id(&self) -> SignerId {
        SignerId {
            name: self.identity.clone(),
            key: self.public.id(),
        }
    }

    pub fn sign(&self, record: &impl Predicate) -> Signed {
        let payload = statement::write(record);
        let signature = self.secret.sign(&Signed::message(&payload)).to_vec();
        Signed {
            payload,
            key: Some(self.public.id()),
            signature,
        }
    }
}
