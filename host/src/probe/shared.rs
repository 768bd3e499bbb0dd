//! A probe from a registry: what a lock says of it, its publisher's signature, and the local store.

use std::path::PathBuf;

use super::Reference;
use crate::{
    PublicKey,
    keys::Trust,
    record::{Digest, Envelope, Lock, Locked, Published},
    system::State,
    text::show_argv,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Shared {
    pub reference: Reference,
    pub locked: Option<Locked>,
}

/// A check's `publisher`.
#[derive(Clone, Debug)]
pub(crate) struct Publisher {
    /// As it is written.
    pub file: String,
    pub key: PublicKey,
}

impl Shared {
    /// `file` is the one that names it.
    pub fn require_locked(&self, file: &str) -> Result<&Locked, String> {
        self.locked.as_ref().ok_or_else(|| {
            let lock = Lock::path_for(file.rsplit('/').next().unwrap_or(file));
            let argument = if lock == "done.lock" {
                String::new()
            } else {
                format!(" {}", show_argv(&[file.into()]))
            };
            format!(
                "{} is not in {lock}; run `donegate probe update{argument}`",
                self.reference
            )
        })
    }
}

impl Publisher {
    /// What it has signed of a component, if that is this one, under this name.
    pub fn verify(&self, reference: &Reference, locked: &Locked) -> Result<Published, String> {
        let Self { file, key } = self;
        let Some(envelope) = &locked.signature else {
            return Err(format!(
                "{reference} has no signature, and `publisher` asks for one; \
                 its publisher signs it with `donegate probe push`"
            ));
        };
        let trust = Trust::new([key.clone()]);
        let signed = serde_json::from_str::<Envelope>(envelope)
            .ok()
            .and_then(|envelope| envelope.open(|signed| trust.signer_of(signed).is_ok()).ok());
        let Some((published, _)) = signed.and_then(|signed| trust.open::<Published>(&signed).ok())
        else {
            return Err(format!(
                "{reference} is not signed by the publisher in {file}; \
                 ask them for what their `donegate key show` prints"
            ));
        };
        if (&*published.name, published.sha256) != (reference.name(), locked.sha256) {
            return Err(format!(
                "{reference} carries a signature that its publisher made for another probe or \
                 another name; ask them to push it again"
            ));
        }
        Ok(published)
    }
}

/// Where a fetched component is kept.
pub(crate) fn stored(state: &State, sha256: Digest) -> PathBuf {
    state.probes().join(format!("{sha256}.wasm"))
}
