//! Trying a probe from the command line, with no contract of its own.

use std::path::Path;

use toml::{Table, Value};

use crate::{
    Cancel, Check, Contract, Error, Gate, Result,
    probe::{ProbeRef, builtin},
    record::Limits,
    text::suggest,
    work::{Run, trial::Answers},
};

/// Takes a built-in's name, a reference, a component or a project's folder. A file's path comes
/// out absolute.
pub(crate) fn locate(name: &str) -> Result<ProbeRef> {
    let probe = ProbeRef::parse(name).map_err(Error::Usage)?;
    if probe.as_shared().is_some() || builtin::names().any(|builtin| builtin == name) {
        return Ok(probe);
    }
    let path = Path::new(name);
    let component = if path.is_dir() {
        path.join(super::COMPONENT)
    } else {
        path.into()
    };
    match component.canonicalize() {
        Ok(component) => Ok(ProbeRef::File(component.to_string_lossy().into())),
        Err(_) if probe.is_builtin() && !path.exists() => {
            let hint = suggest(name, builtin::names());
            Err(Error::Usage(format!("there is no probe `{name}`; {hint}")))
        }
        Err(error) => Err(Error::Usage(format!(
            "cannot read {}: {error}; `donegate probe build` builds it",
            component.display()
        ))),
    }
}

/// The folder that a component was built in, if it has the name that a build gives it.
pub(crate) fn project_of(probe: &ProbeRef) -> Option<&Path> {
    match probe {
        ProbeRef::File(path) if Path::new(path).ends_with(super::COMPONENT) => {
            Path::new(path).parent()
        }
        _ => None,
    }
}

/// The defaults, under a table that is read as a check's `limits` is.
pub(crate) fn limits(table: Table) -> Result<Limits> {
    let check = Check::new("trial", "./probe.wasm").with("limits", table);
    let contract = Contract::builder("trial", "/")
        .check(check)
        .build()
        .map_err(without_place)?;
    Ok(contract.limits(&contract.checks()[0], Limits::default()))
}

/// `keys` are those of a `[check.NAME]` table. Their strings are plain text.
pub(crate) async fn run(
    gate: &Gate,
    probe: &ProbeRef,
    root: &Path,
    keys: Table,
    answers: Answers,
    cancel: &Cancel,
) -> Result<Run> {
    let mut check = Check::new("trial", probe.name());
    for (key, value) in keys {
        check = check.with(&key, literal(value));
    }
    let contract = Contract::builder("trial", root)
        .check(check)
        .build()
        .map_err(without_place)?;
    gate.try_probe(&contract, answers, cancel)
        .await
        .map_err(without_place)
}

/// There is no file to point into.
fn without_place(error: Error) -> Error {
    match error {
        Error::Contract(error) => Error::Usage(error.message().into()),
        other => other,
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
