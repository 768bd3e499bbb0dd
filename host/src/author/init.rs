//! A first contract, from what a project has.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use crate::{system::file, text};

const HEADER: &str = "\
# What must hold for work here to be done. `donegate check` runs it,
# and `donegate probe list` shows what else can be checked.

# An agent can make tests pass by emptying them. To have `donegate approve` pin them:
# protect = [\"tests\"]
";

const FALLBACK: &str = r#"
# No tests or git remote were found, so here is a check to start from.
[check.readme]
description = "The project has a README"
probe = "file-parse"
path = "README.md"
format = "text"
"#;

pub(crate) fn contract(project: &Path) -> String {
    let suites: Vec<Suite> = [cargo, npm, python, go]
        .iter()
        .filter_map(|detect| detect(project))
        .collect();
    let mut checks: String = suites
        .iter()
        .map(|suite| suite.check(suites.len() > 1))
        .collect();
    checks += &pushed(project).unwrap_or_default();
    format!(
        "{HEADER}{}",
        if checks.is_empty() { FALLBACK } else { &checks }
    )
}

/// A check of the project's remote, if it has one.
fn pushed(project: &Path) -> Option<String> {
    let remotes = output(project, &["git", "remote"])?;
    let remote = if remotes.lines().any(|name| name == "origin") {
        String::new()
    } else {
        format!("remote = {}\n", text::json(&remotes.lines().next()?))
    };
    Some(format!(
        r#"
# This asks the remote itself, about the current branch.
[check.pushed]
description = "Everything is committed and pushed"
probe = "git-remote"
{remote}clean = true
"#
    ))
}

struct Suite {
    language: &'static str,
    argv: &'static [&'static str],
    /// What shows that a test ran.
    count: Option<&'static str>,
}

impl Suite {
    fn check(&self, is_one_of_several: bool) -> String {
        let name = if is_one_of_several {
            format!("{}-tests", self.language)
        } else {
            "tests".into()
        };
        let count = match self.count {
            Some(pattern) => format!(
                "# The runner must report at least one test.\n\
                 count = {{ pattern = '{pattern}', min = 1 }}"
            ),
            None => "# So that running no test is not a pass, match your runner's summary:\n\
                     # count = { pattern = '(\\d+) passed', min = 1 }"
                .into(),
        };
        format!(
            r#"
[check.{name}]
description = "The tests pass"
probe = "command"
run = {:?}
{count}
"#,
            self.argv
        )
    }
}

fn cargo(project: &Path) -> Option<Suite> {
    project.join("Cargo.toml").exists().then_some(Suite {
        language: "rust",
        argv: &["cargo", "test", "--workspace"],
        count: Some(r"(\d+) passed"),
    })
}

fn npm(project: &Path) -> Option<Suite> {
    let package: serde_json::Value =
        serde_json::from_str(&file::read_text(&project.join("package.json")).ok()?).ok()?;
    let script = package["scripts"]["test"]
        .as_str()
        .filter(|script| !script.contains("no test specified"))?;
    let runners = [
        ("--test", r"pass (\d+)"),
        ("jest", r"Tests:.*?(\d+) passed"),
        ("vitest", r"Tests .*?(\d+) passed"),
        ("mocha", r"(\d+) passing"),
    ];
    let count = runners
        .into_iter()
        .find(|(runner, _)| script.split_whitespace().any(|word| word == *runner))
        .map(|(_, count)| count);
    Some(Suite {
        language: "npm",
        argv: &["npm", "test"],
        count,
    })
}

fn has_python_tests(folder: &Path) -> bool {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.starts_with("test") && name.ends_with(".py") || name.ends_with("_test.py")
        })
}

fn python(project: &Path) -> Option<Suite> {
    let wants_pytest = [
        "pyproject.toml",
        "pytest.ini",
        "setup.cfg",
        "tox.ini",
        "conftest.py",
    ]
    .iter()
    .any(|file| fs::read_to_string(project.join(file)).is_ok_and(|text| text.contains("pytest")));
    let folder = ["tests", "test", "."]
        .into_iter()
        .find(|folder| has_python_tests(&project.join(folder)));
    if wants_pytest
        || folder.is_some() && output(project, &["python3", "-I", "-c", "import pytest"]).is_some()
    {
        return Some(Suite {
            language: "python",
            argv: &["python3", "-m", "pytest"],
            count: Some(r"(\d+) passed"),
        });
    }
    let argv: &[&str] = match folder? {
        "tests" => &["python3", "-m", "unittest", "discover", "-s", "tests"],
        "test" => &["python3", "-m", "unittest", "discover", "-s", "test"],
        _ => &["python3", "-m", "unittest"],
    };
    Some(Suite {
        language: "python",
        argv,
        count: Some(r"Ran (\d+) test"),
    })
}

fn go(project: &Path) -> Option<Suite> {
    project.join("go.mod").exists().then_some(Suite {
        language: "go",
        argv: &["go", "test", "-count=1", "-v", "./..."],
        count: Some("--- PASS"),
    })
}

fn output(project: &Path, argv: &[&str]) -> Option<String> {
    let output = Command::new(argv[0])
        .args(&argv[1..])
        .current_dir(project)
        .env_remove("GIT_DIR")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).into())
}
