//! donegate makes "done" something that code mints from evidence.
//!
//! A [`Contract`] names every criterion. A [`Gate`] runs a sandboxed WebAssembly
//! probe for each, signs the results, folds them into one [`Verdict`] and writes
//! the [`Tick`] to its ledger. A [`Verifier`] checks the tick's receipt anywhere.
//!
//! ```
//! use donegate::{Capability, Check, Contract, Gate, Verifier};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (project, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let (project, state) = (project.path(), state.path());
//! let contract = Contract::builder("release", project)
//!     .check(Check::new("pushed", "git-remote").with("tag", "v${version}"))
//!     .build()?;
//! let gate = Gate::builder().home(state).deny(Capability::Run).open()?;
//!
//! let tick = gate.tick(&contract).var("version", "1.2.0").run_blocking()?;
//! assert!(!tick.is_done(), "nothing was pushed");
//! println!("{}", tick.feedback());
//!
//! let verifier = Verifier::new([gate.public_key()?]).contract(&contract);
//! assert!(verifier.verify(&tick.receipt()).is_err());
//! # Ok(()) }
//! ```
//!
//! In async code, [`TickBuilder::run`] takes the place of `run_blocking`, and any
//! number of ticks may run at once. A program that runs other people's probes
//! should call [`compile_if_asked`] first thing in `main`.
//!
//! The gate does all else that the command line does with a contract: [`Gate::status`],
//! [`Gate::approve`], [`Gate::history`], [`Gate::replay`], [tasks](Gate::propose_task) and
//! [items](Gate::open_item).
//!
//! The default feature, `cli`, is the `donegate` binary. An embedder can turn it off.

#![warn(missing_docs)]

#[cfg(not(unix))]
compile_error!(
    "donegate needs a Unix: it relies on process groups and file modes. On Windows, use WSL."
);

// docs/architecture.md says what each module does, and which may import which.
mod capability;
mod contract;
mod error;
mod gate;
mod keys;
mod ledger;
mod probe;
mod receipt;
mod record;
mod sandbox;
mod system;
mod text;
mod tick;
mod turn;
mod work;

#[cfg(feature = "cli")]
mod author;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod hook;
#[cfg(feature = "cli")]
mod mcp;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "cli")]
mod rpc;
#[cfg(feature = "cli")]
mod serve;
#[cfg(feature = "cli")]
mod ui;

pub use crate::{
    contract::{Check, Contract, ContractBuilder},
    error::{ContractError, Error, Result},
    gate::{Gate, GateBuilder},
    keys::PublicKey,
    ledger::TickFilter,
    receipt::{Tick, Verifier},
    record::{
        Capability, CheckResult, Confinement, ContractPath, Event, EventKind, Finding, Location,
        Origin, Reason, Status, TickId, Verdict,
    },
    sandbox::compile_if_asked,
    system::task::block_on,
    tick::{Cancel, Progress, Task, TickBuilder},
    work::{
        approval::{Approved, Proposal},
        item::{Closing, Item, ItemState},
        replay::Replay,
        status::{Standing, StatusReport},
        task::TaskProposal,
    },
};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use crate::{gate::Sample, sandbox::use_precompiled};
