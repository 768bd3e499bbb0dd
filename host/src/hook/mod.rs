//! The stop hook of agent harnesses: answering it, installing it, and proving that it blocks.
//! It runs no contract that has not been approved.

mod answer;
mod budget;
pub(crate) mod doctor;
mod harness;
mod install;
mod judge;
mod objection;
pub(crate) mod payload;
mod scope;
mod stop;
mod turn;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

pub(crate) use self::{
    budget::Budget,
    harness::Harness,
    install::{Program, SettingsFile},
    objection::{Cause, Objection},
    stop::answer,
};
use crate::{Capability, serve::Client};

pub(crate) const DEFAULT_BUDGET: u32 = 5;

/// The flags of `donegate hook`.
#[derive(Clone, Default)]
pub(crate) struct Options {
    pub contract: Option<PathBuf>,
    pub vars: BTreeMap<String, String>,
    pub deadline: Option<Duration>,
    pub budget: u32,
    pub exit_code: bool,
    pub is_start: bool,
    pub server: Option<Client>,
    pub denied: Vec<Capability>,
}

/// Our own deadline, within a harness's: there must be time left to stop the
/// checks, record the tick and answer.
fn deadline_within(timeout: Duration) -> Duration {
    timeout
        .saturating_sub(Duration::from_secs(5))
        .max(timeout / 2)
}
