//! Setting up a tick, and taking it through its stages.

use std::{
    fmt,
    sync::{Arc, atomic::AtomicUsize},
};

use futures_util::FutureExt;

use super::{
    Cancel, Observer, Plan, Probes, Progress, Runner, Running, derive,
    history::{self, Past},
    pins,
    schedule::{self, Subset},
    seal::{Sealed, seal},
    tasks,
};
use crate::{
    Contract, Error, Origin, Result, Tick, TickId,
    capability::{World, workspace},
    contract::{OptionSchema, Vars},
    error::SystemContext,
    record::{Bundle, Digest, MAX_BUNDLE, Pins, request::Manifest},
    system::{
        random,
        task::{block_on, blocking, off_runtime},
    },
    text::{self, units::show_size},
};

/// Sets up one tick. See [`Gate::tick`](crate::Gate::tick).
#[must_use = "a tick does nothing until it is run"]
pub struct TickBuilder {
    runner: Runner,
    contract: Contract,
    vars: Vars,
    subset: Subset,
    nonce: Option<String>,
    cancel: Cancel,
    pins: Option<Pins>,
    keep_contents: bool,
    signs_files: bool,
    is_owed: bool,
    skips_nothing: bool,
}

impl TickBuilder {
    pub(crate) fn new(runner: &Runner, contract: &Contract) -> Self {
        Self {
            runner: runner.clone(),
            contract: contract.clone(),
            vars: Vars::default(),
            subset: Subset::default(),
            nonce: None,
            cancel: Cancel::new(),
            pins: None,
            keep_contents: false,
            signs_files: false,
            is_owed: false,
            skips_nothing: false,
        }
    }

    /// Runs only if all is as it was pinned, and with these variables.
    pub(crate) fn pinned(mut self, pins: Pins, vars: Vars) -> Self {
        self.pins = Some(pins);
        self.vars = vars;
        self
    }

    /// Runs each check, whatever its `when` says.
    pub(crate) fn skip_nothing(mut self) -> Self {
        self.skips_nothing = true;
        self
    }

    /// Signs a digest of the work tree, for a caller that has a checkout of its own.
    #[cfg(feature = "cli")]
    pub(crate) fn sign_files(mut self, wanted: bool) -> Self {
        self.signs_files = wanted;
        self
    }

    /// Records the tick even if it is cancelled before it starts.
    #[cfg(feature = "cli")]
    pub(crate) fn owed(mut self) -> Self {
        self.is_owed = true;
        self
    }

    /// As [`var`](Self::var), for each.
    #[cfg(feature = "cli")]
    pub(crate) fn vars(mut self, values: impl IntoIterator<Item = (String, String)>) -> Self {
        self.vars.values.extend(values);
        self
    }

    /// As [`only`](Self::only) and [`tag`](Self::tag), for each.
    #[cfg(feature = "cli")]
    pub(crate) fn subset(mut self, checks: &[String], tags: &[String]) -> Self {
        self.subset.names.extend_from_slice(checks);
        self.subset.tags.extend_from_slice(tags);
        self
    }

    /// Gives a variable a value.
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.vars.values.insert(name.into(), value.into());
        self
    }

    /// Runs this check and what it needs, and leaves the others not run. Call it
    /// again to add another. A tick that leaves out a required check is never done.
    ///
    /// A member's folder stands for all its checks.
    pub fn only(mut self, check: impl Into<String>) -> Self {
        self.subset.names.push(check.into());
        self
    }

    /// Like [`only`](Self::only), for each check that has this tag.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.subset.tags.push(tag.into());
        self
    }

    /// Binds this text into the verdict, so that whoever chose it knows the receipt is fresh.
    pub fn nonce(mut self, nonce: impl Into<String>) -> Self {
        self.nonce = Some(nonce.into());
        self
    }

    /// Lets `cancel` end the tick. What has not finished is then recorded as not run.
    pub fn cancel_on(mut self, cancel: &Cancel) -> Self {
        self.cancel = cancel.clone();
        self
    }

    /// Calls `observe` as the tick goes on. It must return quickly.
    pub fn on_progress(mut self, observe: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        self.runner.observer = Observer::new(observe);
        self
    }

    /// Runs the tick, within a Tokio runtime that has its time and I/O drivers on.
    /// The tick is in the ledger when this returns.
    ///
    /// Dropping the future stops every probe and command, and gives no verdict.
    ///
    /// # Errors
    /// When the contract cannot run, or the tick cannot be recorded. A check that
    /// fails is no error: see [`Tick::verdict`].
    pub async fn run(self) -> Result<Tick> {
        let (_, sealed) = self.run_stages().boxed().await?;
        Ok(sealed.tick)
    }

    /// Like [`run`](Self::run), for a caller without a runtime.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_blocking(self) -> Result<Tick> {
        block_on(self.run())
    }

    /// Like [`run`](Self::run), and also gives the text of a bundle, for
    /// [`Gate::replay`](crate::Gate::replay). That holds all that the probes read.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub async fn run_bundled(mut self) -> Result<(Tick, String)> {
        self.keep_contents = true;
        let (running, Sealed { tick, mut contents }) = self.run_stages().boxed().await?;
        let plan = &running.plan;
        let criteria = plan.contract.tasks().map(|task| task.criteria.json());
        contents.extend(criteria.map(|json| (Digest::of(&json), json.into())));
        let mut bundle = Bundle::new(&tick.receipt(), plan.contract.sources(), contents);
        for code in plan.probes.iter() {
            bundle.add_probe(
                code.digest,
                &code.bytes().system_context("write the bundle")?,
            );
        }
        let bundle = text::json(&bundle);
        if bundle.len() as u64 > MAX_BUNDLE {
            let limit = show_size(MAX_BUNDLE);
            return Err(format!(
                "it would be over the limit of {limit}; bundle fewer checks with --only"
            ))
            .system_context(format_args!(
                "write the bundle (tick {} is in the ledger)",
                tick.id().short()
            ));
        }
        Ok((tick, bundle))
    }

    /// Callers box it. Its depth would otherwise count against their own crate's `recursion_limit`.
    async fn run_stages(mut self) -> Result<(Arc<Running>, Sealed)> {
        let cancel = if self.is_owed {
            Cancel::new()
        } else {
            self.cancel.clone()
        };
        let contract = self.contract.clone();
        let adding = self
            .runner
            .blocking(move |runner| tasks::add_current(runner, &contract));
        OptionSchema::warm_up();
        self.contract = cancel
            .0
            .run_until_cancelled(adding)
            .await
            .ok_or(Error::Cancelled)??;
        let selected = schedule::select(&self.contract, &self.subset)?;
        let world = self.runner.access.world(&self.contract)?;
        let preparing = async {
            let start = async { Ok(self.start(&world).await) };
            let (start, plan) = tokio::try_join!(start, self.plan(&world))?;
            let (past, protected) = self.prepare(&world, &plan).await?;
            let files = if self.signs_files {
                Some(world.files_digest().await?)
            } else {
                None
            };
            Ok::<_, Error>((plan, start, past, protected, files))
        };
        let prepared = cancel.0.run_until_cancelled(preparing).await;
        let (plan, (origin, began_clean), past, protected, files) =
            prepared.ok_or(Error::Cancelled)??;
        let running = Arc::new(Running {
            plan,
            origin,
            began_clean,
            past,
            skips_nothing: self.skips_nothing,
            protected,
            files,
            id: TickId::new(random()?),
            runner: self.runner,
            world,
            nonce: self.nonce,
            is_pinned: self.pins.is_some(),
            cancel: self.cancel.0,
            keep_contents: self.keep_contents,
            items: AtomicUsize::new(0),
        });
        tracing::debug!(tick = %running.id, contract = self.contract.name(), "running");
        let groups = schedule::run(&running, &selected).await;
        let sealed = off_runtime(seal(running.clone(), groups)).await?;
        tracing::debug!(tick = %running.id, verdict = %sealed.tick.verdict(), "recorded");
        Ok((running, sealed))
    }

    /// Where the tick runs, and whether the work is just as HEAD has it.
    async fn start(&self, world: &World) -> (Origin, bool) {
        let origin = self.runner.origin(self.contract.root()).await;
        let is_clean = match &origin.commit {
            Some(commit) => world.is_clean_at(commit).await,
            None => false,
        };
        (origin, is_clean)
    }

    /// A tick that cannot be recorded is not worth running, so the key and the
    /// ledger are opened now, while the probes load.
    async fn plan(&self, world: &Arc<World>) -> Result<Plan> {
        let can_record = self
            .runner
            .blocking(|runner| runner.key().and_then(|_| runner.ledger.open()));
        let probes = self.read_probes(world).await?;
        let mut vars = self.vars.clone();
        derive::derive(&self.runner, &self.contract, &mut vars, self.pins.is_some()).await?;
        let plan = Plan::new(&self.runner, &self.contract, vars, probes).await?;
        can_record.await?;
        Ok(plan)
    }

    /// Tells the world what its commands depend on. Gives what the base does, and the protected files.
    async fn prepare(&self, world: &Arc<World>, plan: &Plan) -> Result<(Past, Option<Manifest>)> {
        world.hide_from_commands(plan.secret_variables());
        plan.hold_out(&self.runner.access);
        if self.contract.tasks().next().is_some() {
            pins::verify_task_probes(&self.contract, &plan.probes)?;
            let (contract, world) = (self.contract.clone(), world.clone());
            let verifying = blocking(move || {
                for task in contract.tasks() {
                    world.distrust_bytecode(&task.criteria.protected);
                }
                pins::verify_task_files(&contract, &world)
            });
            verifying.await?;
        }
        if !plan.has_base() && !self.contract.protects_files() {
            return Ok((Past::default(), None));
        }
        let default_branches = if plan.has_base() && !self.runner.caller.is_agent {
            workspace::default_branches(world).await
        } else {
            None
        };
        let (world, contract, vars) = (world.clone(), self.contract.clone(), plan.vars.clone());
        let (has_base, pinned) = (
            plan.has_base(),
            self.pins.as_ref().map(|pins| pins.protected.clone()),
        );
        let preparing = self.runner.blocking(move |runner| {
            let past = if has_base {
                history::gather(runner, &contract, &vars, default_branches)?
            } else {
                Past::default()
            };
            let protected = pinned.or_else(|| pins::protected(&contract, &world).ok());
            let protected = protected.filter(|_| contract.protects_files());
            if let Some(files) = &protected {
                world.distrust_bytecode(files);
            }
            Ok((past, protected))
        });
        preparing.await
    }

    /// Files are hashed on a thread. A contract of built-ins alone has none to hash.
    async fn read_probes(&self, world: &Arc<World>) -> Result<Probes> {
        let (contract, world) = (self.contract.clone(), world.clone());
        if let Some(pins) = self.pins.clone() {
            blocking(move || pins::verify(&pins, &contract, &world)).await
        } else if contract
            .checks()
            .iter()
            .all(|check| check.probe.is_builtin())
        {
            Probes::read(&contract, world.state())
        } else {
            blocking(move || Probes::read(&contract, world.state())).await
        }
    }
}

impl fmt::Debug for TickBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TickBuilder")
            .field("contract", &self.contract.name())
            .finish_non_exhaustive()
    }
}
