//! Whether the last verdict still describes the work. It reports, and never mints.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::{
    Contract, Event, Reason, Result, Status, Tick, TickFilter, Verdict,
    capability::freshness::{Reviews, When},
    contract::is_of_turn,
    record::request::{GitQuery, Request},
    system::task::off_runtime,
    text::url::{origin, parse_url},
    tick::{Probes, Runner},
};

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
    off_runtime(look_back(runner.clone(), contract.clone(), vars)).await
}

async fn look_back(
    runner: Runner,
    contract: Contract,
    vars: BTreeMap<String, String>,
) -> Result<StatusReport> {
    let filter = TickFilter::new().path(contract.path());
    let mut events = runner.ledger.events(&filter)?;
    let last = runner.ledger.ticks(&filter.limit(1))?.pop();
    let since = last.as_ref().map_or(0, |tick| tick.record.link.sequence);
    events.retain(|event| event.link.sequence > since);
    let mut changed = BTreeSet::new();
    if last.as_ref().is_some_and(Tick::is_done) && !events.is_empty() {
        changed.insert("later work went unverified".into());
    }
    let mut unseen = BTreeSet::new();
    if let Some(tick) = &last {
        changed.extend(setup_changes(&contract, &vars, tick));
        let world = runner.access.world(&contract)?;
        let mut review = Reviews::new(world, CancellationToken::new());
        for check in &tick.checks {
            if !check.required || check.status() == Status::NotRun {
                continue;
            }
            let mut evidence = runner.ledger.evidence(check.evidence)?;
            let mut manifests = runner.ledger.manifests(&evidence)?;
            unseen.extend(
                evidence
                    .exchanges
                    .iter()
                    .filter_map(|exchange| out_of_sight(&exchange.request)),
            );
            // A check that was blocked by a change has no evidence that could go stale.
            if check.reason() != Some(Reason::Changed) {
                let grants = &check.resolved.grants;
                let folder = check.resolved.folder.as_deref();
                let review = review.at(folder);
                let changes = review.changes(When::Later, grants, &mut evidence, &mut manifests);
                changed.extend(
                    changes
                        .await
                        .described
                        .into_iter()
                        .map(|change| match folder {
                            Some(folder) => format!("in {folder}, {change}"),
                            None => change,
                        }),
                );
            }
        }
    }
    Ok(StatusReport {
        contract: contract.name().into(),
        last,
        changed: Vec::from_iter(changed),
        unseen: Vec::from_iter(unseen),
        events,
    })
}

/// How the contract, its variables or its probes differ from the tick's.
fn setup_changes(contract: &Contract, vars: &BTreeMap<String, String>, tick: &Tick) -> Vec<String> {
    if contract.fingerprint() != tick.record.contract.fingerprint {
        return vec!["the contract changed".into()];
    }
    let mut changes = Vec::new();
    for (name, value) in vars {
        if tick.vars().get(name) != Some(value) {
            changes.push(format!(
                "{name} had another value (--var says which to expect)"
            ));
        }
    }
    match Probes::read(contract) {
        Ok(probes) => {
            for (check, result) in contract.checks().iter().zip(&tick.checks) {
                if probes.of(check).id() != result.probe {
                    changes.push(format!("the probe {} changed", check.probe));
                }
            }
        }
        Err(error) => changes.push(format!("a probe changed: {error}")),
    }
    changes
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
