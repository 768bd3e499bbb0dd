//! From a component's bytes to a probe that is compiled, linked and described.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use tokio::sync::OnceCell;
use wasmtime::{
    Engine,
    component::{Component, Linker},
};

use super::{
    MemoryBudget, Probe,
    bindings::ProbePre,
    cache::Cache,
    compile::{compile, compile_builtin},
    engine, imports, precompiled,
    probe::Description,
    run::{Guest, Linked},
    wasi,
};
use crate::{
    Reason,
    error::SystemContext,
    probe::Code,
    record::{Digest, Limits, Outcome},
    system::{
        State,
        task::{blocking, lock},
    },
};

/// Past this many probes, a long-lived host lets go of the ones that are not in use.
const MAX_LOADED: usize = 64;

/// Filled by the first load of a digest, which any others wait for.
type Slot = Arc<OnceCell<Arc<Probe>>>;

pub(crate) struct Loader {
    engine: Engine,
    /// Our own imports, which are all that a built-in has.
    own_linker: Linker<Guest>,
    /// With WASI too. Defining that takes a millisecond, so it waits for a probe that needs it.
    wasi_linker: OnceLock<wasmtime::Result<Linker<Guest>>>,
    cache: Cache,
    loaded: Mutex<HashMap<Digest, Slot>>,
}

pub(crate) enum LoadError {
    /// It is no probe, which is the contract's mistake.
    Unusable(String),
    /// It misbehaved or met a limit, which blocks its checks alone.
    Blocked(Outcome),
}

impl LoadError {
    pub(super) fn blocked(reason: Reason, message: &str) -> Self {
        Self::Blocked(Outcome::blocked(reason, message))
    }
}

impl Loader {
    pub(super) fn new(state: &State, pooled: Option<u32>) -> crate::Result<Self> {
        let engine = engine::new(pooled).system_context("start the WebAssembly engine")?;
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

    /// `compiling` is called if the probe is not in memory, the binary or the cache.
    pub async fn load(
        self: &Arc<Self>,
        code: &Code,
        limits: Limits,
        budget: &MemoryBudget,
        compiling: impl FnOnce(),
    ) -> Result<Arc<Probe>, LoadError> {
        let slot = self.slot(code.digest);
        let probe = slot.get_or_try_init(async || {
            let (loader, wanted) = (self.clone(), code.clone());
            let probe = match blocking(move || loader.load_cached(&wanted)).await? {
                Some(probe) => probe,
                None => self.load_afresh(code, limits, budget, compiling).await?,
            };
            Ok(Arc::new(probe))
        });
        probe.await.cloned()
    }

    fn slot(&self, digest: Digest) -> Slot {
        let mut loaded = lock(&self.loaded);
        if loaded.len() > MAX_LOADED {
            loaded.retain(|_, slot| Arc::strong_count(slot) > 1);
        }
        loaded.entry(digest).or_default().clone()
    }

    fn load_cached(&self, code: &Code) -> Result<Option<Probe>, LoadError> {
        let compiled = precompiled::load(&self.engine, code.digest)
            .or_else(|| self.cache.load(&self.engine, code.digest));
        let Some((component, description)) = compiled else {
            return Ok(None);
        };
        Probe::new(&code.probe, description, self.link(&component)?).map(Some)
    }

    async fn load_afresh(
        &self,
        code: &Code,
        limits: Limits,
        budget: &MemoryBudget,
        compiling: impl FnOnce(),
    ) -> Result<Probe, LoadError> {
        let bytes = code.bytes().map_err(LoadError::Unusable)?;
        check_header(&bytes).map_err(LoadError::Unusable)?;
        compiling();
        tracing::debug!(probe = code.probe.name(), size = code.size, "compiling");
        // A contract's limits are for its checks and for strangers, not for loading our own probes.
        let (native, limits) = if code.probe.is_builtin() {
            (compile_builtin(bytes).await?, Limits::default())
        } else {
            let deadline = Duration::from_millis(limits.compile_ms);
            (compile(&self.engine, bytes, deadline).await?, limits)
        };
        // SAFETY: wasmtime has just compiled these bytes, here or in our own child process, and
        // checks that they fit this engine.
        let component =
            unsafe { Component::deserialize(&self.engine, &native) }.map_err(too_big)?;
        let (linked, description) = self.describe(&component, limits, budget).await?;
        let probe = Probe::new(&code.probe, description, linked)?;
        self.cache.store(code.digest, native, &probe.description);
        Ok(probe)
    }

    /// The archive of these probes for `target`, which must be this machine's: each is run.
    #[cfg(feature = "cli")]
    pub async fn precompile(&self, probes: &[Code], target: &str) -> wasmtime::Result<Vec<u8>> {
        let baseline = engine::baseline(target)?;
        let limits = Limits::default();
        let budget = MemoryBudget::new(limits.memory);
        let mut archive = precompiled::Archive::default();
        for code in probes {
            let bytes = code.bytes().map_err(wasmtime::Error::msg)?;
            let native = baseline.precompile_component(&bytes)?;
            // SAFETY: wasmtime has just compiled these bytes, and checks that they fit this engine.
            let component = unsafe { Component::deserialize(&self.engine, &native) }?;
            let Ok((_, description)) = self.describe(&component, limits, &budget).await else {
                wasmtime::bail!("{} does not describe itself", code.probe);
            };
            archive.add(code.digest, &native, description);
        }
        Ok(archive.into_bytes())
    }

    async fn describe(
        &self,
        component: &Component,
        limits: Limits,
        budget: &MemoryBudget,
    ) -> Result<(Linked, Description), LoadError> {
        let linked = self.link(component)?;
        let description = linked.describe(limits, budget).await;
        Ok((linked, description.map_err(LoadError::Blocked)?))
    }

    fn link(&self, component: &Component) -> Result<Linked, LoadError> {
        let linker = if imported_interfaces(component)
            .iter()
            .any(|name| name.starts_with("wasi:"))
        {
            let linker = self
                .wasi_linker
                .get_or_init(|| wasi::link(self.own_linker.clone()));
            linker
                .as_ref()
                .map_err(|error| wrong_world(component, error))?
        } else {
            &self.own_linker
        };
        match linker.instantiate_pre(component).and_then(ProbePre::new) {
            Ok(pre) => Ok(Linked {
                pre,
                is_python: has_pythons_setup(component),
            }),
            Err(error) => Err(wrong_world(component, &error)),
        }
    }
}

pub(super) fn imported_interfaces(component: &Component) -> Vec<String> {
    let kind = component.component_type();
    let names = kind.imports(component.engine()).map(|(name, _)| name);
    names
        .filter(|name| name.contains(':'))
        .map(Into::into)
        .collect()
}

/// Componentize-py leaves in the export that it took its snapshot through.
fn has_pythons_setup(component: &Component) -> bool {
    let exports = component.get_export_index(None, "exports");
    exports.is_some_and(|exports| component.get_export_index(Some(&exports), "init").is_some())
}

/// Code that has just compiled fails to load only for want of room, as with dozens of memories.
fn too_big(error: wasmtime::Error) -> LoadError {
    let message = format!("the probe does not fit the sandbox: {error:#}");
    LoadError::blocked(Reason::Memory, &message)
}

fn wrong_world(component: &Component, error: &wasmtime::Error) -> LoadError {
    let other_version = imported_interfaces(component)
        .into_iter()
        .find(|name| name.starts_with("donegate:") && !name.contains("@1.0."));
    if let Some(name) = other_version {
        return LoadError::Unusable(format!(
            "it imports {name}, and this release has donegate:probe@1.1.0; \
             upgrade donegate, or build the probe against that version"
        ));
    }
    let kind = component.component_type();
    let exports: Vec<&str> = kind
        .exports(component.engine())
        .map(|(name, _)| name)
        .collect();
    LoadError::Unusable(format!(
        "it is not of the world donegate:probe/probe@1.1.0, which exports `describe` and `check`. \
         It exports [{}], and {error:#}. Build it against the WIT that `donegate probe new` writes",
        exports.join(", ")
    ))
}

fn check_header(bytes: &[u8]) -> Result<(), String> {
    match bytes.strip_prefix(b"\0asm") {
        Some([_, _, 1, 0, ..]) => Ok(()),
        Some(_) => Err("it is a core WebAssembly module, not a component; \
                        wrap it with `wasm-tools component new`, or use `donegate probe build`"
            .into()),
        None => Err(format!(
            "it is not a WebAssembly component, but starts with \"{}\"; \
             `donegate probe build` builds one",
            bytes[..bytes.len().min(24)].escape_ascii()
        )),
    }
}
