//! The `red-green` probe.

use donegate_probe::{
    Finding, Result,
    options::{GitName, Many, Pattern, Selector},
    process::{self, Checkout, Command, Exit, Run},
};
use schemars::JsonSchema;
use serde::Deserialize;

/// A command fails as predicted without the fix, and passes with it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-limits" = { "time": "10m" }, "x-grant" = "git"))]
struct Options {
    /// An argv list, or a shell string with no variable in it.
    run: Run,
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
    let command = Command::from(options.run);
    // Green runs in a copy too, so that the revert is all that sets the runs apart.
    let run = |revert| {
        let checkout = Checkout { base: options.base.to_string(), revert, link: options.link.to_strings() };
        process::run_in_copy(&command, &checkout)
    };

    let red = run(options.revert.to_strings())?;
    let failed = red.exit != Exit::Code(0);
    let expected = format!("without the fix, a failure that matches /{}/", options.red_output);
    let red = match failed && prediction.is_match(&process::plain_text(&red.merged)) {
        true => Finding::pass("red", expected),
        false if failed => Finding::fail("red", expected, format!("another failure: {}", red.summary())),
        false => Finding::fail("red", expected, "exit 0: the command does not catch the fault"),
    };

    let green = run(Vec::new())?;
    let green = match green.exit {
        Exit::Code(0) => Finding::pass("green", "with the fix, exit 0"),
        _ => Finding::fail("green", "with the fix, exit 0", green.summary()),
    };
    Ok(vec![red, green])
}

donegate_probe::probe!(check);
