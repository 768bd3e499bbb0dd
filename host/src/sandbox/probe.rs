//! From a component's bytes to a probe that is compiled, linked and described.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use wasmtime::component::Component;

use super::{Sandbox, bindings::ProbePre, compile::compile, image::Image, run::Guest, wasi};
use crate::{
    contract::OptionSchema,
    probe::Code,
    record::{Limits, Outcome},
    system::task::{joined, lock},
    text,
};

const MAX_SCHEMA: usize = 256 << 10;
/// Past this many probes, a long-lived host lets go of the ones that are not in use.
const MAX_LOADED: usize = 64;

#[derive(Serialize, Deserialize)]
pub(crate) struct Description {
    pub name: String,
    pub version: String,
    pub summary: String,
    pub schema: String,
}

pub(crate) struct Probe {
    pub description: Description,
    pub schema: OptionSchema,
    /// The interfaces that it imports.
    pub imports: Vec<String>,
    pub(super) linked: Linked,
}

#[derive(Clone)]
pub(super) struct Linked {
    pub pre: ProbePre<Guest>,
}

pub(crate) enum LoadError {
    /// It is no probe, which is the contract's mistake.
    Unusable(String),
    /// It misbehaved or met a limit, which blocks its checks alone.
    Blocked(Outcome),
}

impl Sandbox {
    /// `compiling` is called if the probe is in neither memory nor the cache.
    pub async fn load(
        self: &Arc<Self>,
        code: &Code,
        limits: Limits,
        compiling: impl FnOnce(),
    ) -> Result<Arc<Probe>, LoadError> {
        let slot = {
            let mut loaded = lock(&self.loaded);
            if loaded.len() > MAX_LOADED {
                loaded.retain(|_, slot| Arc::strong_count(slot) > 1);
            }
            loaded.entry(code.digest).or_default().clone()
        };
        let load = async || {
            let (sandbox, digest, name) = (self.clone(), code.digest, code.probe.clone());
            let cached =
                tokio::task::spawn_blocking(move || {
                    let (component, description) = sandbox.cache.load(&sandbox.engine, digest)?;
                    Some(sandbox.link(&component).and_then(|(linked, imports)| {
                        Probe::new(&name, description, imports, linked)
                    }))
                });
            if let Some(probe) = joined(cached.await).await {
                return probe;
            }
            let bytes = code
                .bytes()
                .and_then(|bytes| check_header(&bytes).map(|()| bytes))
                .map_err(LoadError::Unusable)?;
            compiling();
            tracing::debug!(probe = code.probe.name(), size = code.size, "compiling");
            let deadline =
                (!code.probe.is_builtin()).then(|| Duration::from_millis(limits.compile_ms));
            self.finish(code, compile(&self.engine, bytes, deadline).await?, limits)
                .await
        };
        slot.get_or_try_init(load).await.cloned()
    }

    async fn finish(
        &self,
        code: &Code,
        native: Vec<u8>,
        limits: Limits,
    ) -> Result<Arc<Probe>, LoadError> {
        // Code that has just compiled fails to load only for want of room, as with dozens of memories.
        let too_big = |error: wasmtime::Error| {
            LoadError::Blocked(Outcome::blocked(
                crate::Reason::Memory,
                &format!("the probe does not fit the sandbox: {error:#}"),
            ))
        };
        let mut image = Image::zeroed(native.len()).map_err(|error| too_big(error.into()))?;
        image.bytes().copy_from_slice(&native);
        // SAFETY: this engine has just compiled these bytes, here or in our own child process.
        let component =
            unsafe { image.into_component(&self.engine, native.len()) }.map_err(too_big)?;
        let (linked, imports) = self.link(&component)?;
        let limits = if code.probe.is_builtin() {
            Limits::default()
        } else {
            limits
        };
        let description = linked.describe(limits).await.map_err(LoadError::Blocked)?;
        let probe = Probe::new(&code.probe, description, imports, linked)?;
        self.cache.store(code.digest, native, &probe.description);
        Ok(probe)
    }

    fn link(&self, component: &Component) -> Result<(Linked, Vec<String>), LoadError> {
        let kind = component.component_type();
        let imports: Vec<String> = kind
            .imports(&self.engine)
            .map(|(name, _)| name.to_owned())
            .filter(|name| name.contains(':'))
            .collect();
        let wrong_world = |error: &wasmtime::Error| {
            let exports: Vec<&str> = kind.exports(&self.engine).map(|(name, _)| name).collect();
            let foreign = imports
                .iter()
                .find(|name| name.starts_with("donegate:") && !name.contains("@1.0."));
            LoadError::Unusable(match foreign {
                Some(name) => format!(
                    "it imports {name}, and this release has donegate:probe@1.0.0; upgrade donegate, or build the probe against that version"
                ),
                None => format!(
                    "it is not of the world donegate:probe/probe@1.0.0, which exports `describe` and `check`. It exports [{}], and {error:#}. Build it against the WIT that `donegate probe new` writes",
                    exports.join(", ")
                ),
            })
        };
        let linker = match imports.iter().any(|name| name.starts_with("wasi:")) {
            true => self
                .wasi_linker
                .get_or_init(|| wasi::link(self.own_linker.clone()))
                .as_ref()
                .map_err(wrong_world)?,
            false => &self.own_linker,
        };
        let pre = linker
            .instantiate_pre(component)
            .and_then(ProbePre::new)
            .map_err(|error| wrong_world(&error))?;
        Ok((Linked { pre }, imports))
    }
}

impl Probe {
    fn new(
        name: &crate::probe::ProbeRef,
        mut description: Description,
        imports: Vec<String>,
        linked: Linked,
    ) -> Result<Arc<Self>, LoadError> {
        for field in [
            &mut description.name,
            &mut description.version,
            &mut description.summary,
        ] {
            *field = text::one_line(&text::clean(field, 300));
        }
        let schema = if description.schema.len() > MAX_SCHEMA {
            Err("it is too long".into())
        } else if name.is_builtin() {
            OptionSchema::builtin(&description.schema)
        } else {
            OptionSchema::new(&description.schema)
        };
        let schema = schema.map_err(|why| {
            LoadError::Unusable(format!("its `describe` gives no usable JSON Schema: {why}"))
        })?;
        Ok(Arc::new(Self {
            description,
            schema,
            imports,
            linked,
        }))
    }
}

fn check_header(bytes: &[u8]) -> Result<(), String> {
    match bytes {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => Ok(()),
        [0, b'a', b's', b'm', ..] => Err("it is a core WebAssembly module, not a component; wrap it with `wasm-tools component new`, or use `donegate probe build`".into()),
        _ => Err(format!("it is not a WebAssembly component, but starts with \"{}\"; `donegate probe build` builds one", bytes[..bytes.len().min(24)].escape_ascii())),
    }
}
