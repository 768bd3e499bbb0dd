//! Trying a probe from the command line, with no contract of its own.

use std::path::Path;

use toml::{Table, Value};

use crate::{
    Cancel, Check, Contract, Error, Gate, Result,
    probe::{ProbeRef, builtin},
    text::suggest,
    work::Run,
};

/// Takes a built-in's name, a component or a project's folder. A file's path comes out absolute.
pub(crate) fn locate(name: &str) -> Result<ProbeRef> {
    if builtin::names().any(|builtin| builtin == name) {
        return Ok(ProbeRef::Builtin(name.into()));
    }
    let path = Path::new(name);
    let component = if path.is_dir() {
        path.join(super::COMPONENT)
    } else {
        path.into()
    };
    match component.canonicalize() {
        Ok(component) => Ok(ProbeRef::File(component.to_string_lossy().into())),
        Err(_) if ProbeRef::parse(name).is_builtin() && !path.exists() => {
            let hint = suggest(name, builtin::names());
            Err(Error::Usage(format!("there is no probe `{name}`; {hint}")))
        }
        Err(error) => Err(Error::Usage(format!(
            "cannot read {}: {error}; `donegate probe build` builds it",
            component.display()
        ))),
    }
}

/// `keys` are those of a `[check.NAME]` table. Their strings are plain text.
pub(crate) async fn run(
    gate: &Gate,
    probe: &ProbeRef,
    root: &Path,
    keys: Table,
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
    gate.try_probe(&contract, cancel)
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
