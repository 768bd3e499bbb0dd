//! A Python project's environment, tests and checkers.

use super::{
    draft::{Draft, Runner, Step},
    project::{Project, is_on_path},
};

const OWNER: &str = "python";
const SETTINGS: [&str; 4] = [
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "requirements-dev.txt",
];
const PYTEST_FILES: [&str; 4] = [
    "pytest.ini",
    "pytest.toml",
    "conftest.py",
    "tests/conftest.py",
];

/// Where the project's tools are.
enum Environment {
    /// With its lock file's text.
    Managed(&'static str, String),
    Folder(&'static str),
    System,
}

impl Environment {
    fn of(project: &Project<'_>) -> Self {
        let manager = ["uv", "poetry"].into_iter().find(|tool| {
            project.has(&format!("{tool}.lock"))
                || project
                    .read("pyproject.toml")
                    .contains(&format!("[tool.{tool}]"))
        });
        let folder = [".venv", "venv", "env"]
            .into_iter()
            .find(|folder| project.has(&format!("{folder}/pyvenv.cfg")));
        match (manager, folder) {
            (Some(tool), _) if is_on_path(tool) || folder.is_none() => {
                Self::Managed(tool, project.read(&format!("{tool}.lock")))
            }
            (_, Some(folder)) => Self::Folder(folder),
            _ => Self::System,
        }
    }

    fn has(&self, project: &Project<'_>, tool: &str) -> bool {
        match self {
            Self::Managed(_, lock) => lock.contains(&format!("name = \"{tool}\"")),
            Self::Folder(folder) => project.has(&format!("{folder}/bin/{tool}")),
            Self::System => project
                .output(&["python3", "-I", "-c", &format!("import {tool}")])
                .is_some(),
        }
    }

    /// The words that run a module.
    fn module(&self, arguments: &str) -> String {
        match self {
            Self::Managed(tool, _) => format!("{tool} run python -m {arguments}"),
            Self::Folder(folder) => format!("{folder}/bin/python -m {arguments}"),
            Self::System => format!("python3 -m {arguments}"),
        }
    }
}

pub(super) fn drafts(project: &Project<'_>) -> Vec<Draft> {
    let environment = Environment::of(project);
    let settings: String = SETTINGS.iter().map(|file| project.read(file)).collect();
    let mut drafts = Vec::new();
    for (step, tool, files, arguments) in [
        (
            Step::Lint,
            "ruff",
            ["ruff.toml", ".ruff.toml"],
            "ruff check",
        ),
        (Step::Types, "mypy", ["mypy.ini", ".mypy.ini"], "mypy"),
    ] {
        let own: String = files.iter().map(|file| project.read(file)).collect();
        let shared = settings
            .split_once(&format!("[tool.{tool}"))
            .map(|(_, rest)| rest.split("\n[").next().unwrap_or(rest));
        if (shared.is_some() || !own.is_empty()) && environment.has(project, tool) {
            let mut lines = own.lines().chain(shared.unwrap_or_default().lines());
            let has_paths =
                lines.any(|line| line.starts_with("files") || line.starts_with("packages"));
            let command = environment.module(arguments) + if has_paths { "" } else { " ." };
            drafts.push(Draft::new(OWNER, step, command.split(' ')));
        }
    }
    if let Some((runner, arguments)) = runner(project, &environment, &settings) {
        drafts.push(Draft::tests(
            OWNER,
            runner,
            environment.module(arguments).split(' '),
        ));
    }
    drafts
}

/// The test runner, and the arguments of `python -m` that start it.
fn runner(
    project: &Project<'_>,
    environment: &Environment,
    settings: &str,
) -> Option<(Runner, &'static str)> {
    const PYTEST: (Runner, &str) = (Runner::Pytest, "pytest");
    if settings.contains("pytest") || PYTEST_FILES.iter().any(|file| project.has(file)) {
        return Some(PYTEST);
    }
    let test = project.files().into_iter().find(|path| {
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_data = path.contains("fixtures/") || path.contains("testdata/");
        !is_data
            && (name.starts_with("test") && name.ends_with(".py") || name.ends_with("_test.py"))
    })?;
    let text = project.read(&test);
    if !text.contains("def test") {
        return None;
    }
    if !text.contains("TestCase") || environment.has(project, "pytest") {
        return Some(PYTEST);
    }
    Some(match test.split('/').next() {
        Some("tests") => (Runner::Unittest, "unittest discover -s tests"),
        Some("test") => (Runner::Unittest, "unittest discover -s test"),
        _ => (Runner::Unittest, "unittest"),
    })
}
