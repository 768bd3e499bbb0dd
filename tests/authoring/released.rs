//! Probes of release 0.1.0: projects with its helper and its WIT, and what it built and recorded.

use super::tooled;
use crate::{
    bundle::replay_elsewhere,
    support::{Project, checkout},
};

fn fixture(name: &str) -> Project {
    let project = Project::new();
    let folder = checkout().join("tests/fixtures/probes-0.1.0");
    project.sh(&format!("cp -R '{0}/{name}/.' '{0}/wit' .", folder.display()));
    project
}

fn builds_and_runs_as_it_is(project: &Project, helper: &str) {
    let before = project.read(helper);
    tooled(project, "donegate probe build").exits(0).says(&format!("delete {helper}"));
    assert_eq!(project.read(helper), before);
    project.write("a.md", "# Title").write("b.md", "Text").cases(
        "./probe.wasm",
        &[("path = 'a.md', allow.read = '*.md'", "pass"), ("path = 'b.md', allow.read = '*.md'", "fail: Text")],
    );
    project.run("check --bundle bundle").exits(1);
    replay_elsewhere(&project.read("bundle"), &project.sh("donegate key show")).exits(1).says("replayed: ");
}

#[test]
#[ignore = "needs componentize-py"]
fn a_python_project_builds_and_runs_as_it_is() {
    let project = fixture("python");
    let late = "    try:\n        import colorsys\n    except ImportError:\n        pass\n";
    let looks = "    if options.path.endswith('.env'):\n        return [Finding('gone', not os.path.exists(options.path), '', '')]\n";
    let source = project.read("probe.py").replace("    first =", &format!("{late}{looks}    first ="));
    builds_and_runs_as_it_is(project.write("probe.py", format!("import os\n{source}")), "donegate_probe.py");

    project.write("python/colorsys.py", "raise SystemExit").write("python/.env", "").write(".env", "");
    let absolute = project.path(".env").display().to_string();
    project.cases(
        "./probe.wasm",
        &[
            ("path = 'a.md', allow.read = '**'", "pass"),
            ("path = '.env', allow.read = '**'", "fail"),
            ("path = 'docs/.env', allow.read = '**'", "pass"),
            ("path = 'python/.env', allow.read = '**'", "unavailable: this release's helper"),
            ("path = '/tmp/.env', allow.read = '**'", "unavailable: this release's helper"),
            (&format!("path = '{absolute}', allow.read = '{absolute}'"), "fail"),
        ],
    );
}

#[test]
#[ignore = "needs jco"]
fn a_javascript_project_builds_and_runs_as_it_is() {
    builds_and_runs_as_it_is(&fixture("js"), "donegate-probe.js");
}

#[test]
fn deleting_the_helper_brings_the_new_one_with_its_wit() {
    let project = fixture("python").with_env("PATH", "/nonexistent");
    std::fs::remove_file(project.path("donegate_probe.py")).unwrap();
    assert!(!project.run("probe build").exits(2).stderr.contains("delete"));
    assert!(project.read("wit/probe.wit").starts_with("package donegate:probe@1.1"));
    assert!(project.path("donegate_library.py").exists());
}

/// It reads `a.md` through the host, and passes if `stat` finds no `.env`. Release 0.1.0 gave it no
/// files, and so signed a pass although one was there.
#[test]
fn a_probe_that_uses_wasi_files_replays_as_it_ran_and_now_sees_them() {
    let project = fixture("c");
    replay_elsewhere(&project.read("tick.bundle"), &project.read("key.pem")).exits(0);
    project.write("a.md", "# Title").run("check").exits(0);
    project.write(".env", "").run("check").exits(1);
}
