//! Whether the last verdict still describes the work. It reports, and never mints.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::{
    Contract, Gate, Result, Status, Tick, TickFilter, Verdict,
    capability::freshness::{Review, When},
    record::request::{GitQuery, Request},
    system::task::off_runtime,
    text::url::{origin, parse_url},
    tick::Probes,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Standing {
    Done,
    Stale,
    NotDone,
    Blocked,
    NeverRun,
}

pub(crate) struct Report {
    pub contract: String,
    pub standing: Standing,
    pub last: Option<Tick>,
    pub changed: Vec<String>,
    /// What the last tick looked at, and this cannot.
    pub unseen: Vec<String>,
}

impl Gate {
    /// The last tick counts only if it had these values, and the defaults for the rest.
    pub(crate) async fn status(
        &self,
        contract: &Contract,
        vars: BTreeMap<String, String>,
    ) -> Result<Report> {
        let mut vars = contract.complete(vars.into())?.values;
        vars.retain(|name, value| !value.is_empty() && !name.starts_with("turn."));
        let (gate, contract) = (self.clone(), contract.clone());
        off_runtime(async move { gate.look_back(&contract, &vars).await }).await
    }

    async fn look_back(
        &self,
        contract: &Contract,
        vars: &BTreeMap<String, String>,
    ) -> Result<Report> {
        let filter = TickFilter::new().path(contract.path()).limit(1);
        let mut report = Report {
            contract: contract.name().into(),
            standing: Standing::NeverRun,
            last: None,
            changed: Vec::new(),
            unseen: Vec::new(),
        };
        let Some(tick) = self.0.ledger.ticks(&filter)?.pop() else {
            return Ok(report);
        };
        report.changed = setup_changes(contract, vars, &tick);

        let mut review = Review::new(
            Arc::clone(&self.world(contract)?),
            When::Later,
            CancellationToken::new(),
        );
        for check in tick
            .checks
            .iter()
            .filter(|check| check.required && check.status() != Status::NotRun)
        {
            let mut evidence = self.0.ledger.evidence(check.evidence)?;
            let mut manifests = self.0.ledger.manifests(&evidence)?;
            report.unseen.extend(
                evidence
                    .exchanges
                    .iter()
                    .filter_map(|exchange| unseen(&exchange.request)),
            );
            // A check that was blocked by a change has no evidence that could go stale.
            if check.reason() != Some(crate::Reason::Changed) {
                report.changed.extend(
                    review
                        .changes(&check.resolved.grants, &mut evidence, &mut manifests)
                        .await,
                );
            }
        }
        for list in [&mut report.changed, &mut report.unseen] {
            list.sort();
            list.dedup();
        }
        report.standing = match tick.verdict() {
            _ if !report.changed.is_empty() => Standing::Stale,
            Verdict::Done => Standing::Done,
            Verdict::NotDone => Standing::NotDone,
            Verdict::Blocked => Standing::Blocked,
        };
        Ok(Report {
            last: Some(tick),
            ..report
        })
    }
}

fn setup_changes(contract: &Contract, vars: &BTreeMap<String, String>, tick: &Tick) -> Vec<String> {
    if contract.fingerprint() != tick.record.contract.fingerprint {
        return vec!["the contract changed".into()];
    }
    let other_values = vars
        .iter()
        .filter(|(name, value)| tick.vars().get(*name) != Some(value));
    let mut changes: Vec<String> = other_values
        .map(|(name, _)| format!("{name} had another value (--var says which to expect)"))
        .collect();
    match Probes::read(contract) {
        Ok(probes) => {
            let changed = tick
                .checks
                .iter()
                .filter(|check| !probes.iter().any(|code| code.id() == check.probe));
            changes.extend(changed.map(|check| format!("the probe {} changed", check.probe())));
        }
        Err(error) => changes.push(format!("a probe changed: {error}")),
    }
    changes
}

fn unseen(request: &Request) -> Option<String> {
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
        Request::Run { .. } => Some("what a command uses outside its watched files".into()),
        _ => None,
    }
}
