//! What we need of the machine, apart from anything that a probe asks for.

pub(crate) mod cache;
pub(crate) mod database;
pub(crate) mod file;
pub(crate) mod http;
mod repository;
mod stamp;
mod state;
pub(crate) mod task;
pub(crate) mod tls;
mod way;
mod work_tree;

#[cfg(feature = "cli")]
pub(crate) use self::repository::server_repository;
pub(crate) use self::{
    stamp::{Stamp, Witness},
    state::State,
    way::Way,
    work_tree::WorkTree,
};
use crate::{Result, error::SystemContext};

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).system_context("get random bytes")?;
    Ok(bytes)
}

pub(crate) fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}
