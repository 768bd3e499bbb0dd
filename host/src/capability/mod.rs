//! The one path from a probe to the world. Every request is authorised, metered,
//! performed and recorded here, and a replay swaps out only the performing.

mod authorise;
mod broker;
mod confine;
mod copy;
mod files;
pub(crate) mod freshness;
mod git;
mod http;
mod launch;
mod moment;
mod perform;
mod process;
mod sql;
mod tape;
pub(crate) mod workspace;
mod world;

#[cfg(feature = "cli")]
pub(crate) use self::{broker::Stubs, git::head};
pub(crate) use self::{
    broker::{Broker, Clock, Flood, Recording, Source},
    confine::Hint,
    files::Root,
    git::Repository,
    launch::User,
    tape::Tape,
    world::{Access, World},
};
use crate::{
    record::{
        Payload,
        request::{Fault, Request},
    },
    text::units::show_size,
};

/// An answer, if it fits in what a check has left.
fn within(allowance: u64, request: &Request, payload: Payload) -> Result<Payload, Fault> {
    if payload.bytes.len() as u64 > allowance {
        return Err(too_large(&request.to_string(), allowance));
    }
    Ok(payload)
}

fn too_large(what: &str, allowance: u64) -> Fault {
    Fault::TooLarge(format!(
        "{what} gives more than the {} left to this check; raise `limits.read` or `limits.memory`",
        show_size(allowance)
    ))
}
