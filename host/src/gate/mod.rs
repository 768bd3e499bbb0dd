//! The facade: every operation, on one state folder, as one identity.

#[cfg(feature = "cli")]
pub(crate) mod expected;
#[cfg(feature = "cli")]
mod front_ends;
#[cfg(feature = "cli")]
pub(crate) mod history;
#[cfg(feature = "cli")]
mod samples;

use std::{
    collections::BTreeMap,
    fmt,
    panic::{RefUnwindSafe, UnwindSafe},
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::FutureExt;

#[cfg(feature = "cli")]
pub use self::samples::Sample;
#[cfg(feature = "cli")]
pub(crate) use crate::keys::{KnownKey, Role};
use crate::{
    Approved, Cancel, Capability, Closing, Contract, ContractPath, Event, Item, Progress, Proposal,
    PublicKey, Replay, Result, StatusReport, Task, TaskProposal, Tick, TickBuilder, TickFilter,
    Verifier,
    capability::{Access, User},
    keys::{Keyring, Signer, Trust},
    ledger::Ledger,
    record::Identity,
    sandbox::Sandbox,
    system::{State, file},
    tick::{Observer, Runner, tasks},
    turn::Caller,
    work::{approval, item, replay, status, task},
};

/// Most checks wait on a server or a program, so this is well above the number of cores.
const DEFAULT_CONCURRENCY: usize = 16;
const LEDGER_VARIABLE: &str = "DONEGATE_LEDGER";

/// Runs ticks, signs them and records them. Clones share compiled probes, the
/// ledger and the bound on concurrency.
///
/// Its async calls need a Tokio runtime, or [`block_on`](crate::block_on). The others block.
/// Any that reads the ledger gives [`Error::Refused`](crate::Error::Refused) for an entry that
/// does not verify, and [`Error::System`](crate::Error::System) when the machine fails it.
#[derive(Clone)]
pub struct Gate {
    state: State,
    runner: Runner,
}

/// Sets up a [`Gate`].
#[derive(Debug, Default)]
#[must_use]
pub struct GateBuilder {
    home: Option<PathBuf>,
    ledger: Option<LedgerUrl>,
    identity: Option<String>,
    denied: Vec<Capability>,
    concurrency: Option<usize>,
    run_as: Option<User>,
    demands_confinement: bool,
    is_one_shot: bool,
}

/// It may hold a password.
struct LedgerUrl(String);

impl fmt::Debug for LedgerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl GateBuilder {
    /// Keeps state in this folder, in place of `$DONEGATE_HOME` or the platform's.
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.home = Some(folder.into());
        self
    }

    /// Keeps the ledger on the PostgreSQL server at this URL. The default is `$DONEGATE_LEDGER`,
    /// unless [`home`](Self::home) is given, and otherwise the file in the state folder.
    pub fn ledger(mut self, url: impl Into<String>) -> Self {
        self.ledger = Some(LedgerUrl(url.into()));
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

    /// Runs a command only if its contract confines it, and the system can do that
    /// [in full](crate::Confinement::Full). Any other check that needs one is blocked.
    pub fn confined(mut self) -> Self {
        self.demands_confinement = true;
        self
    }

    /// How many probes run at once, over all ticks. The default is 16, and the most is 256.
    pub fn concurrency(mut self, probes: usize) -> Self {
        self.concurrency = Some(probes);
        self
    }

    /// Runs commands as this other user, which needs root.
    #[cfg(feature = "cli")]
    pub(crate) fn run_as(mut self, user: &str) -> Result<Self> {
        self.run_as = Some(User::find(user)?);
        Ok(self)
    }

    /// For a process that ends after its tick.
    #[cfg(feature = "cli")]
    pub(crate) fn one_shot(mut self) -> Self {
        self.is_one_shot = true;
        self
    }

    /// Opens the state folder, and makes it if need be.
    ///
    /// # Errors
    /// [`Error::Usage`](crate::Error::Usage) for a bad identity or URL, and
    /// [`Error::System`](crate::Error::System) for an unusable folder.
    pub fn open(self) -> Result<Gate> {
        let identity = self.identity.as_deref().map(Identity::parse).transpose()?;
        let concurrency = self
            .concurrency
            .unwrap_or(DEFAULT_CONCURRENCY)
            .clamp(1, 256);
        let state = match &self.home {
            Some(folder) => State::open(folder)?,
            None => State::open(&State::default_folder()?)?,
        };
        let from_env = file::from_env(LEDGER_VARIABLE).filter(|_| self.home.is_none());
        let ledger = match (self.ledger, from_env) {
            (Some(LedgerUrl(url)), _) => Ledger::on_server(&state, &url, "the ledger's address")?,
            (None, Some(url)) => {
                Ledger::on_server(&state, &url.to_string_lossy(), LEDGER_VARIABLE)?
            }
            (None, None) => Ledger::local(&state),
        };
        let runner = Runner {
            sandbox: Arc::new(Sandbox::new(
                state.clone(),
                concurrency as u32,
                self.is_one_shot,
            )),
            signer: Arc::new(Signer::new(
                Keyring::new(&state),
                identity.unwrap_or_default(),
            )),
            ledger: Arc::new(ledger),
            access: Arc::new(Access::new(
                state.clone(),
                self.denied,
                self.run_as,
                self.demands_confinement,
            )),
            observer: Observer::default(),
            caller: Caller::default(),
        };
        Ok(Gate { state, runner })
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

    /// A clone whose every call tells `observe` of its compiles and checks.
    /// [`TickBuilder::on_progress`] replaces it for one tick.
    #[must_use]
    pub fn with_progress(&self, observe: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        let mut gate = self.clone();
        gate.runner.observer = Observer::new(observe);
        gate
    }

    /// Starts to set up one tick of a contract.
    pub fn tick(&self, contract: &Contract) -> TickBuilder {
        TickBuilder::new(&self.runner, contract)
    }

    /// The key that this gate's receipts verify against.
    ///
    /// # Errors
    /// [`Error::System`](crate::Error::System) when the key cannot be read or made.
    pub fn public_key(&self) -> Result<PublicKey> {
        Ok(self.runner.key()?.public.clone())
    }

    /// The keys whose entries count in this ledger: one for each identity in the state folder,
    /// and those that `donegate key trust` has added.
    pub fn trusted_keys(&self) -> Result<Vec<PublicKey>> {
        Ok(Keyring::new(&self.state).trust()?.keys)
    }

    /// Says whether the contract's last verdict still holds, without running a check.
    /// That tick counts only if it had these values, and the defaults for the rest.
    /// An empty value, and the `turn.` variables, which differ at each stop, are not compared.
    pub async fn status(
        &self,
        contract: &Contract,
        vars: BTreeMap<String, String>,
    ) -> Result<StatusReport> {
        status::status(&self.runner, contract, vars).await
    }

    /// Works out what approving a contract would allow and pin, for a person to read.
    /// A variable with no default and no value here stays open.
    ///
    /// # Errors
    /// When the contract cannot run, or was built in code: only a file can be pinned.
    pub async fn propose(
        &self,
        contract: &Contract,
        vars: BTreeMap<String, String>,
    ) -> Result<Proposal> {
        approval::propose(&self.runner, contract, vars)
            .boxed()
            .await
    }

    /// Records that a person has agreed to a proposal. It pins what they were shown,
    /// even if the files have changed since.
    pub fn approve(&self, proposal: Proposal) -> Result<()> {
        approval::approve(&self.runner, proposal)
    }

    /// Takes an approval back. The contract's file need not be there any more.
    ///
    /// # Errors
    /// [`Error::Usage`](crate::Error::Usage) when it is not approved.
    pub fn revoke(&self, path: &ContractPath) -> Result<()> {
        approval::revoke(&self.runner, path)
    }

    /// Reads the contract at a path, if its text is the approved one. An approval in a
    /// repository's main checkout holds in its other work trees too.
    ///
    /// # Errors
    /// [`Error::Refused`](crate::Error::Refused) when it is not approved, has changed or is gone.
    pub fn approved(&self, path: &ContractPath) -> Result<Approved> {
        approval::approved(&self.runner, path)
    }

    /// The contracts that govern work in a folder: the approved ones that are nearest,
    /// even if they are gone, or else the nearest that is there. A nearer one that is
    /// not approved counts only if another work tree holds it.
    pub fn governing(&self, folder: impl AsRef<Path>) -> Result<Vec<ContractPath>> {
        approval::governing(&self.runner, folder.as_ref())
    }

    /// Works out what a file's checks would add to a contract's, for a person to read. Each of
    /// their variables needs a value now: from `vars`, the file, or the contract.
    ///
    /// # Errors
    /// When the checks cannot run, or a task of that name is open here.
    pub async fn propose_task(
        &self,
        contract: &Contract,
        file: impl AsRef<Path>,
        vars: BTreeMap<String, String>,
    ) -> Result<TaskProposal> {
        task::propose(&self.runner, contract, file.as_ref(), vars)
            .boxed()
            .await
    }

    /// Records that a person has agreed to a task. Every tick of its contract, in that work tree
    /// and on that branch, has its checks too, until one is done.
    pub fn start_task(&self, proposal: TaskProposal) -> Result<()> {
        task::start(&self.runner, proposal)
    }

    /// The tasks that are open, in any work tree, the oldest first.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        tasks::open(&self.runner, None, None)
    }

    /// Ends a task that is not done. Under the hook, that counts from the next turn.
    pub fn drop_task(&self, task: &Task) -> Result<()> {
        tasks::drop_task(&self.runner, task)
    }

    /// Recorded ticks that a trusted key signed, the newest first.
    pub fn history(&self, filter: &TickFilter) -> Result<Vec<Tick>> {
        self.runner.ledger.trusted_ticks(filter)
    }

    /// Recorded refusals and give-ups, the newest first.
    ///
    /// A filter on a verdict or a check takes none.
    pub fn events(&self, filter: &TickFilter) -> Result<Vec<Event>> {
        self.runner.ledger.trusted_events(filter)
    }

    /// The recorded tick with this id, or the one whose id starts like this.
    ///
    /// # Errors
    /// [`Error::Usage`](crate::Error::Usage) when there is none, or several.
    pub fn find_tick(&self, id: &str) -> Result<Tick> {
        self.runner.ledger.tick(id)
    }

    /// Walks the whole ledger, trusting these keys, and counts its entries. Each of
    /// `anchors` must be in it, which is the only way to notice a tail that was cut off.
    ///
    /// # Errors
    /// [`Error::Refused`](crate::Error::Refused), with the first entry that does not hold.
    pub fn audit(
        &self,
        keys: impl IntoIterator<Item = PublicKey>,
        anchors: &[Tick],
    ) -> Result<u64> {
        self.runner.ledger.audit(&Trust::new(keys), anchors)
    }

    /// Runs the probes of a [bundle](TickBuilder::run_bundled) again on its evidence, offline.
    /// `verifier` says whose signature to trust, and what to expect of the tick.
    /// A tick of any verdict replays, so ask [`Replay::tick`] whether it was done.
    ///
    /// # Errors
    /// [`Error::Refused`](crate::Error::Refused), with the first thing that is not as signed.
    pub async fn replay(&self, bundle: &str, verifier: &Verifier) -> Result<Replay> {
        replay::replay(&self.runner, bundle, verifier).boxed().await
    }

    /// Opens an item, and pins the contract that will close it.
    ///
    /// # Errors
    /// As for [`propose`](Self::propose). Like each step of an item, one that breaks a
    /// rule is recorded, and is [`Error::Refused`](crate::Error::Refused).
    pub async fn open_item(
        &self,
        id: &str,
        title: &str,
        contract: &Contract,
        vars: BTreeMap<String, String>,
    ) -> Result<()> {
        item::open(&self.runner, id, title, contract, vars)
            .boxed()
            .await
    }

    /// Records this gate's identity as an item's fixer.
    pub fn resolve_item(&self, id: &str, root_cause: Option<&str>) -> Result<()> {
        item::resolve(&self.runner, id, root_cause)
    }

    /// Runs an item's contract, and closes the item if that is done and this gate's
    /// identity is none of its fixers. [`Closing::result`] says whether it is closed.
    pub async fn close_item(&self, id: &str, cancel: &Cancel) -> Result<Closing> {
        item::close(&self.runner, id, cancel).await
    }

    /// Every item, in the order that they were opened.
    pub fn items(&self) -> Result<Vec<Item>> {
        item::list(&self.runner.ledger, None)
    }

    /// The item with this id.
    pub fn item(&self, id: &str) -> Result<Option<Item>> {
        Ok(item::list(&self.runner.ledger, Some(id))?.pop())
    }
}

// A panic leaves nothing here half done: each part opens whole or not at all, and
// the ledger is written in transactions.
impl UnwindSafe for Gate {}
impl RefUnwindSafe for Gate {}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate")
            .field("home", &self.state.folder())
            .field("identity", &self.runner.signer.identity)
            .finish_non_exhaustive()
    }
}
