//! Receipts: a tick as its signed statements, and verifying one offline.

mod feedback;
mod tick;
mod verify;

pub use self::{tick::Tick, verify::Verifier};
