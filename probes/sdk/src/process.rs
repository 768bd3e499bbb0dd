//! Running programs outside the sandbox, under the `run` grant.
//!
//! ```no_run
//! use donegate_probe::process::{self, Command, Exit};
//!
//! let output = process::run(&Command::new(["cargo", "test"]))?;
//! let passed = output.exit == Exit::Code(0);
//! # Ok::<(), donegate_probe::Error>(())
//! ```

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::text;
pub use crate::{
    bindings::donegate::probe::process::{Checkout, Command, Exit, HiddenFailure, Output},
    host::process::{run, run_in_copy, run_script, watch},
};

impl Command {
    /// A command that runs in the contract's folder.
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { argv: argv.into_iter().map(Into::into).collect(), dir: ".".into(), env: Vec::new() }
    }
}

impl Output {
    /// How the command ended: `exit 3`, or `killed by signal 9`.
    pub fn ending(&self) -> String {
        match self.exit {
            Exit::Code(code) => format!("exit {code}"),
            Exit::Signal(signal) => format!("killed by signal {signal}"),
        }
    }

    /// The ending, the last lines of output, and earlier ones that name a failure.
    pub fn summary(&self) -> String {
        let output = plain_text(&self.merged[self.merged.len().saturating_sub(1 << 20)..]);
        let lines: Vec<&str> = output.trim_end().lines().collect();
        if lines.is_empty() {
            return format!("{}, with no output", self.ending());
        }
        let (earlier, last) = lines.split_at(lines.len().saturating_sub(10));
        let mut shown = vec![self.ending()];
        shown.extend(earlier.iter().filter(|line| names_failure(line)).take(5).map(|line| text::excerpt(line, 120)));
        if !earlier.is_empty() {
            shown.push(format!("[of {} lines, the last {} follow]", lines.len(), last.len()));
        }
        shown.extend(last.iter().map(|line| text::excerpt(line, 120)));
        shown.join("\n")
    }
}

fn names_failure(line: &str) -> bool {
    let line = line.trim_start().to_ascii_lowercase();
    ["not ok", "error", "fail", "--- fail", "assert"].iter().any(|word| line.starts_with(word))
        || line.ends_with("failed")
        || line.contains("panicked at")
}

/// A stream as it would read on a terminal: without colour codes or CRLF.
pub fn plain_text(stream: &[u8]) -> String {
    static CODES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1B(\[[0-?]*[ -/]*[@-~]|\(B)").expect("a valid regex"));
    let text = text::unix_lines(String::from_utf8_lossy(stream).into_owned());
    if text.contains('\x1B') { CODES.replace_all(&text, "").into_owned() } else { text }
}

/// An option that holds a command: an argv list, or a string for `sh -c`.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Run {
    /// A script for `sh -c`. The host refuses variables in it.
    Shell(String),
    /// A program and its arguments.
    Argv(Vec<String>),
}

/// An option that says how a shell string is judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
#[non_exhaustive]
pub enum Shell {
    /// A failure early in a pipe or a list counts.
    #[default]
    Strict,
    /// Only the last command counts.
    Sh,
}

impl Shell {
    /// Whether [`run_script`] is the way to run this.
    pub fn observes(self, run: &Run) -> bool {
        self == Self::Strict && matches!(run, Run::Shell(_))
    }
}

impl HiddenFailure {
    /// For a finding: this failure, and the output of the script that passed over it.
    pub fn summary(&self, output: &Output) -> String {
        let Self { code, place } = self;
        let rest = output.summary();
        format!("exit {code} {place} (if that is fine, add `|| true`, or set shell = \"sh\"), and then {rest}")
    }
}

impl From<Run> for Command {
    fn from(run: Run) -> Self {
        match run {
            Run::Shell(script) => Self::new(["sh", "-c", &script]),
            Run::Argv(argv) => Self::new(argv),
        }
    }
}

impl JsonSchema for Run {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Run".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "anyOf": [
                { "type": "string", "format": "shell", "minLength": 1, "x-grant": "run" },
                { "type": "array", "format": "argv", "items": { "type": "string" }, "minItems": 1, "x-grant": "run" },
            ],
        })
    }
}
