//! A check's `limits`, as flags for commands that have no contract.

use clap::Args;
use strum::VariantArray;
use toml::{Table, Value};

use crate::{Error, author::trial, contract::keys::LimitKey, record::Limits};

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(in crate::cli) struct LimitArgs {
    /// The fuel limit
    #[arg(long)]
    fuel: Option<i64>,
    /// The time limit, such as 2s
    #[arg(long)]
    time: Option<String>,
    /// The memory limit, such as 64MiB
    #[arg(long)]
    memory: Option<String>,
    /// The limit on the bytes of all answers, such as 8GiB
    #[arg(long)]
    read: Option<String>,
    /// The limit on HTTP requests
    #[arg(long)]
    requests: Option<i64>,
    /// The limit on compiling the probe, such as 5m
    #[arg(long)]
    compile: Option<String>,
}

impl LimitArgs {
    pub fn table(&self) -> Table {
        let keys = LimitKey::VARIANTS.iter();
        keys.filter_map(|&key| Some((key.to_string(), self.value(key)?)))
            .collect()
    }

    pub fn limits(&self) -> crate::Result<Limits> {
        trial::limits(self.table())
    }

    fn value(&self, key: LimitKey) -> Option<Value> {
        match key {
            LimitKey::Fuel => self.fuel.map(Into::into),
            LimitKey::Time => self.time.as_deref().map(toml_or_string),
            LimitKey::Memory => self.memory.as_deref().map(toml_or_string),
            LimitKey::Read => self.read.as_deref().map(toml_or_string),
            LimitKey::Requests => self.requests.map(Into::into),
            LimitKey::Compile => self.compile.as_deref().map(toml_or_string),
        }
    }
}

pub(super) fn toml_or_string(text: &str) -> Value {
    text.parse().unwrap_or_else(|_| text.into())
}

/// Has advice that was written for a contract name the flags.
pub(super) fn with_flags(mut message: String) -> String {
    for key in LimitKey::VARIANTS {
        message = message.replace(&format!("`limits.{key}`"), &format!("--{key}"));
    }
    message
}

pub(super) fn error_with_flags(error: Error) -> Error {
    match error {
        Error::Refused(message) => Error::Refused(with_flags(message)),
        other => other,
    }
}
