//! The sandbox: the only module that knows wasmtime.

mod cache;
mod compile;
mod engine;
mod image;
mod imports;
mod limiter;
mod probe;
mod run;
mod wasi;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
};

use wasmtime::{Engine, component::Linker};

pub use self::compile::compile_if_asked;
use self::{cache::Cache, run::Guest};
pub(crate) use self::{
    probe::{LoadError, Probe},
    run::{Job, Run},
};
use crate::{Result, error::SystemContext, record::Digest, system::State};

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "probe",
        imports: { default: async | trappable },
        exports: { default: async },
    });
}

pub(crate) struct Sandbox {
    engine: Engine,
    /// Our own imports, which are all that a built-in has.
    own_linker: Linker<Guest>,
    /// With WASI too. Defining that takes a millisecond, so it waits for a probe that needs it.
    wasi_linker: OnceLock<wasmtime::Result<Linker<Guest>>>,
    cache: Cache,
    loaded: Mutex<HashMap<Digest, Arc<tokio::sync::OnceCell<Arc<Probe>>>>>,
}

impl Sandbox {
    pub fn new(state: &State, concurrency: u32) -> Result<Self> {
        let engine = engine::new(concurrency).system_context("start the WebAssembly engine")?;
        let mut own_linker = Linker::new(&engine);
        imports::link(&mut own_linker).system_context("define the probe interface")?;
        Ok(Self {
            cache: Cache::open(state, &engine)?,
            engine,
            own_linker,
            wasi_linker: OnceLock::new(),
            loaded: Mutex::default(),
        })
    }
}
