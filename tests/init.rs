//! The contract that `init` writes.

use crate::support::Project;

#[test]
fn init_writes_a_contract_that_runs_and_overwrites_none() {
    let project = Project::new();
    project.write("README.md", "# Hello").run("init").exits(0);
    project.run("check").exits(0);
    project.run("init").exits(2).says("left as it is");

    let project = Project::new();
    project
        .write("Cargo.toml", "")
        .write("go.mod", "")
        .write("pytest.ini", "[pytest]")
        .write("package.json", r#"{"scripts": {"test": "node --test"}}"#)
        .committed();
    project.write("notes.md", "").run("init").exits(0).says("commit notes.md, and push");
    project
        .run("validate")
        .exits(0)
        .says("cargo test")
        .says("npm test")
        .says("python3 -m pytest")
        .says("go test")
        .says("git-remote");
}

#[test]
#[ignore = "needs python3 and npm"]
fn the_contract_from_init_tells_passing_tests_from_none() {
    let project = Project::new();
    project.write("tests/test_a.py", "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n");
    project
        .write("package.json", r#"{"scripts": {"test": "node --test"}}"#)
        .write("a.test.js", "require('node:test')('a', () => {})")
        .pushed();
    project.sh("echo __pycache__ >> .git/info/exclude; donegate init; donegate check");
    project.sh("rm a.test.js; echo > tests/test_a.py");
    project.run("check").exits(1).says("0 of 3");
}

/// Each check but `pushed`, on a line.
fn checks(files: &[(&str, &str)]) -> Vec<String> {
    let project = Project::new();
    for (path, text) in files {
        project.write(path, text);
    }
    project.committed().sh("donegate init; donegate validate");
    let contract: toml::Table = project.read("done.toml").parse().unwrap();
    assert_eq!(contract["skip_unchanged_turns"].as_bool(), Some(true));
    let checks = contract["check"].as_table().unwrap().iter().filter(|(name, _)| *name != "pushed");
    let line = |(name, check): (&String, &toml::Value)| {
        let parts = ["runner", "dir", "run"]
            .map(|key| check.get(key).map(|value| value.to_string().replace(['"', ',', '[', ']'], "")));
        format!("{name}: {}", Vec::from_iter(parts.into_iter().flatten()).join(" | "))
    };
    checks.map(line).collect()
}

#[test]
fn it_finds_a_python_projects_environment_and_checkers() {
    let test = ("tests/unit/test_a.py", "def test_a(): pass");
    let tools = ("pyproject.toml", "[tool.ruff]\n[tool.mypy]\nfiles = ['src']\n");
    assert_eq!(
        checks(&[test, tools, ("uv.lock", "name = \"ruff\"\nname = \"mypy\"")]),
        [
            "lint: uv run python -m ruff check .",
            "types: uv run python -m mypy",
            "tests: pytest | uv run python -m pytest"
        ]
    );
    assert_eq!(checks(&[test, tools, ("poetry.lock", "")]), ["tests: pytest | poetry run python -m pytest"]);
    assert_eq!(
        checks(&[("tests/test_a.py", "class A(TestCase):\n def test_a(s): pass"), (".venv/pyvenv.cfg", "")]),
        ["tests: unittest | .venv/bin/python -m unittest discover -s tests"]
    );
}

#[test]
fn it_finds_a_packages_manager_scripts_and_runner() {
    let package = |scripts: &str| format!("{{\"scripts\": {{{scripts}}}}}");
    let site = package(r#""build": "astro build", "lint": "eslint --fix", "typecheck": "tsc""#);
    assert_eq!(
        checks(&[("package.json", &site), ("yarn.lock", "")]),
        ["build: yarn run build", "types: yarn run typecheck"]
    );
    let compound = package(r#""test": "vitest run && yarn flow""#);
    assert_eq!(checks(&[("package.json", &compound), ("yarn.lock", "")]), ["tests: vitest | yarn run vitest run"]);
    for (scripts, wanted) in [
        (r#""test": "tsc && mocha dist""#, "tests: mocha | npm test"),
        (r#""test": "eslint . && vitest run""#, "tests: vitest | npx --no-install vitest run"),
        (r#""test": "npm run unit", "unit": "CI=1 jest""#, "tests: jest | CI=1 npx --no-install jest"),
        (r#""test": "node --test --test-reporter spec""#, "tests: node | node --test"),
        (r#""test": "ava""#, "tests: npm test"),
        (r#""test": "jest && CI=1 c8 ./node_modules/.bin/ava""#, "tests: npm test"),
        (r#""test": "jest && (cd e2e && npx playwright test)""#, "tests: npm test"),
        (r#""test": "jest && npm run old", "old": "tape test/*.js | tap-spec""#, "tests: npm test"),
        (r#""test": "playwright install && jest""#, "tests: jest | npm test"),
        (r#""test": "eslint -f tap . && mocha""#, "tests: mocha | npx --no-install mocha"),
    ] {
        assert_eq!(checks(&[("package.json", &package(scripts))]), [wanted]);
    }
    for scripts in [r#""test": "jest && mocha""#, r#""test": "npm run all", "all": "jest && mocha""#] {
        assert_eq!(
            checks(&[("package.json", &package(scripts))]),
            ["npm-tests: jest | npx --no-install jest", "npm-tests-2: mocha | npx --no-install mocha"]
        );
    }
}

#[test]
fn it_finds_the_packages_of_a_workspace() {
    let members = [
        ("packages/a/package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("packages/b/package.json", r#"{"scripts": {"test": "vitest"}}"#),
        ("examples/c/package.json", r#"{"scripts": {"test": "jest"}}"#),
    ];
    let wanted = |manager| {
        [
            format!("packages-a-tests: jest | packages/a | {manager} test"),
            format!("packages-b-tests: vitest | packages/b | {manager} test"),
        ]
    };
    let npm = [("package.json", r#"{"workspaces": ["packages/*"], "scripts": {"test": "npm test -ws"}}"#)];
    assert_eq!(checks(&[&npm[..], &members].concat()), wanted("npm"));
    let pnpm = [("package.json", "{}"), ("pnpm-workspace.yaml", "packages:\n  - '*/*'\n  - '!examples/**'")];
    assert_eq!(checks(&[&pnpm[..], &members].concat()), wanted("pnpm"));
}

#[test]
fn a_package_named_site_is_like_any_other() {
    let project = Project::new();
    project.write("package.json", r#"{"workspaces": ["site"]}"#);
    project.write("site/package.json", r#"{"scripts": {"build": "tsc", "test": "jest"}}"#);
    project.committed().run("init").exits(0);
    let contract: toml::Table = project.read("done.toml").parse().unwrap();
    let tests = &contract["check"]["tests"];
    assert_eq!(tests["needs"][0].as_str(), Some("build"));
    assert!(tests.get("when").is_some());
}

#[test]
fn a_package_that_cannot_be_read_is_named_and_no_contract_is_written() {
    let project = Project::cold();
    project.write("package.json", "{\"scripts\": {},}").run("init").exits(2).says("package.json is not JSON");
    assert!(!project.path("done.toml").exists());
}
