//! What only the binary needs, in types that are no part of the library's promise.

use std::{collections::BTreeMap, path::Path, time::Duration};

use super::Gate;
use crate::{
    Approved, Cancel, Contract, ContractPath, Error, EventKind, Result,
    contract::Vars,
    error::SystemContext,
    keys::{Keyring, KnownKey},
    probe::{Code, ProbeRef, builtin},
    record::{Digest, Limits},
    system::State,
    tick::tasks,
    turn::Caller,
    work::{
        Plan, Run, approval, event,
        share::Sharing,
        trial::{self, Answers, Inspection},
        turn::Turns,
    },
};

impl Gate {
    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    pub(crate) fn keyring(&self) -> Keyring {
        Keyring::new(&self.state)
    }

    /// Gives the old key.
    pub(crate) fn rotate_key(&self) -> Result<KnownKey> {
        self.keyring().rotate(&self.runner.signer.identity)
    }

    pub(crate) async fn validate(
        &self,
        contract: &Contract,
        vars: BTreeMap<String, String>,
    ) -> Result<Plan> {
        let contract = tasks::add_current(&self.runner, contract)?;
        Plan::read(&self.runner, &contract, vars.into()).await
    }

    /// The plan of a tick whose open variables have no values yet.
    pub(crate) async fn preview(
        &self,
        contract: &Contract,
        vars: BTreeMap<String, String>,
    ) -> Result<Plan> {
        let vars = Vars {
            preview: true,
            ..vars.into()
        };
        Plan::read(&self.runner, contract, vars).await
    }

    /// The contract that governs a folder, which may be an approved one that is gone.
    pub(crate) fn governing_one(&self, folder: &Path) -> Result<ContractPath> {
        match self.governing(folder)?.as_slice() {
            [only] => Ok(only.clone()),
            [] => Err(Error::Usage(
                "there is no done.toml here or above; `donegate init` writes one".into(),
            )),
            several => Err(Error::Usage(format!(
                "several contracts are approved here; name one of {}",
                Vec::from_iter(several.iter().map(|path| &**path)).join(", ")
            ))),
        }
    }

    /// Whether the path has an approval, whatever is there now.
    pub(crate) fn has_approval(&self, path: &ContractPath) -> bool {
        approval::find(&self.runner, path).is_ok_and(|approvals| !approvals.is_empty())
    }

    /// See [`approval::is_foreign`]. If in doubt, it is.
    pub(crate) fn is_foreign(&self, path: &ContractPath, others: &[&ContractPath]) -> bool {
        approval::is_foreign(&self.runner, path, others).unwrap_or(true)
    }

    /// A clone whose records say who asked, with the keys as their turn found them.
    pub(crate) fn for_caller(&self, caller: Caller) -> Self {
        let mut gate = self.clone();
        let keys = caller.turn.as_ref().and_then(|turn| turn.keys.clone());
        gate.runner.ledger = self.runner.ledger.under(keys).into();
        gate.runner.caller = caller;
        gate
    }

    /// Succeeds if a tick could be recorded now.
    pub(crate) fn check_ledger(&self) -> Result<()> {
        self.runner.ledger.check_health()
    }

    /// For a process that was told to end: a locked ledger no longer holds it up.
    pub(crate) fn stop_waiting(&self) {
        self.runner.ledger.stop_waiting();
    }

    /// Leaves a local ledger whole in its one file, until it is next used.
    pub(crate) fn close_ledger(&self) {
        self.runner.ledger.rest();
    }

    pub(crate) fn turns(&self) -> Turns<'_> {
        Turns::new(&self.runner)
    }

    /// Has `run` take a tick of the approved contract, and records a refusal.
    pub(crate) async fn run_approved<T, F>(
        &self,
        path: &ContractPath,
        run: impl FnOnce(Approved) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let wanted = path.clone();
        let approved = self
            .runner
            .blocking(move |runner| approval::approved(runner, &wanted));
        let attempt = async { run(approved.await?).await };
        event::note_refusal(&self.runner, path, attempt.await).await
    }

    pub(crate) async fn record_event(
        &self,
        kind: EventKind,
        path: &ContractPath,
        reason: &str,
    ) -> Result<()> {
        event::record(&self.runner, kind, path, reason).await
    }

    /// One digest for the files of a contract's work tree.
    pub(crate) async fn files_digest(&self, contract: &Contract) -> Result<Digest> {
        self.runner.access.world(contract)?.files_digest().await
    }

    pub(crate) async fn inspect(&self, probe: ProbeRef, limits: Limits) -> Result<Inspection> {
        trial::inspect(&self.runner, probe, limits).await
    }

    /// Every built-in as native code, for [`use_precompiled`](crate::use_precompiled).
    pub(crate) async fn precompile(&self, target: &str) -> Result<Vec<u8>> {
        let builtins = builtin::names()
            .map(|name| Code::read(&ProbeRef::Builtin(name.into()), Path::new(""), &self.state))
            .collect::<std::result::Result<Vec<_>, _>>()
            .system_context("read the built-ins")?;
        let loader = self.runner.sandbox.loader()?;
        let archive = loader.precompile(&builtins, target).await;
        archive.system_context(format_args!("compile the built-ins for {target}"))
    }

    pub(crate) async fn try_probe(
        &self,
        contract: &Contract,
        answers: Answers,
        cancel: &Cancel,
    ) -> Result<Run> {
        trial::run(&self.runner, contract, answers, cancel).await
    }

    /// `timeout` is for each push or pull.
    pub(crate) fn sharing(&self, timeout: Duration) -> Sharing<'_> {
        Sharing::new(&self.runner, timeout)
    }

    /// For a process that is about to end, which frees compiled code faster than
    /// unmapping it does.
    pub(crate) fn skip_teardown(&self) {
        std::mem::forget(self.runner.sandbox.clone());
    }
}
