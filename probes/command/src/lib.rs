//! The `command` probe.

use std::collections::BTreeMap;

use donegate_probe::{
    Capture, Error, Finding, Matcher, Result, Typing,
    options::{Many, Pattern, Selector},
    process::{self, Command, Exit, HiddenFailure, Run, Shell},
};
use heap as _;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// A command ends with the right exit code and output.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-limits" = { "time": "10m" }))]
struct Options {
    /// An argv list, or a shell string with no variable in it.
    run: Run,
    /// `sh` judges a shell string by its last command alone. Default: `strict`.
    #[serde(default)]
    shell: Shell,
    /// The folder to run in. Default: the contract's.
    #[schemars(extend("format" = "path", "x-grant" = "run-dir"))]
    dir: Option<String>,
    /// Environment variables to add.
    #[serde(default)]
    #[schemars(extend("x-grant" = "run-env"))]
    env: BTreeMap<String, String>,
    /// The exit code that passes.
    #[serde(default)]
    exit: i32,
    /// A matcher on standard output.
    stdout: Option<Matcher>,
    /// A matcher on standard error.
    stderr: Option<Matcher>,
    /// A matcher on both streams together.
    output: Option<Matcher>,
    /// `{ pattern, min, max }`: sums the numbers that the pattern's first group captures, or counts its matches when it has no group. `min` is 1 unless `max` is 0.
    count: Option<Count>,
    /// Globs that make the result stale. Default: the work tree, less what git ignores.
    #[serde(default)]
    watch: Many<Selector>,
    /// Values for later checks: a JSONPath into standard output for each name. `$` is all of an output that is not JSON.
    #[serde(default)]
    capture: Capture,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Count {
    pattern: Pattern,
    min: Option<u64>,
    max: Option<u64>,
}

fn check(options: Options) -> Result<Vec<Finding>> {
    process::watch(&options.watch.to_strings())?;
    let command = Command {
        dir: options.dir.clone().unwrap_or_else(|| ".".into()),
        env: options.env.clone().into_iter().collect(),
        ..options.run.clone().into()
    };
    let (output, hidden) = if options.shell.observes(&options.run) {
        process::run_script(&command, None)?
    } else {
        (process::run(&command)?, Vec::new())
    };

    let expected = format!("exit {}", options.exit);
    if output.exit != Exit::Code(options.exit) {
        return Ok(vec![Finding::fail("exit", expected, output.summary())]);
    }
    if let Some(failure) = hidden.iter().find(|failure| options.minds(failure)) {
        return Ok(vec![Finding::fail("exit", expected, failure.summary(&output))]);
    }

    let whole = |stream: &[u8]| {
        if output.truncated {
            Err(Error::TooLarge("the output is too long to match against; make the command quieter".into()))
        } else {
            Ok(process::plain_text(stream))
        }
    };
    let mut findings = vec![Finding::pass("exit", expected)];
    for (name, matcher, stream) in [
        ("stdout", &options.stdout, &output.stdout),
        ("stderr", &options.stderr, &output.stderr),
        ("output", &options.output, &output.merged),
    ] {
        if let Some(matcher) = matcher {
            findings.push(matcher.check_output(name, &whole(stream)?));
        }
    }
    if let Some(count) = &options.count {
        findings.push(count.check(&whole(&output.merged)?)?);
    }
    if !options.capture.is_empty() {
        findings.extend(options.capture.take(&document(&whole(&output.stdout)?), &Typing::Exact)?);
    }
    Ok(findings)
}

/// Only a list or a table is taken for JSON, since the version `1.10` is not the number 1.1.
fn document(stdout: &str) -> Value {
    match serde_json::from_str(stdout) {
        Ok(json @ (Value::Array(_) | Value::Object(_))) => json,
        _ => stdout.trim().into(),
    }
}

impl Options {
    /// `grep x | wc -l` has a failure in it when it prints the 0 that is wanted. So a check on the
    /// output minds only a program that could not start. A count is no such check, unless it
    /// wants none: "3 passed" says nothing of the rest.
    fn minds(&self, failure: &HiddenFailure) -> bool {
        let has_matcher = self.stdout.is_some() || self.stderr.is_some() || self.output.is_some();
        match failure.code {
            _ if self.exit != 0 => false,
            126 | 127 => true,
            _ if has_matcher => false,
            1 => self.count.as_ref().is_none_or(|count| count.max != Some(0)),
            _ => true,
        }
    }
}

impl Count {
    fn check(&self, output: &str) -> Result<Finding> {
        let mut total = 0_u64;
        for found in self.pattern.compile()?.captures_iter(output) {
            let number = match found.iter().skip(1).flatten().next() {
                None => 1,
                Some(group) => group.as_str().replace(',', "").parse().map_err(|_| {
                    Error::Invalid(format!(
                        "count.pattern captured {:?}; its group must capture a number",
                        group.as_str()
                    ))
                })?,
            };
            total = total.saturating_add(number);
        }
        let min = self.min.unwrap_or(u64::from(self.max != Some(0)));
        let range = self.max.map_or_else(|| format!("at least {min}"), |max| format!("{min} to {max}"));
        let passed = total >= min && self.max.is_none_or(|max| total <= max);
        Ok(Finding::new("count", passed, format!("{range} by /{}/", self.pattern), total.to_string()))
    }
}

donegate_probe::probe!(check);
