//! Building a contract in code. It is written out as TOML and read back, so it
//! obeys the same rules as a file, and a bundle can hold it.

use std::path::PathBuf;

use serde::Serialize;
use toml::{Table, Value};

use super::{
    Contract, ContractFile,
    keys::{CheckKey, TopKey},
};
use crate::{Error, Result};

/// Builds a [`Contract`]. See [`Contract::builder`].
#[derive(Debug)]
#[must_use]
pub struct ContractBuilder {
    name: String,
    root: PathBuf,
    vars: Table,
    checks: Vec<Check>,
}

/// One criterion, for [`ContractBuilder::check`].
#[derive(Debug)]
#[must_use]
pub struct Check {
    name: String,
    keys: std::result::Result<Table, String>,
}

impl Check {
    /// `probe` is a built-in's name, the path of a component, or an `oci://` reference that the
    /// `done.lock` in the contract's root has.
    pub fn new(name: impl Into<String>, probe: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            keys: Ok(Table::new()),
        }
        .with(&CheckKey::Probe.to_string(), probe.into())
    }

    /// From a whole `[check.NAME]` table.
    #[cfg(feature = "cli")]
    pub(crate) fn of_table(name: String, table: Value) -> Self {
        let keys = match table {
            Value::Table(keys) => Ok(keys),
            _ => Err("it must be a table, with a `probe` and its options".into()),
        };
        Self { name, keys }
    }

    /// Sets any key that a `[check.NAME]` table takes: an option of the probe,
    /// or one of the host's, such as `needs`, `allow` or `limits`.
    ///
    /// Strings are templates, as in a file. Pass text from outside as a variable.
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.keys = self.keys.and_then(|mut keys| {
            let value = Value::try_from(value)
                .map_err(|error| format!("`{key}` has no TOML form: {error}"))?;
            keys.insert(key.into(), value);
            Ok(keys)
        });
        self
    }
}

impl ContractBuilder {
    pub(super) fn new(name: String, root: PathBuf) -> Self {
        Self {
            name,
            root,
            vars: Table::new(),
            checks: Vec::new(),
        }
    }

    /// Gives a variable a default.
    pub fn var(mut self, name: impl Into<String>, default: impl Into<String>) -> Self {
        self.vars.insert(name.into(), default.into().into());
        self
    }

    /// Adds a check.
    pub fn check(mut self, check: Check) -> Self {
        self.checks.push(check);
        self
    }

    /// Finishes the contract.
    ///
    /// # Errors
    /// As for [`Contract::load`], and [`Error::Usage`] when two checks share a name.
    pub fn build(self) -> Result<Contract> {
        let mut checks = Table::new();
        for Check { name, keys } in self.checks {
            let keys = keys.map_err(|why| Error::Usage(format!("in check `{name}`: {why}")))?;
            if checks.insert(name.clone(), keys.into()).is_some() {
                return Err(Error::Usage(format!(
                    "two checks are named `{name}`; rename one"
                )));
            }
        }
        // No file is there. The name keeps its history apart from a done.toml's.
        let path = Contract::locate(self.root.join(format!("<{}>", self.name.replace('/', "-"))))?;
        let table = Table::from_iter([
            (TopKey::Name.to_string(), self.name.into()),
            (TopKey::Vars.to_string(), self.vars.into()),
            (TopKey::Check.to_string(), checks.into()),
        ]);
        Contract::parse(ContractFile::new(path, table.to_string().into_bytes())?)
    }
}
