//! Ed25519 keys: the one that signs, and the public ones that are trusted.

mod keyring;
mod known;
#[cfg(feature = "cli")]
mod manage;
mod public;
mod signer;
mod trust;

pub use self::public::PublicKey;
pub(crate) use self::{
    keyring::Keyring,
    known::{KnownKey, KnownKeys, Role},
    signer::{Key, Signer},
    trust::Trust,
};

/// Secret stores and editors add blank lines, indents and CRLF, which a strict PEM reader refuses.
fn tidy(pem: &str) -> String {
    let lines: Vec<&str> = pem
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    lines.join("\n")
}
