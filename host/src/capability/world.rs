//! The world that requests are about, and how much of it the operator opens to them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{self, Arc, OnceLock},
};

use tokio::sync::{Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use super::{
    Root, User,
    files::Reads,
    git,
    http::Clients,
    launch::search_path,
    moment::Moment,
    process,
    workspace::{History, changed::Reading},
};
use crate::{
    Capability, Contract, Result,
    error::SystemContext,
    record::{
        Digest,
        request::{Manifest, Revision},
    },
    system::{State, WorkTree, task::lock},
    text::pattern::Pattern,
};

/// What holds for every contract that one host runs.
pub(crate) struct Access {
    pub state: State,
    /// Kinds that the operator denies, whatever a contract grants.
    denied: Vec<Capability>,
    pub(super) run_as: Option<User>,
    /// A command runs fully confined, or not at all.
    pub(super) demands_confinement: bool,
    /// Those of every contract so far, since one's commands must not read another's.
    held_out: sync::Mutex<BTreeSet<PathBuf>>,
    pub(super) clients: Clients,
}

/// The world as it is from one contract's folder, for one tick.
pub(crate) struct World {
    pub root: Arc<Root>,
    pub(super) history: Arc<History>,
    pub(super) access: Arc<Access>,
    shared: Arc<Shared>,
    /// By folder.
    members: BTreeMap<String, Arc<World>>,
}

/// What is the same in every member's folder.
#[derive(Default)]
struct Shared {
    /// The top contract's.
    folder: PathBuf,
    /// What a confined command may write. It is found once, since a command can remove `.git`.
    work_tree: PathBuf,
    /// The variables that hold secrets, which no command inherits.
    secret_variables: OnceLock<BTreeSet<String>>,
    /// Where Python is to keep its bytecode, if that beside the sources is not to be trusted.
    bytecode: OnceLock<PathBuf>,
    reading: Mutex<Option<Reading>>,
    moment: sync::Mutex<Arc<Moment>>,
    reads: Reads,
}

impl World {
    /// The world of the member in this folder, or else the top contract's own.
    pub fn at<'a>(self: &'a Arc<Self>, folder: Option<&str>) -> &'a Arc<Self> {
        folder
            .and_then(|folder| self.members.get(folder))
            .unwrap_or(self)
    }

    /// The same folder, for a check whose base is chosen by this history.
    pub fn with_history(&self, history: &Arc<History>) -> Arc<Self> {
        Arc::new(Self {
            root: self.root.clone(),
            history: history.clone(),
            access: self.access.clone(),
            shared: self.shared.clone(),
            members: BTreeMap::new(),
        })
    }

    pub fn state(&self) -> &State {
        &self.access.state
    }

    /// Its own, and its members'.
    pub(super) fn folders(&self) -> Vec<&Path> {
        let members = self.members.values().map(|member| member.root.path());
        [self.root.path()].into_iter().chain(members).collect()
    }

    pub(super) fn contract_folder(&self) -> &Path {
        &self.shared.folder
    }

    pub(super) fn work_tree(&self) -> &Path {
        &self.shared.work_tree
    }

    /// This and the next setter are for before any check has started.
    pub fn hide_from_commands(&self, variables: BTreeSet<String>) {
        self.shared.secret_variables.get_or_init(|| variables);
    }

    pub(super) fn secret_variables(&self) -> impl Iterator<Item = &str> {
        let variables = self.shared.secret_variables.get();
        variables.into_iter().flatten().map(String::as_str)
    }

    /// Has commands run these files themselves, and no bytecode that claims to be theirs.
    pub fn distrust_bytecode(&self, protected: &Manifest) {
        if let Some(folder) = process::fresh_bytecode(&self.root, protected) {
            self.shared.bytecode.get_or_init(|| folder);
        }
    }

    pub(super) fn bytecode(&self) -> Option<&PathBuf> {
        self.shared.bytecode.get()
    }

    /// The work as it was when `changed` was first asked about.
    pub(super) async fn reading(&self) -> MutexGuard<'_, Option<Reading>> {
        self.shared.reading.lock().await
    }

    /// Has the next question about `changed` read the work again.
    pub async fn forget_reading(&self) {
        *self.reading().await = None;
    }

    pub(super) fn reads(&self) -> &Reads {
        &self.shared.reads
    }

    pub(super) fn moment(&self) -> Arc<Moment> {
        lock(&self.shared.moment).clone()
    }

    /// Has the next one who asks about the files look at them again.
    pub fn next_moment(&self) {
        *lock(&self.shared.moment) = Arc::default();
    }

    /// The same, once a check has ended.
    pub fn check_ended(&self) {
        let mut moment = lock(&self.shared.moment);
        *moment = moment.after_check().into();
    }

    /// One digest for the content of the work tree, less what git ignores.
    pub async fn files_digest(&self) -> Result<Digest> {
        let watched = process::watch(self, &[], &CancellationToken::new()).await;
        Ok(watched.system_context("read the work tree")?.digest())
    }
}

impl Access {
    pub fn new(
        state: State,
        denied: Vec<Capability>,
        run_as: Option<User>,
        demands_confinement: bool,
    ) -> Self {
        Self {
            state,
            denied,
            run_as,
            demands_confinement,
            held_out: sync::Mutex::default(),
            clients: Clients::default(),
        }
    }

    pub fn denies(&self, kind: Capability) -> bool {
        self.denied.contains(&kind)
    }

    /// Hides from confined commands what a glob in this folder can match.
    pub fn hold_out(&self, folder: &Path, glob: &str) {
        for pattern in Pattern::alternatives(glob) {
            let is_one_path = pattern.is_literal() && !pattern.literal.contains('$');
            let path = folder.join(if is_one_path {
                &pattern.literal
            } else {
                &pattern.base
            });
            // An item's value is still a variable here.
            let fixed = path
                .iter()
                .take_while(|step| !step.to_string_lossy().contains("${"));
            lock(&self.held_out).insert(fixed.collect());
        }
    }

    pub(super) fn held_out(&self) -> Vec<PathBuf> {
        lock(&self.held_out).iter().cloned().collect()
    }

    /// What is checked out around a folder, unless the operator denies git.
    pub async fn head(&self, folder: &Path) -> Option<Revision> {
        if self.denies(Capability::Git) {
            return None;
        }
        git::head(folder).await.map(|(_, head)| head)
    }

    pub fn world(self: &Arc<Self>, contract: &Contract) -> Result<Arc<World>> {
        let work_tree = WorkTree::project_of(contract.root());
        search_path::distrust(&work_tree);
        search_path::note_contract(self.demands_confinement || contract.may_confine());
        let shared = Arc::new(Shared {
            folder: contract.root().into(),
            work_tree,
            ..Shared::default()
        });
        let mut top = self.world_in(contract.root(), &shared)?;
        for folder in contract.members() {
            let member = self.world_in(&contract.root().join(folder), &shared)?;
            top.members.insert(folder.into(), Arc::new(member));
        }
        Ok(Arc::new(top))
    }

    fn world_in(self: &Arc<Self>, folder: &Path, shared: &Arc<Shared>) -> Result<World> {
        Ok(World {
            root: Root::open(folder, self.state.folder().into())
                .system_context(format_args!("open {}", folder.display()))?
                .into(),
            history: Arc::default(),
            access: self.clone(),
            shared: shared.clone(),
            members: BTreeMap::new(),
        })
    }
}
