//! The `process` import.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};

use super::Answered;
use crate::{
    record::request::{self as data, Request},
    sandbox::{bindings::donegate::probe::process, run::Guest},
};

impl process::Host for Guest {
    async fn run(&mut self, command: process::Command) -> Answered<process::Output> {
        let request = Request::Run {
            command: command.into(),
            checkout: None,
        };
        self.ask(request, |output: data::Output| output.into())
            .await
    }

    async fn run_in_copy(
        &mut self,
        command: process::Command,
        checkout: process::Checkout,
    ) -> Answered<process::Output> {
        let request = Request::Run {
            command: command.into(),
            checkout: Some(checkout.into()),
        };
        self.ask(request, |output: data::Output| output.into())
            .await
    }

    async fn run_script(
        &mut self,
        command: process::Command,
        checkout: Option<process::Checkout>,
    ) -> Answered<(process::Output, Vec<process::HiddenFailure>)> {
        let request = Request::Run {
            command: data::Command {
                observed: true,
                ..command.into()
            },
            checkout: checkout.map(Into::into),
        };
        self.ask(request, |mut output: data::Output| {
            let hidden = output.hidden_failures.drain(..).map(Into::into).collect();
            (output.into(), hidden)
        })
        .await
    }

    async fn watch(&mut self, patterns: Vec<String>) -> Answered<u64> {
        self.ask(Request::Watch { patterns }, |Entries(count)| count)
            .await
    }
}

/// How many a JSON object has. A large tree's manifest takes ten times as long to build as to count.
struct Entries(u64);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self(0))
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while map.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {
            self.0 += 1;
        }
        Ok(self)
    }
}

impl From<process::Command> for data::Command {
    fn from(command: process::Command) -> Self {
        Self {
            argv: command.argv,
            dir: command.dir,
            env: command.env.into_iter().collect(),
            observed: false,
        }
    }
}

impl From<data::Output> for process::Output {
    fn from(output: data::Output) -> Self {
        Self {
            exit: match output.exit {
                data::Exit::Code(code) => process::Exit::Code(code),
                data::Exit::Signal(signal) => process::Exit::Signal(signal),
            },
            stdout: output.stdout,
            stderr: output.stderr,
            merged: output.merged,
            truncated: output.truncated,
        }
    }
}

impl From<process::Checkout> for data::Checkout {
    fn from(process::Checkout { base, revert, link }: process::Checkout) -> Self {
        Self { base, revert, link }
    }
}

impl From<data::HiddenFailure> for process::HiddenFailure {
    fn from(data::HiddenFailure { code, place }: data::HiddenFailure) -> Self {
        Self { code, place }
    }
}
