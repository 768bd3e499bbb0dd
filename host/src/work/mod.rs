//! What can be done with a contract besides running a tick, and the answers that it gives.

pub(crate) mod approval;
#[cfg(feature = "cli")]
pub(crate) mod event;
pub(crate) mod item;
pub(crate) mod replay;
#[cfg(feature = "cli")]
pub(crate) mod share;
pub(crate) mod status;
pub(crate) mod task;
#[cfg(feature = "cli")]
pub(crate) mod trial;
#[cfg(feature = "cli")]
pub(crate) mod turn;

#[cfg(feature = "cli")]
pub(crate) use crate::{
    sandbox::Run,
    tick::{Plan, PlannedCheck},
};
