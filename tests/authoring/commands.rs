//! The `probe` commands, as far as they need no toolchain.

use crate::support::{HAZARDS, Project, checkout, sha256};

#[test]
fn a_missing_toolchain_is_named_with_what_to_install() {
    let project = Project::cold().with_env("PATH", "/nonexistent");
    for (language, says) in [
        ("rust", "rustup.rs"),
        ("python", "pip install"),
        ("js", "npm install"),
        ("ts", "npm install"),
        ("go", "go.dev"),
        ("c", "cargo install wit-bindgen-cli"),
    ] {
        project.run(&format!("probe new {language} --lang {language}")).exits(0);
        project.run(&format!("probe build {language}")).exits(2).says(says);
        project.run(&format!("probe test {language}")).exits(2).says("there is no probe.wasm").says(says);
        project.run(&format!("probe new {language}")).exits(2).says("not empty");
    }
}

#[test]
fn a_scaffold_has_the_whole_helper() {
    let project = Project::cold();
    project.sh(&format!(
        "donegate probe new rust; diff -r rust/sdk/src '{0}/probes/sdk/src'
        donegate probe new go --lang go; diff -r go/donegate '{0}/host/templates/go/donegate'",
        checkout().display()
    ));
}

#[test]
fn run_inspect_list_and_test_show_what_a_probe_does() {
    let project = Project::new();
    project.write("probe.wasm", HAZARDS).write("ok.txt", "hi").write("tests/ok.txt", "");
    project
        .run("probe run . -o hazard=none --allow read=ok.txt")
        .exits(0)
        .says("read ok.txt → 2 B")
        .says("peak memory")
        .says("fuel ");
    project.run("probe run probe.wasm -o hazard=panic").exits(3).says("lost its footing").says("backtrace");
    project.run("probe run . -o hazard=loop --fuel 100000").exits(3).says("fuel: ");
    assert!(project.run("probe run . -o hazard=stdout-flood --time 500ms").exits(3).says("xxxx").stdout.len() < 70_000);
    project.run("probe run . -o hazrad=none").exits(2).says("did you mean `hazard`?");
    project.run("probe run file-parse -o path=ok.txt -o min_bytes=3").exits(1);
    project.run("probe inspect probe.wasm").exits(0).says(&sha256(HAZARDS)).says("read, http, sql, run");
    assert_eq!(project.run("probe list").exits(0).stdout.lines().count(), 11);

    project.write("tests/cases.toml", "[case]\nright = { options.hazard = 'none', status = 'pass' }\nwrong = { options.hazard = 'panic', status = 'blocked', reason = 'fuel' }");
    project.run("probe test").exits(1).says("1 passed, 1 failed");
    project.write("tests/cases.toml", "").run("probe test").exits(2).says("no case");
    project.run("log").says("no ticks");
}

#[test]
fn advice_to_raise_a_limit_names_a_flag_that_the_command_has() {
    let project = Project::cold();
    project.write("probe.wasm", HAZARDS).write("ok.txt", "hi");
    project.run("probe inspect . --compile 1ms").exits(1).says("raise --compile");
    project.run("probe inspect . --fuel 10").exits(1).says("raise --fuel");
    project.run("probe inspect . --compile 5m").exits(0);
    project.run("probe run . -o hazard=none --allow read=ok.txt --read 1").exits(3).says("raise --read or --memory");
    project.run("probe run . -o hazard=loop --time 100ms").exits(3).says("raise --time");
    project.run("probe build . --memory lots").exits(2).says("size");
    for command in ["build", "inspect", "run", "push"] {
        let help = project.run(&format!("probe {command} --help")).exits(0);
        help.says("--fuel").says("--time").says("--memory").says("--read").says("--requests").says("--compile");
    }
}

#[test]
fn a_component_that_something_else_built_is_stale_if_a_source_is_newer() {
    let project = Project::new().with_env("PATH", "/usr/bin/none");
    project.write("probe.py", "").write("probe.wasm", HAZARDS).write("tests/ok.txt", "");
    project.write("tests/cases.toml", "case.a = { options.hazard = 'none', status = 'pass' }");
    project.run("probe test").exits(0);
    let component = std::fs::File::options().write(true).open(project.path("probe.wasm")).unwrap();
    component.set_modified(std::time::UNIX_EPOCH).unwrap();
    project.run("probe test --no-build").exits(0);
    project.run("probe test").exits(2).says("probe.py has changed").says("pip install");
}
