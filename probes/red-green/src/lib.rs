//! The `red-green` probe.

mod go;
mod tally;

use donegate_probe::{
    Finding, Result,
    options::{GitName, Many, Pattern, Selector},
    process::{self, Checkout, Command, Exit, Run, Shell},
};
use heap as _;
use schemars::JsonSchema;
use serde::Deserialize;

/// A command fails as predicted without the fix, and passes with it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-limits" = { "time": "10m" }, "x-grant" = "git"))]
struct Options {
    /// An argv list, or a shell string with no variable in it.
    run: Run,
    /// `sh` judges a shell string by its last command alone. Default: `strict`.
    #[serde(default)]
    shell: Shell,
    /// A revision from before the fix.
    #[serde(default = "head")]
    base: GitName,
    /// The files, folders or globs that hold the fix. The red run takes them back to `base`.
    revert: Many<Selector>,
    /// A regex that the output of the red run must match.
    red_output: Pattern,
    /// Ignored folders that the command needs, besides installed packages.
    #[serde(default)]
    link: Many<Selector>,
}

fn head() -> GitName {
    "HEAD".into()
}

fn check(options: Options) -> Result<Vec<Finding>> {
    let prediction = options.red_output.compile()?;
    if prediction.is_match("") {
        return Ok(vec![Finding::fail(
            "red_output",
            "a regex that predicts the failure",
            "one that matches empty output",
        )]);
    }
    process::watch(&[])?;
    let command = Command::from(options.run.clone());
    // Green runs in a copy too, so that the revert is all that sets the runs apart.
    let run = |revert| {
        let checkout = Checkout { base: options.base.to_string(), revert, link: options.link.to_strings() };
        if options.shell.observes(&options.run) {
            process::run_script(&command, Some(&checkout))
        } else {
            process::run_in_copy(&command, &checkout).map(|output| (output, Vec::new()))
        }
    };

    let (red, hidden) = run(options.revert.to_strings())?;
    let red_text = process::plain_text(&red.merged);
    let expected = format!("without the fix, a failure that matches /{}/", options.red_output);
    let red = if red.exit == Exit::Code(0) && hidden.is_empty() {
        Finding::fail("red", expected, "exit 0: the command does not catch the fault")
    } else if prediction.is_match(&red_text) {
        Finding::pass("red", expected)
    } else {
        Finding::fail("red", expected, format!("another failure: {}", red.summary()))
    };

    let (green, hidden) = run(Vec::new())?;
    let fault = match (green.exit, hidden.first()) {
        (Exit::Code(0), None) => tally::shortfall(&red_text, &process::plain_text(&green.merged)),
        (Exit::Code(0), Some(failure)) => Some(failure.summary(&green)),
        _ => Some(green.summary()),
    };
    let expected = "with the fix, exit 0";
    let green = fault.map_or_else(|| Finding::pass("green", expected), |fault| Finding::fail("green", expected, fault));
    Ok(vec![red, green])
}

donegate_probe::probe!(check);
