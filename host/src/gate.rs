//! The host: a state folder, a key and a sandbox, shared by any number of ticks.

use std::{fmt, path::PathBuf, sync::Arc};

use crate::{
    Capability, Contract, PublicKey, Result, TickBuilder,
    capability::{Access, User, World},
    error::SystemContext,
    keys::{Key, Keyring},
    ledger::Ledger,
    record::Identity,
    sandbox::Sandbox,
    system::{State, task::joined},
};

/// Most checks wait on a server or a program, so this is well above the number of cores.
const DEFAULT_CONCURRENCY: usize = 16;

/// Runs ticks, signs them and records them. Clones share compiled probes, the
/// ledger and the bound on concurrency.
#[derive(Clone)]
pub struct Gate(pub(crate) Arc<Shared>);

/// Each part is opened when it is first needed, so that no command pays for another's.
pub(crate) struct Shared {
    pub state: State,

    access: Arc<Access>,

    signer: crate::keys::Signer,
    pub sandbox: Sandbox,
    pub ledger: Ledger,
}

/// Sets up a [`Gate`].
#[derive(Debug, Default)]
#[must_use]
pub struct GateBuilder {
    home: Option<PathBuf>,
    identity: Option<String>,
    denied: Vec<Capability>,
    concurrency: Option<usize>,
    pub(crate) run_as: Option<User>,
}

impl GateBuilder {
    /// Keeps state in this folder, in place of `$DONEGATE_HOME` or the platform's.
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.home = Some(folder.into());
        self
    }

    /// Signs with this identity's key, which is made on first use.
    pub fn identity(mut self, name: impl Into<String>) -> Self {
        self.identity = Some(name.into());
        self
    }

    /// Denies a capability, whatever a contract grants. A check that needs it is blocked.
    pub fn deny(mut self, capability: Capability) -> Self {
        self.denied.push(capability);
        self
    }

    /// How many probes run at once, over all ticks. The default is 16, and the most is 256.
    pub fn concurrency(mut self, probes: usize) -> Self {
        self.concurrency = Some(probes);
        self
    }

    /// Opens the state folder, and makes it if need be.
    ///
    /// # Errors
    /// [`Error::Usage`](crate::Error::Usage) for a bad identity, and [`Error::System`](crate::Error::System) for an unusable folder.
    pub fn open(self) -> Result<Gate> {
        let identity = self
            .identity
            .as_deref()
            .map(Identity::parse)
            .transpose()?
            .unwrap_or_default();
        let concurrency = self
            .concurrency
            .unwrap_or(DEFAULT_CONCURRENCY)
            .clamp(1, 256);
        let state = State::open(&self.home.map_or_else(State::default_folder, Ok)?)?;
        Ok(Gate(Arc::new(Shared {
            signer: crate::keys::Signer::new(Keyring::new(&state), identity),
            access: Arc::new(Access::new(state.clone(), self.denied, self.run_as)),
            sandbox: Sandbox::new(state.clone(), concurrency as u32),
            ledger: Ledger::new(&state),
            state,
        })))
    }
}

impl Gate {
    /// Opens the gate that the command line uses.
    ///
    /// # Errors
    /// As for [`GateBuilder::open`].
    pub fn open() -> Result<Self> {
        Self::builder().open()
    }

    /// Starts to set up a gate.
    pub fn builder() -> GateBuilder {
        GateBuilder::default()
    }

    /// Starts to set up one tick of a contract.
    pub fn tick(&self, contract: &Contract) -> TickBuilder {
        TickBuilder::new(self.clone(), contract.clone())
    }

    /// The key that this gate's receipts verify against.
    ///
    /// # Errors
    /// [`Error::System`](crate::Error::System) when the key cannot be read or made.
    pub fn public_key(&self) -> Result<PublicKey> {
        Ok(self.key()?.public.clone())
    }

    pub(crate) fn key(&self) -> Result<&Key> {
        self.0.signer.key()
    }

    pub(crate) fn sandbox(&self) -> Result<Arc<crate::sandbox::Loader>> {
        self.0.sandbox.loader().cloned()
    }

    /// Does blocking work on a thread.
    pub(crate) fn blocking<T: Send + 'static, F: FnOnce(&Self) -> T + Send + 'static>(
        &self,
        work: F,
    ) -> impl Future<Output = T> + use<T, F> {
        let gate = self.clone();
        let thread = tokio::task::spawn_blocking(move || work(&gate));
        async { joined(thread.await).await }
    }

    pub(crate) fn world(&self, contract: &Contract) -> Result<Arc<World>> {
        self.0.access.world(contract)
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate")
            .field("home", &self.0.state.folder())
            .field("identity", &self.0.signer.identity)
            .finish_non_exhaustive()
    }
}
