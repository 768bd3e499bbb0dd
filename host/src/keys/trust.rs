//! Opening a signed record: its signature is checked first, and only then are
//! the bytes that it covers parsed.

use super::PublicKey;
use crate::{
    Error, Result,
    error::require,
    record::{Digest, Link, Predicate, Signed, statement},
};

/// The keys whose records count. A record never adds to them.
#[derive(Clone, Debug)]
pub(crate) struct Trust {
    pub keys: Vec<PublicKey>,
}

impl Trust {
    pub fn new(keys: impl IntoIterator<Item = PublicKey>) -> Self {
        Self {
            keys: keys.into_iter().collect(),
        }
    }

    pub fn ids(&self) -> Vec<String> {
        self.keys.iter().map(|key| key.id().into()).collect()
    }

    pub fn has(&self, id: Digest) -> bool {
        self.keys.iter().any(|key| key.id() == id)
    }

    /// The record, and the key that signed it.
    pub fn open<P: Predicate>(&self, signed: &Signed) -> Result<(P, &PublicKey)> {
        let key = self.signer_of(signed)?;
        Ok((statement::read(&signed.payload)?, key))
    }

    /// The type and the link of a ledger entry of any kind.
    pub fn open_link(&self, signed: &Signed) -> Result<(String, Link)> {
        let key = self.signer_of(signed)?;
        let (kind, link) = statement::read_link(&signed.payload)?;
        require!(
            link.signer.key == key.id(),
            "it names another signer than the one who signed it"
        );
        Ok((kind, link))
    }

    pub fn signer_of(&self, signed: &Signed) -> Result<&PublicKey> {
        let message = Signed::message(&signed.payload);
        let hinted = self.keys.iter().find(|key| Some(key.id()) == signed.key);
        let mut keys = hinted.into_iter().chain(&self.keys);
        let signer = keys.find(|key| key.has_signed(&message, &signed.signature));
        signer.ok_or_else(|| {
            Error::Refused(match hinted {
                Some(_) => "its signature does not match: it was edited after it was signed".into(),
                None => "no trusted key signed it; --key, or `donegate key trust`, \
                         takes what `donegate key show` prints for its signer"
                    .into(),
            })
        })
    }
}
