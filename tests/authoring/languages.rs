//! Each language, from its scaffold to the sandbox, and the example probes.

use super::{build, copy_example, tooled};
use crate::{
    bundle::replay_elsewhere,
    support::{
        Project,
        site::{Site, closed_address, redirect, reply},
    },
};

/// The three commands, the limits and a replay.
fn from_scaffold_to_sandbox(language: &str) -> Project {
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
    project
}

/// `install` gets its dependencies.
fn example(name: &str, install: &str) -> Project {
    let project = Project::new();
    copy_example(&project, name);
    tooled(&project, &format!("cd example; {install}")).exits(0);
    tooled(&project, "donegate probe test example").exits(0).says("there is no probe.wasm").says(" 0 failed");
    project
}

/// Runs one check of the example, and replays it with nothing of its world at hand.
#[track_caller]
fn check_and_replay(project: &Project, keys: &str, code: i32, says: &str) {
    project.contract(format!("[check.a]\nprobe = './example/probe.wasm'\n{keys}"));
    project.run("check --bundle bundle").exits(code).says(says);
    let replayed = replay_elsewhere(&project.read("bundle"), &project.sh("donegate key show"));
    replayed.exits(code).says("confirmed");
}

#[test]
#[ignore = "needs Rust with a wasm target"]
fn rust() {
    let project = from_scaffold_to_sandbox("rust");
    tooled(&project, "cd '1st probe'; cargo test").exits(0).says("1 passed");
    example("handoff-brief", "").run("check example").exits(0);

    // A local package outside the project is among its sources.
    let manifest =
        project.read("1st probe/Cargo.toml").replace("[dependencies]", "[dependencies]\nmark.path = '../mark'");
    let source = project.read("1st probe/src/lib.rs").replace("starts_with(\"# \")", "starts_with(mark::MARK)");
    project.write("1st probe/Cargo.toml", manifest).write("1st probe/src/lib.rs", source);
    project.write("mark/Cargo.toml", "package = { name = 'mark', edition = '2024' }");
    project.write("mark/src/lib.rs", "pub const MARK: &str = \"# \";");
    tooled(&project, "donegate probe test '1st probe'").exits(0).says("Cargo.toml has changed");
    project.write("mark/src/lib.rs", "pub const MARK: &str = \"## \";");
    tooled(&project, "donegate probe test '1st probe'").exits(1).says("mark/src/lib.rs has changed");

    // So is one in a folder that otherwise holds none.
    project.sh("mv mark '1st probe/tests/mark'");
    project.write("1st probe/Cargo.toml", project.read("1st probe/Cargo.toml").replace("../mark", "tests/mark"));
    build(&project, "'1st probe'");
    project.write("1st probe/tests/mark/src/lib.rs", "pub const MARK: &str = \"# \";");
    tooled(&project, "donegate probe test '1st probe'").exits(0).says("tests/mark/src/lib.rs has changed");
}

#[test]
#[ignore = "needs componentize-py"]
fn python() {
    let project = from_scaffold_to_sandbox("python");
    project.write("1st probe/tests/test_fake.py", include_str!("../guests/test_fake.py"));
    tooled(&project, "cd '1st probe'; python3 -m unittest tests/test_*.py").exits(0).says("Ran 4 tests");
}

#[test]
#[ignore = "needs componentize-py"]
fn a_python_probe_that_reads_the_clock_replays() {
    let project = example("memory-hygiene", "");
    project.run("check example").exits(0);
    project
        .run("probe run example -o path=example/done.toml -o 'today=\"never\"' --allow read=**")
        .exits(3)
        .says("crashed")
        .says("ValueError")
        .says("probe.py");
    check_and_replay(&project, "path = 'example/tests/fixtures/old.md'\nallow = { read = '**' }", 1, "days ago");
    project.run("replay bundle").says("2 findings confirmed");
}

#[test]
#[ignore = "needs componentize-py, and PyYAML from a package index"]
fn a_python_probe_with_pyyaml_open_and_urllib_passes_fails_and_replays() {
    let project = example("services-up", "python3 -m venv .venv; .venv/bin/pip install -qr requirements.txt");
    let site = Site::new(|request| match &*request.path {
        "/" => redirect(302, "/health"),
        "/health" => reply(200, &[], "ready"),
        _ => reply(503, &[], ""),
    });
    let down = format!("http://{}", closed_address());
    let keys = format!("path = 's.yaml'\nallow = {{ read = 's.yaml', http = ['{}', '{down}'] }}", site.url);
    check_and_replay(&project, &keys, 1, "s.yaml does not exist");
    check_and_replay(project.write("s.yaml", format!("api: {{ url: '{}', says: ready }}", site.url)), &keys, 0, "done");
    check_and_replay(project.write("s.yaml", format!("api:\n  url: {}/old", site.url)), &keys, 1, "503");
    check_and_replay(project.write("s.yaml", "api: [\n"), &keys, 1, "is not YAML");
    project.write("s.yaml", format!("api:\n  url: {down}")).run("check").exits(3).says("unavailable");
    assert_eq!(site.seen().len(), 3, "a replay asks nothing");
}

#[test]
#[ignore = "needs jco"]
fn javascript() {
    let project = from_scaffold_to_sandbox("js");
    project.write("1st probe/tests/fake.test.js", include_str!("../guests/fake.test.js"));
    tooled(&project, "cd '1st probe'; node --test --test-reporter tap").exits(0).says("# pass 4");

    let project = example("house-style", "touch ../shared.js; echo 'import \"../shared.js\";' >> probe.js");
    project.run("check example").exits(0);
    project.write("shared.js", "// More.").run("probe inspect example").exits(0).says("shared.js has changed");
}

#[test]
#[ignore = "needs jco and tsc"]
fn typescript() {
    let project = from_scaffold_to_sandbox("ts");
    tooled(&project, "tsc --project '1st probe'").exits(0);
    let slips = "import { git, readText } from './donegate-probe.js'; readText(1); git.resolve('.', 'HEAD').comit;";
    tooled(project.write("1st probe/slips.ts", slips), "tsc --project '1st probe'").says("'number'").says("'comit'");
    project
        .write("1st probe/package.json", r#"{ "dependencies": { "yaml": "2" } }"#)
        .write("1st probe/probe.ts", "import 'yaml';");
    tooled(&project, "donegate probe build '1st probe'").exits(2).says("Run `npm install`");
}

#[test]
#[ignore = "needs jco and tsc, and marked from a package index"]
fn a_typescript_link_checker_with_an_npm_dependency_passes_fails_and_replays() {
    let project = example("doc-links", "npm install --silent");
    tooled(&project, "tsc --project example").exits(0);
    project.run("check example").exits(0);
    let site = Site::new(|request| match &*request.path {
        "/moved" => redirect(301, "/here"),
        "/here" => reply(200, &[], ""),
        _ => reply(404, &[], ""),
    });
    let keys = format!("files = 'docs/*.md'\nallow = {{ read = 'docs/**', http = '{}' }}", site.url);
    project.write("docs/a b.md", format!("[One]({0}/moved), [two]({0}/here) and [this](a%20b.md)", site.url));
    check_and_replay(&project, &keys, 0, "done");
    check_and_replay(project.write("docs/c.md", format!("[Gone]({}/gone)", site.url)), &keys, 1, "it answers 404");
    project.write("docs/c.md", "[Out](../done.toml)").run("check").exits(3).says("allow.read");
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let project = from_scaffold_to_sandbox("go");
    tooled(&project, "cd '1st probe'; go vet ./...").exits(0);
    let source = project
        .read("1st probe/probe.go")
        .replace("type Options struct {", "type Options struct {\nTags string `json:\"tags,omitempty\"`");
    project.write("1st probe/probe.go", source).write("1st probe/.rules", "");
    project.write("1st probe/rules.go", "package main\nimport _ \"embed\"\n//go:embed .rules\nvar rules string");
    tooled(&project, "donegate probe build '1st probe'").exits(0).says("never gets its option `tags`");
    project.write("1st probe/.rules", "more").run("probe inspect '1st probe'").exits(0).says(".rules has changed");

    let project = example("migrations-applied", "");
    let keys =
        "folder = 'example/tests/fixtures/migrations'\ndatabase = 'site.db'\nallow = { read = '**', sql = 'site.db' }";
    project.sql("CREATE TABLE schema_migrations (version); INSERT INTO schema_migrations VALUES (1)");
    check_and_replay(&project, keys, 1, "2 has not run");
    project.sql("INSERT INTO schema_migrations VALUES ('0002')");
    check_and_replay(&project, keys, 0, "done");
}

#[test]
#[ignore = "needs clang for WebAssembly, and wit-bindgen"]
fn c() {
    from_scaffold_to_sandbox("c");
    example("png-header", "").run("check example").exits(0);
}

#[test]
#[ignore = "needs clang for WebAssembly, and wit-bindgen"]
fn a_stale_probe_is_built_again_before_it_is_tested() {
    let project = Project::new();
    project.run("probe new . --lang c").exits(0);
    build(&project, ".");
    project.sh("touch probe.c; echo more >> tests/fixtures/good.md; echo '# note' >> done.toml");
    assert!(!tooled(&project, "donegate probe test").exits(0).stderr.contains("building"));

    // The edit keeps the file's size and its time.
    project.sh("cp -p probe.c ../before; sed -i 's/\"# \"/\"X \"/' probe.c; touch -r ../before probe.c");
    project
        .run("probe run . -o path=tests/fixtures/good.md --allow read=**")
        .exits(0)
        .says("warning: probe.c has changed");
    project.run("probe test --no-build").exits(0);
    tooled(&project, "donegate probe test").exits(1).says("probe.c has changed").says("3 passed, 1 failed");
    project
        .write("../shared one.h", "")
        .write("probe.c", format!("#include \"../shared one.h\"\n{}", project.read("../before")));
    tooled(&project, "donegate probe test").exits(0);
    tooled(project.write("../shared one.h", "// More."), "donegate probe test")
        .exits(0)
        .says("shared one.h has changed");
    let broken = tooled(project.write("probe.c", "broken"), "donegate probe test").exits(1);
    assert!(!broken.says("failed (").stdout.contains("passed"));
}
