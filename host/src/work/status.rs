//! Whether the last verdict still describes the work. It reports, and never mints.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::FutureExt;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::{
    CheckResult, Contract, Event, Reason, Result, Status, Tick, Verdict,
    capability::freshness::{Reviews, When},
    contract::is_of_turn,
    ledger::Recent,
    record::request::{GitQuery, Request},
    system::{State, task::off_runtime},
    text::url::{origin, parse_url},
    tick::{Probes, Runner, derive, subjects, tasks},
};

const EVENTS_SHOWN: u32 = 20;

/// How a contract stands, going by its last tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Standing {
    /// The last tick was done, and what can be seen from here has not changed.
    Done,
    /// Something that the last tick rested on has changed, so its verdict says nothing now.
    Stale,
    /// The last tick was not done, and nothing has changed.
    NotDone,
    /// The last tick was blocked, and nothing has changed.
    Blocked,
    /// The ledger has no tick of this contract.
    NeverRun,
}

/// The answer of [`Gate::status`](crate::Gate::status).
#[derive(Clone, Debug)]
pub struct StatusReport {
    contract: String,
    last: Option<Tick>,
    changed: Vec<String>,
    unseen: Vec<String>,
    events: Vec<Event>,
}

impl StatusReport {
    /// The contract's name.
    pub fn contract(&self) -> &str {
        &self.contract
    }

    /// How it stands.
    pub fn standing(&self) -> Standing {
        match self.last.as_ref().map(Tick::verdict) {
            None => Standing::NeverRun,
            Some(_) if !self.changed.is_empty() => Standing::Stale,
            Some(Verdict::Done) => Standing::Done,
            Some(Verdict::NotDone) => Standing::NotDone,
            Some(Verdict::Blocked) => Standing::Blocked,
        }
    }

    /// The contract's last tick.
    pub fn last(&self) -> Option<&Tick> {
        self.last.as_ref()
    }

    /// What has changed since then, in words.
    pub fn changed(&self) -> &[String] {
        &self.changed
    }

    /// The refusals and give-ups since then, the newest first.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// What that tick looked at and a status cannot, such as URLs and remotes.
    pub fn unseen(&self) -> &[String] {
        &self.unseen
    }
}

/// The last tick counts only if it had these values, and the defaults for the rest.
pub(crate) async fn status(
    runner: &Runner,
    contract: &Contract,
    vars: BTreeMap<String, String>,
) -> Result<StatusReport> {
    let mut vars = contract.complete(vars.into())?.values;
    vars.retain(|name, value| !value.is_empty() && !is_of_turn(name));
    off_runtime(look_back(runner.clone(), contract.clone(), vars).boxed()).await
}

async fn look_back(
    runner: Runner,
    contract: Contract,
    vars: BTreeMap<String, String>,
) -> Result<StatusReport> {
    let contract = tasks::add_current(&runner, &contract)?;
    let mut events = runner
        .ledger
        .events(Recent::new(contract.path(), EVENTS_SHOWN))?;
    let last = runner
        .ledger
        .ticks(Recent::new(contract.path(), 1), None)?
        .pop();
    let since = last.as_ref().map_or(0, |tick| tick.record.link.sequence);
    events.retain(|event| event.link.sequence > since);
    let mut seen = Seen::default();
    if last.as_ref().is_some_and(Tick::is_done) && !events.is_empty() {
        seen.changed.insert("later work went unverified".into());
    }
    if let Some(tick) = &last {
        seen.changed
            .extend(setup_changes(&runner.access.state, &contract, &vars, tick));
        seen.look_at_derived(&runner, &contract, tick).await;
        seen.look_at_evidence(&runner, &contract, tick).await?;
    }
    Ok(StatusReport {
        contract: contract.name().into(),
        last,
        changed: Vec::from_iter(seen.changed),
        unseen: Vec::from_iter(seen.unseen),
        events,
    })
}

/// What a second look at a tick has come to.
#[derive(Default)]
struct Seen {
    changed: BTreeSet<String>,
    unseen: BTreeSet<String>,
}

impl Seen {
    async fn look_at_derived(&mut self, runner: &Runner, contract: &Contract, tick: &Tick) {
        let now = derive::look(runner, contract).await;
        for name in derive::changed(tick.derived(), &now) {
            // A shell need not have all the variables of a hook or a job.
            if now.contains_key(name) {
                self.changed.insert(format!("{name} changed"));
            } else {
                self.unseen.insert(name.into());
            }
        }
        let is_new =
            |name: &String| !tick.derived().contains_key(name) && !tick.vars().contains_key(name);
        let new = now
            .iter()
            .filter(|(name, value)| value.is_ok() && is_new(name));
        self.changed
            .extend(new.map(|(name, _)| format!("{name} has a value now")));
    }

    async fn look_at_evidence(
        &mut self,
        runner: &Runner,
        contract: &Contract,
        tick: &Tick,
    ) -> Result<()> {
        let counted = tick
            .checks
            .iter()
            .filter(|check| check.required && check.status() != Status::NotRun);
        let names = BTreeSet::from_iter(counted.clone().map(CheckResult::check));
        let surveys = tick
            .record
            .surveys
            .iter()
            .filter(|survey| names.contains(&survey.check));
        let surveys = surveys.map(|survey| (survey.evidence, &survey.folder, Some(&survey.grants)));
        // A check that was blocked by a change has no evidence that could go stale.
        let results = counted.map(|check| {
            let grants =
                (check.reason() != Some(Reason::Changed)).then_some(&check.resolved.grants);
            (check.evidence, &check.resolved.folder, grants)
        });

        let world = runner.access.world(contract)?;
        self.changed
            .extend(subjects::changes(&world.root, &tick.record.subjects));
        let mut reviews = Reviews::new(world, CancellationToken::new());
        for (digest, folder, grants) in Vec::from_iter(surveys.chain(results)) {
            let mut evidence = runner.ledger.evidence(digest)?;
            let mut manifests = runner.ledger.manifests(&evidence)?;
            let requests = evidence.exchanges.iter().map(|exchange| &exchange.request);
            self.unseen.extend(requests.filter_map(out_of_sight));
            let Some(grants) = grants else { continue };
            let review = reviews.at(folder.as_deref());
            for change in review
                .changes(When::Later, grants, &mut evidence, &mut manifests)
                .await
                .described
            {
                self.changed.insert(match folder {
                    Some(folder) => format!("in {folder}, {change}"),
                    None => change,
                });
            }
        }
        Ok(())
    }
}

/// How the contract, its variables or its probes differ from the tick's.
fn setup_changes(
    state: &State,
    contract: &Contract,
    vars: &BTreeMap<String, String>,
    tick: &Tick,
) -> Vec<String> {
    if contract.fingerprint() != tick.record.contract.fingerprint {
        return vec!["the contract changed".into()];
    }
    let mut changes = task_changes(contract, tick);
    for (name, value) in vars {
        if tick.vars().get(name) != Some(value) {
            changes.push(format!(
                "{name} had another value (--var says which to expect)"
            ));
        }
    }
    match Probes::read(contract, state) {
        Ok(probes) => {
            let ran = BTreeMap::from_iter(
                tick.checks
                    .iter()
                    .map(|result| (result.check(), &result.probe)),
            );
            for check in contract.checks() {
                if ran
                    .get(&check.name)
                    .is_some_and(|ran| **ran != probes.of(check).id())
                {
                    changes.push(format!("the probe {} changed", check.probe));
                }
            }
        }
        Err(error) => changes.push(format!("a probe changed: {error}")),
    }
    changes
}

/// A task that a tick has finished is no change.
fn task_changes(contract: &Contract, tick: &Tick) -> Vec<String> {
    let ran = &tick.record.tasks;
    let new = contract
        .tasks()
        .filter(|task| ran.iter().all(|ran| ran.id != task.id));
    let gone = ran
        .iter()
        .filter(|ran| !tick.is_done() && contract.tasks().all(|task| task.id != ran.id));
    let new = new.map(|task| format!("there is a task `{}` now", task.criteria.name));
    new.chain(gone.map(|ran| format!("the task `{}` no longer holds", ran.name)))
        .collect()
}

fn out_of_sight(request: &Request) -> Option<String> {
    match request {
        Request::Http(request) => Some(format!(
            "the URLs at {}",
            origin(&parse_url(&request.url).ok()?)
        )),
        Request::Git {
            query: GitQuery::RemoteRef { remote, .. },
            ..
        } => Some(format!("the remote {remote}")),
        Request::Sql { database, .. } => Some(format!("the database {database}")),
        Request::Run { .. } | Request::Workspace { .. } => {
            Some("what a command uses outside its watched files".into())
        }
        _ => None,
    }
}
