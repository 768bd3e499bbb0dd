//! The sandbox: the only module that knows wasmtime.

mod budget;
mod cache;
mod compile;
mod console;
mod engine;
mod failure;
mod imports;
mod limiter;
mod loader;
mod precompiled;
mod probe;
mod run;
mod wasi;

use std::sync::Arc;

use once_cell::sync::OnceCell;
use tokio::sync::Semaphore;

pub use self::compile::compile_if_asked;
#[cfg(feature = "cli")]
pub use self::precompiled::use_precompiled;
pub(crate) use self::{
    budget::MemoryBudget,
    loader::{LoadError, Loader},
    probe::{Probe, Run},
    run::Job,
};
use crate::{Result, system::State};

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "probe",
        imports: { default: async | trappable },
        exports: { default: async },
    });
}

pub(crate) struct Sandbox {
    /// A run holds one. The engine has room for this many and a few to spare.
    pub permits: Semaphore,
    concurrency: u32,
    state: State,
    pooled: OnceCell<Arc<Loader>>,
    /// Only in a process that ends after its tick.
    unpooled: Option<OnceCell<Arc<Loader>>>,
}

impl Sandbox {
    pub fn new(state: State, concurrency: u32, is_one_shot: bool) -> Self {
        Self {
            permits: Semaphore::new(concurrency as usize),
            concurrency,
            state,
            pooled: OnceCell::new(),
            unpooled: is_one_shot.then(OnceCell::new),
        }
    }

    /// The engine starts here, so that a command which runs no probe does not pay for it.
    pub fn loader(&self) -> Result<&Arc<Loader>> {
        self.pooled
            .get_or_try_init(|| Loader::new(&self.state, Some(self.concurrency)).map(Arc::new))
    }

    /// Setting a pool up and tearing it down takes longer than it saves a few runs. But it also
    /// bounds how many memories, tables and modules a probe has, so no stranger's goes without.
    pub fn loader_for_a_few_builtins(&self) -> Result<&Arc<Loader>> {
        match &self.unpooled {
            Some(loader) => loader.get_or_try_init(|| Loader::new(&self.state, None).map(Arc::new)),
            None => self.loader(),
        }
    }
}
