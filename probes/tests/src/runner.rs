//! How each runner is started, so that it reports on every test.

use donegate_probe::{Error, Result, process::Run as CommandLine};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Options, language::Language};

/// Where a runner is told to write. The host fills `{scratch}` in.
const REPORT: &str = "{scratch}/report";

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Runner {
    Pytest,
    Unittest,
    Jest,
    Vitest,
    Node,
    Mocha,
    Cargo,
    Nextest,
    Go,
    #[default]
    Junit,
}

/// A command line, with all that makes its runner report.
#[derive(Default)]
pub struct Launch {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub helpers: Vec<(String, String)>,
    /// `None` where the report is standard output.
    pub reports: Option<String>,
}

impl Runner {
    pub fn languages(self) -> &'static [Language] {
        match self {
            Self::Pytest | Self::Unittest => &[Language::Python],
            Self::Jest | Self::Vitest | Self::Node | Self::Mocha => &[Language::JavaScript],
            Self::Cargo | Self::Nextest => &[Language::Rust],
            Self::Go => &[Language::Go],
            Self::Junit => &[Language::Python, Language::JavaScript, Language::Rust, Language::Go],
        }
    }

    fn usual_command(self) -> Option<&'static str> {
        Some(match self {
            Self::Pytest => "python3 -m pytest",
            Self::Unittest => "python3 -m unittest",
            Self::Jest => "npx --no-install jest",
            Self::Vitest => "npx --no-install vitest run",
            Self::Node => "node --test",
            Self::Mocha => "npx --no-install mocha",
            Self::Cargo => "cargo test --workspace",
            Self::Nextest => "cargo nextest run --workspace",
            Self::Go => "go test ./...",
            Self::Junit => return None,
        })
    }
}

impl Launch {
    /// `canary` names the test to plant, for the runners that do that themselves.
    pub fn new(options: &Options, canary: Option<&str>) -> Result<Self> {
        let mut launch = Self {
            argv: command(options)?,
            env: options.env.clone().into_iter().collect(),
            helpers: Vec::new(),
            reports: Some(REPORT.into()),
        };
        launch.set_env("DONEGATE_REPORT", REPORT);
        launch.set_env("DONEGATE_CANARY", canary.unwrap_or_default());
        match options.runner {
            Runner::Pytest => {
                launch.add_helper("donegate_pytest.py", include_str!("../helpers/donegate_pytest.py"));
                launch.add_helper("donegate_canary.py", include_str!("../helpers/donegate_canary.py"));
                launch.extend_env("PYTEST_ADDOPTS", "-p donegate_pytest -o junit_family=xunit1");
            }
            Runner::Unittest => {
                launch.add_helper("donegate_preload.py", include_str!("../helpers/donegate_preload.py"));
                launch.add_helper("donegate_canary.py", include_str!("../helpers/donegate_canary.py"));
            }
            Runner::Jest => launch.pass(&["--json", &format!("--outputFile={REPORT}")]),
            Runner::Vitest => {
                launch.pass(&["--reporter=default", "--reporter=json", &format!("--outputFile.json={REPORT}")]);
            }
            // Node takes no flag after a path, and a script may end in one.
            Runner::Node => {
                launch.add_helper("reporter.mjs", include_str!("../helpers/reporter.mjs"));
                launch.extend_env(
                    "NODE_OPTIONS",
                    "--test-reporter=\"{scratch}/reporter.mjs\" --test-reporter-destination=stdout",
                );
            }
            Runner::Mocha => {
                launch.add_helper("mocha.cjs", include_str!("../helpers/mocha.cjs"));
                let output = format!("output={REPORT}");
                launch.pass(&["--no-bail", "--reporter", "{scratch}/mocha.cjs", "--reporter-option", &output]);
            }
            Runner::Cargo => launch.cargo(),
            Runner::Nextest => {
                launch.add_helper("nextest.toml", include_str!("../helpers/nextest.toml"));
                launch.set_env("NEXTEST_PROFILE", "donegate");
                launch.own_target_folder();
                launch.pass_before_separator(&["--tool-config-file", "donegate:{scratch}/nextest.toml"]);
            }
            Runner::Go => {
                launch.pass(&["-json", "-count=1"]);
                launch.reports = None;
            }
            Runner::Junit => {
                for argument in &mut launch.argv {
                    *argument = argument.replace("{report}", REPORT);
                }
            }
        }
        Ok(launch)
    }

    fn cargo(&mut self) {
        self.reports = None;
        self.own_target_folder();
        // Quiet, it prints a dot for each test.
        self.argv.retain(|argument| argument != "-q" && argument != "--quiet");
        self.set_env("CARGO_TERM_QUIET", "false");
        if !self.argv.iter().any(|argument| argument.contains("--no-fail-fast")) {
            self.pass_before_separator(&["--no-fail-fast"]);
        }
    }

    /// A folder that the user's own builds share would take the base's code for theirs.
    fn own_target_folder(&mut self) {
        self.set_env("CARGO_TARGET_DIR", "{copy}/target");
    }

    fn set_env(&mut self, name: &str, value: &str) {
        self.env.retain(|(other, _)| other != name);
        self.env.push((name.into(), value.into()));
    }

    /// Adds to the flags that the contract has in a variable.
    fn extend_env(&mut self, name: &str, flags: &str) {
        let own = self.env.iter().find(|(other, _)| other == name).map_or("", |(_, value)| value);
        self.set_env(name, format!("{own} {flags}").trim_start());
    }

    fn add_helper(&mut self, name: &str, text: &str) {
        self.helpers.push((name.into(), text.into()));
    }

    fn is_shell(&self) -> bool {
        matches!(self.argv.as_slice(), [shell, flag, _] if shell == "sh" && flag == "-c")
    }

    /// A shell string passes the flags to its last command, and npm to its script.
    fn pass(&mut self, flags: &[&str]) {
        let is_shell = self.is_shell();
        let words: Vec<&str> = if is_shell {
            self.argv[2].rsplit(['&', ';', '|']).next().unwrap_or_default().split_whitespace().collect()
        } else {
            self.argv.iter().map(String::as_str).collect()
        };
        let needs_separator = words.first() == Some(&"npm") && !words.contains(&"--");
        if is_shell {
            self.argv[2] = format!("{} \"$@\"", self.argv[2].trim_end());
            self.argv.push("sh".into());
        }
        if needs_separator {
            self.argv.push("--".into());
        }
        self.argv.extend(flags.iter().map(|&flag| flag.into()));
    }

    /// What follows cargo's `--` is for the test binaries.
    fn pass_before_separator(&mut self, flags: &[&str]) {
        if let Some(at) = self.argv.iter().position(|argument| argument == "--") {
            self.argv.splice(at..at, flags.iter().map(|&flag| flag.into()));
        } else if self.is_shell() && self.argv[2].contains(" -- ") {
            self.argv[2] = self.argv[2].replacen(" -- ", " \"$@\" -- ", 1);
            self.argv.extend(["sh"].iter().chain(flags).map(|&flag| flag.into()));
        } else {
            self.pass(flags);
        }
    }
}

fn command(options: &Options) -> Result<Vec<String>> {
    match (&options.run, options.runner.usual_command()) {
        (Some(CommandLine::Argv(argv)), _) => Ok(argv.clone()),
        (Some(CommandLine::Shell(script)), _) => Ok(vec!["sh".into(), "-c".into(), script.clone()]),
        (None, Some(usual)) => Ok(usual.split(' ').map(Into::into).collect()),
        (None, None) => Err(Error::Invalid("name a `runner`, or a command in `run` that writes JUnit XML".into())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_flags_reach_the_runner_however_it_is_started() {
        for (runner, run, start) in [
            ("jest", json!(["npm", "test"]), "npm|test|--|--json"),
            ("jest", json!(["npm", "test", "--", "a"]), "npm|test|--|a|--json"),
            ("jest", json!(["pnpm", "test"]), "pnpm|test|--json"),
            ("jest", json!("tsc && npm test\n"), "sh|-c|tsc && npm test \"$@\"|sh|--|--json"),
            ("cargo", json!(["cargo", "test", "-q", "--", "a"]), "cargo|test|--no-fail-fast|--|a"),
            ("cargo", json!("cargo test -- a"), "sh|-c|cargo test \"$@\" -- a|sh|--no-fail-fast"),
            ("junit", json!(["t", "--xml={report}"]), "t|--xml={scratch}/report"),
        ] {
            let options = serde_json::from_value(json!({ "runner": runner, "run": run })).unwrap();
            let argv = Launch::new(&options, None).unwrap().argv.join("|");
            assert!(argv.starts_with(start), "{argv}");
        }
    }
}
