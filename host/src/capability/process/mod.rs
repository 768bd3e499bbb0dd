//! The process capability: commands, which run outside the sandbox.

mod bytecode;
mod capture;
mod executor;
pub(super) mod outputs;
mod script;
mod session;
mod watch;

use std::io;

use tokio_util::sync::CancellationToken;

pub(super) use self::{
    bytecode::fresh_bytecode,
    executor::{Executor, InCopy},
    session::Session,
};
pub(crate) use self::{session::Confined, watch::watch};
use super::copy::run_reverted;
use crate::{
    record::{
        Payload,
        request::{Checkout, Command, Fault},
    },
    text::pattern::normalise,
};

pub(super) async fn run(
    executor: &Executor<'_>,
    command: &Command,
    checkout: Option<&Checkout>,
    stop: &CancellationToken,
) -> Result<Payload, Fault> {
    let output = match checkout {
        Some(checkout) => run_reverted(executor, command, checkout, stop).await?,
        None => {
            let folder = executor
                .world
                .root
                .resolve_within(&normalise(&command.dir))?;
            executor.execute(command, &folder, None).await?
        }
    };
    Ok(Payload {
        tail: tail(&output.merged),
        ..Payload::json(&output, output.exit.to_string())
    })
}

/// The ledger keeps this of every command, so it is short.
fn tail(output: &[u8]) -> Option<String> {
    const BYTES: usize = 2000;
    const LINES: usize = 20;
    let end = String::from_utf8_lossy(&output[output.len().saturating_sub(BYTES)..]);
    let lines: Vec<&str> = end.trim_end().lines().collect();
    (!lines.is_empty()).then(|| lines[lines.len().saturating_sub(LINES)..].join("\n"))
}

fn unprepared(error: io::Error) -> Fault {
    Fault::Unavailable(format!("cannot prepare to run a command: {error}"))
}
