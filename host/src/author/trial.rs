//! Running a probe for its author: the real sandbox, with nothing signed or recorded.

use std::{path::Path, sync::Arc};

use toml::{Table, Value};

use crate::{
    Cancel, Check, Contract, Error, Gate, Result,
    capability::{Broker, Source},
    contract::Vars,
    probe::{Code, builtin},
    record::Limits,
    sandbox::{Job, LoadError, Probe, Run},
    system::random,
    text,
    tick::{Observer, Plan, Probes, Progress},
};

/// A built-in's name, or the absolute path of a component or of the one in a project.
pub(crate) fn locate(probe: &str) -> Result<String> {
    let path = Path::new(probe);
    if builtin::names().any(|name| name == probe) {
        return Ok(probe.into());
    }
    let path = if path.is_dir() {
        path.join(super::COMPONENT)
    } else {
        path.into()
    };
    path.canonicalize()
        .map(|path| path.to_string_lossy().into())
        .map_err(|error| {
            Error::Usage(
                match !crate::probe::ProbeRef::parse(probe).is_builtin()
                    || Path::new(probe).exists()
                {
                    true => format!(
                        "cannot read {}: {error}; `donegate probe build` builds it",
                        path.display()
                    ),
                    false => {
                        format!(
                            "there is no probe `{probe}`; {}",
                            text::suggest(probe, builtin::names())
                        )
                    }
                },
            )
        })
}

/// `probe` is what [`locate`] gives.
pub(crate) async fn load(
    gate: &Gate,
    probe: &str,
    observer: &Observer,
) -> Result<(Code, Arc<Probe>)> {
    let code =
        Code::read(&crate::probe::ProbeRef::parse(probe), Path::new("/")).map_err(Error::Usage)?;
    let loaded = gate
        .sandbox()?
        .load(&code, Limits::default(), || {
            observer.tell(Progress::Compiling { probe })
        })
        .await;
    observer.tell(Progress::Compiled { probe });
    match loaded {
        Ok(loaded) => Ok((code, loaded)),
        Err(LoadError::Unusable(why)) => Err(Error::Usage(format!("{probe}: {why}"))),
        Err(LoadError::Blocked(outcome)) => {
            Err(Error::Refused(format!("{probe}: {}", outcome.headline())))
        }
    }
}

/// `keys` are those of a `[check.NAME]` table. Their strings are plain text.
pub(crate) async fn run(
    gate: &Gate,
    probe: &str,
    root: &Path,
    keys: Table,
    observer: &Observer,
    cancel: &Cancel,
) -> Result<Run> {
    let check = keys
        .into_iter()
        .fold(Check::new("trial", probe), |check, (key, value)| {
            check.with(&key, literal(value))
        });
    let plan = async {
        let contract = Contract::builder("trial", root).check(check).build()?;
        Plan::new(
            gate,
            &contract,
            Vars::default(),
            Probes::read(&contract)?,
            observer,
        )
        .await
    };
    // There is no file to point into.
    let plan = cancel
        .0
        .run_until_cancelled(plan)
        .await
        .ok_or(Error::Cancelled)?
        .map_err(|error| match error {
            Error::Contract(error) => Error::Usage(error.message().into()),
            other => other,
        })?;
    let (step, world) = (&plan.steps[0], gate.world(&plan.contract)?);
    let probe = match &step.probe {
        Ok(probe) => probe,
        Err(blocked) => {
            return Ok(blocked.clone().into());
        }
    };
    let resolved = &step.resolved;
    let broker = Broker::new(
        Source::Live {
            world,
            keep_contents: false,
        },
        &resolved.grants,
        resolved.limits,
        cancel.0.child_token(),
    );
    let run = probe
        .check(Job::new(&resolved.options, broker, random()?))
        .await;
    if cancel.0.is_cancelled() {
        Err(Error::Cancelled)
    } else {
        Ok(run)
    }
}

fn literal(value: Value) -> Value {
    match value {
        Value::String(text) => text.replace("${", "$${").into(),
        Value::Array(items) => Value::Array(items.into_iter().map(literal).collect()),
        Value::Table(table) => Value::Table(
            table
                .into_iter()
                .map(|(key, value)| (key, literal(value)))
                .collect(),
        ),
        other => other,
    }
}
