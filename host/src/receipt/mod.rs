//! Receipts: a tick as its signed statements, and verifying one offline.

mod feedback;
mod tick;
mod verify;

#[cfg(feature = "cli")]
pub(crate) use self::verify::MAX_RECEIPT;
pub use self::{tick::Tick, verify::Verifier};
