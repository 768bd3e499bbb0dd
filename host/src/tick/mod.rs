//! One tick: plan, run, look again, sign, record.

mod attempt;
mod plan;
mod probes;
mod progress;
mod schedule;
mod seal;

use std::{fmt, sync::Arc};

use tokio_util::sync::CancellationToken;

pub use self::progress::{Cancel, Progress};
pub(crate) use self::{attempt::seed, plan::Plan, probes::Probes, progress::Observer};
use crate::{
    Contract, Error, Gate, Result, Tick, TickId,
    capability::World,
    contract::Vars,
    record::{Bundle, Pins},
    text::suggest,
};

/// Sets up one tick. See [`Gate::tick`].
#[must_use = "a tick does nothing until it is run"]
pub struct TickBuilder {
    gate: Gate,
    contract: Contract,
    pub(crate) vars: Vars,
    only: Vec<String>,
    nonce: Option<String>,
    cancel: CancellationToken,
    pub(crate) observer: Observer,
    /// What must still be as it was approved, before the tick and at its end.
    pub(crate) pins: Option<Pins>,
    keep_contents: bool,
}

/// What the checks of a running tick share.
struct Running {
    id: TickId,
    gate: Gate,
    plan: Plan,
    world: Arc<World>,
    cancel: CancellationToken,
    observer: Observer,
    keep_contents: bool,
}

impl TickBuilder {
    pub(crate) fn new(gate: Gate, contract: Contract) -> Self {
        let (vars, only, cancel, observer) = Default::default();
        Self {
            gate,
            contract,
            vars,
            only,
            nonce: None,
            cancel,
            observer,
            pins: None,
            keep_contents: false,
        }
    }

    /// Gives a variable a value.
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.vars.values.insert(name.into(), value.into());
        self
    }

    /// Runs this check and what it needs, and leaves the others not run. Call it
    /// again to add another. A tick that leaves out a required check is never done.
    pub fn only(mut self, check: impl Into<String>) -> Self {
        self.only.push(check.into());
        self
    }

    /// Binds this text into the verdict, so that whoever chose it knows the receipt is fresh.
    pub fn nonce(mut self, nonce: impl Into<String>) -> Self {
        self.nonce = Some(nonce.into());
        self
    }

    /// Lets `cancel` end the tick. What has not finished is then recorded as not run.
    pub fn cancel_on(mut self, cancel: &Cancel) -> Self {
        self.cancel = cancel.0.clone();
        self
    }

    /// Calls `observe` as the tick goes on. It must return quickly.
    pub fn on_progress(mut self, observe: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        self.observer = Observer::new(observe);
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
        Ok(self.run_and_keep().await?.0)
    }

    /// Like [`run`](Self::run), for a caller without a runtime.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_blocking(self) -> Result<Tick> {
        crate::block_on(self.run())
    }

    /// Runs the tick, and keeps all that a replay needs.
    pub(crate) async fn run_bundled(mut self) -> Result<(Tick, Bundle)> {
        self.keep_contents = true;
        let (tick, contents, running) = self.run_and_keep().await?;
        let bundle = Bundle::of(&tick, &running.plan, contents)?;
        Ok((tick, bundle))
    }

    async fn run_and_keep(self) -> Result<(Tick, crate::record::Contents, Arc<Running>)> {
        let selected = self.selected()?;
        let Self {
            gate,
            contract,
            vars,
            nonce,
            cancel,
            observer,
            pins,
            keep_contents,
            ..
        } = self;
        // Both at once, and both before any check: a tick that cannot be recorded is not worth running.
        let can_record = gate.blocking(|gate| gate.key().and_then(|_| gate.0.ledger.open()));
        let world = gate.world(&contract)?;
        let prepare = async {
            let probes = match contract
                .checks()
                .iter()
                .any(|check| !check.probe.is_builtin())
                || pins.is_some()
            {
                false => Probes::read(&contract)?,
                true => {
                    let (contract, pins, world) = (contract.clone(), pins.clone(), world.clone());
                    gate.blocking(move |_| {
                        pins.map_or_else(
                            || Probes::read(&contract),
                            |pins| pins.hold(&contract, &world.root),
                        )
                    })
                    .await?
                }
            };
            let plan = Plan::new(&gate, &contract, vars, probes, &observer).await?;
            can_record.await.map(|()| plan)
        };
        let plan = cancel
            .run_until_cancelled(prepare)
            .await
            .ok_or(Error::Cancelled)??;

        let running = Arc::new(Running {
            id: TickId::new(crate::system::random()?),
            gate,
            plan,
            world,
            cancel,
            observer,
            keep_contents,
        });
        tracing::debug!(tick = %running.id, contract = contract.name(), "running");
        let attempts = schedule::run(&running, &selected).await;
        let (tick, contents) =
            crate::system::task::off_runtime(seal::seal(running.clone(), attempts, nonce, pins))
                .await?;
        tracing::debug!(tick = %running.id, verdict = %tick.verdict(), "recorded");
        Ok((tick, contents, running))
    }

    /// For each check, whether it is to run.
    fn selected(&self) -> Result<Vec<bool>> {
        let checks = self.contract.checks();
        let index = |name: &String| {
            let unknown = || {
                Error::Usage(format!(
                    "there is no check `{name}`; {}",
                    suggest(name, checks.iter().map(|check| &*check.name))
                ))
            };
            checks
                .iter()
                .position(|check| *check.name == **name)
                .ok_or_else(unknown)
        };
        let mut pending = self.only.iter().map(index).collect::<Result<Vec<_>>>()?;
        let mut selected = vec![pending.is_empty(); checks.len()];
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut selected[index], true) {
                pending.extend(&checks[index].needs);
            }
        }
        Ok(selected)
    }
}

impl fmt::Debug for TickBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TickBuilder")
            .field("contract", &self.contract.name())
            .finish_non_exhaustive()
    }
}
