//! Writing probes: from scaffold to sandbox.

use crate::{
    bundle::replay_elsewhere,
    support::{
        HAZARDS, Project, Run, checkout, sha256,
        site::{Site, reply},
    },
};

/// Builds with the toolchains and the package caches of whoever runs the tests.
fn build(project: &Project, folder: &str) {
    let mut build = project.donegate(&format!("probe build {folder}"));
    build
        .envs(std::env::vars())
        .env("DONEGATE_HOME", &project.home)
        .env("CARGO_TARGET_DIR", env!("CARGO_TARGET_TMPDIR"));
    if let Ok(rust) = std::env::var("DONEGATE_GUEST_RUST") {
        build.env("PATH", format!("{rust}/bin:{}", std::env::var("PATH").unwrap())).env_remove("RUSTC");
    }
    Run::of(&mut build).exits(0).says("sha256");
}

/// The three commands, the limits, a replay, and then the example probe in that language.
fn from_scaffold_to_sandbox(language: &str, example: &str) -> Project {
    let project = Project::new();
    project.run(&format!("probe new '1st probe' --lang {language}")).exits(0);
    build(&project, "'1st probe'");
    project.run("probe test '1st probe'").exits(0).says("4 passed");
    project.run("check '1st probe' --bundle bundle").exits(0);
    replay_elsewhere(&project.read("bundle"), &project.sh("donegate key show")).exits(0);
    project
        .run("probe inspect '1st probe'")
        .exits(0)
        .says("probe-1st-probe 0.1.0")
        .says("The file to read. Required.")
        .says("needs    read ${path}");

    let granted = "path = 'é\"\t.md', allow = { read = '*.md' }";
    project.write("é\"\t.md", "# Title").cases(
        "./1st probe/probe.wasm",
        &[
            (granted, "pass"),
            (&format!("{granted}, limits = {{ fuel = 100 }}"), "fuel"),
            (&format!("{granted}, limits = {{ memory = '32KiB' }}"), "memory"),
            ("path = 'a.md'", "denied: allow.read"),
        ],
    );
    project
        .contract("[check.a]\nprobe = './1st probe/probe.wasm'\npth = 'x'")
        .run("check")
        .exits(2)
        .says("did you mean `path`?");

    project.sh(&format!("cp -R '{}/examples/probes/{example}' example", checkout().display()));
    build(&project, "example");
    project.run("probe test example").exits(0);
    project.run("check example").exits(0);
    project
}

#[test]
#[ignore = "needs Rust with a wasm target"]
fn rust() {
    from_scaffold_to_sandbox("rust", "handoff-brief");
}

#[test]
#[ignore = "needs componentize-py"]
fn python() {
    let project = from_scaffold_to_sandbox("python", "memory-hygiene");
    project
        .run("probe run example -o path=example/done.toml -o 'today=\"never\"' --allow read=**")
        .exits(3)
        .says("crashed")
        .says("ValueError")
        .says("probe.py");
    // This one reads the clock.
    project.contract("[check.a]\nprobe = './example/probe.wasm'\npath = 'example/tests/fixtures/old.md'\nallow = { read = '**' }").run("check --bundle bundle").exits(1);
    project.run("replay bundle").says("2 findings confirmed");
}

#[test]
#[ignore = "needs jco"]
fn javascript() {
    let project = from_scaffold_to_sandbox("js", "house-style");
    let source = project
        .read("1st probe/probe.js")
        .replace("check({", "async check({")
        .replace("readText(path)", "(await (await fetch(path)).text() + Math.random())");
    build(project.write("1st probe/probe.js", source), "'1st probe'");
    let site = Site::new(|_| reply(200, &[], "# Title"));
    project.case("./1st probe/probe.wasm", &format!("path = '{}'", site.url), "denied: allow.http");
    assert!(site.seen().is_empty());
    project.case(
        "./1st probe/probe.wasm",
        &format!("path = '{0}', allow = {{ http = '{0}' }}", site.url),
        "pass: # Title",
    );
    project.sh("donegate check --bundle bundle; donegate replay bundle");
    assert_eq!(site.seen().len(), 2);
}

#[test]
#[ignore = "needs clang for WebAssembly, and wit-bindgen"]
fn c() {
    from_scaffold_to_sandbox("c", "png-header");
}

#[test]
fn a_missing_toolchain_is_named_with_what_to_install() {
    let project = Project::cold().with_env("PATH", "/nonexistent");
    for (language, says) in [
        ("rust", "rustup.rs"),
        ("python", "pip install"),
        ("js", "npm install"),
        ("c", "cargo install wit-bindgen-cli"),
    ] {
        project.run(&format!("probe new {language} --lang {language}")).exits(0);
        project.run(&format!("probe build {language}")).exits(2).says(says);
        project.run(&format!("probe new {language}")).exits(2).says("not empty");
    }
    let listing = |folder: std::path::PathBuf| {
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(
        listing(project.path("rust/sdk/src")),
        listing(checkout().join("probes/sdk/src")),
        "the scaffold has the whole SDK"
    );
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
