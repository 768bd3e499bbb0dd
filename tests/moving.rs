//! Things that change while a tick runs.

use crate::support::{ONE_FILE, Project, comes_to};

/// A check, and a command that runs once it has passed.
fn then(project: &Project, check: &str, script: &str) -> serde_json::Value {
    let late = format!("late = {{ probe = 'command', run = {script:?}, needs = 'first', watch = 'done.toml' }}");
    project.contract(format!("[check]\nfirst = {{ {check} }}\n{late}")).tick()
}

#[test]
fn a_live_log_or_table_is_judged_again_at_the_end() {
    let project = Project::new();
    let quiet = "probe = 'text-search', path = 'app.log', text = 'ERROR', matches = 0";
    let tick = then(project.write("app.log", "started\n"), quiet, "echo GET >> app.log");
    assert_eq!((&tick["verdict"], &tick["checks"][0]["runs"]), (&"done".into(), &2.into()));
    project.run("status").exits(0);
    let tick = then(&project, quiet, "echo ERROR >> app.log");
    assert!(comes_to(&tick["checks"][0], "fail: app.log:3"), "{tick}");

    project.sql("CREATE TABLE t (a); INSERT INTO t VALUES (1)");
    project.sh("cp site.db live.db");
    project.sql("INSERT INTO t VALUES (2)");
    let tick =
        then(&project, "probe = 'db-length', database = 'live.db', query = 'SELECT a FROM t'", "cp site.db live.db");
    assert_eq!(tick["verdict"], "done");
}

#[test]
fn a_check_that_was_judged_again_replays() {
    let project = Project::new();
    then(
        project.write("app.log", "started\n"),
        "probe = 'text-search', path = 'app.log', text = 'started'",
        "echo GET >> app.log",
    );
    project.sh("donegate check --bundle ../bundle; donegate replay ../bundle");
}

#[test]
fn a_need_holds_to_the_end_even_if_it_is_optional() {
    let project = Project::done();
    project.contract(format!(
        "{ONE_FILE}optional = true
        [check.b]\nprobe = 'command'\nrun = 'echo {{ > a.json'\nwatch = 'done.toml'\nneeds = 'a'\noptional = true
        [check.c]\nprobe = 'command'\nrun = ['true']\nwatch = 'done.toml'\nneeds = 'b'"
    ));
    let tick = project.run("check --format json").exits(3).json();
    assert!(comes_to(&tick["checks"][2], "changed: it needs `b`"), "{tick}");
}

#[test]
fn a_commands_own_output_does_not_block_it() {
    let project = Project::new();
    project
        .write("expected/output.txt", "")
        .committed()
        .write("junit.xml", "old")
        .write("dist/app.js", "old")
        .write("new.py", "");
    for _ in 0..2 {
        project.case("command", "run = 'echo $$ | tee junit.xml dist/app.js stamp'", "pass");
    }
    project.run("status").exits(0);
    project.sh("git add stamp");
    project.case("command", "run = 'echo $$ > stamp'", "changed: stamp");
    project.case("command", "run = 'echo $$ > new.py'", "changed: new.py");
    project.case("command", "run = 'echo $$ > expected/output.txt'", "changed: output.txt");
    project.case("command", "run = 'chmod +x new.py'", "pass");
}

#[test]
fn what_a_later_command_writes_is_no_output_unless_it_is_a_report() {
    let project = Project::new();
    project.write("dist/app.js", "").write("results.json", "").write("run.sh", "");
    for (watch, script, wanted) in [
        ("", "echo >> results.json", "pass"),
        (", watch = 'results.json'", "echo >> results.json", "changed"),
        ("", "echo >> dist/app.js", "changed"),
        ("", "chmod +x run.sh", "changed"),
    ] {
        let tick =
            then(&project, &format!("probe = 'command', run = ['true']{watch}"), &format!("sleep 0.05; {script}"));
        assert!(comes_to(&tick["checks"][0], wanted), "{tick}");
    }
}

#[test]
fn a_failure_never_softens_to_blocked() {
    let project = Project::new();
    project.write("src.txt", "").case("command", "run = 'echo $$ > src.txt; exit 1'", "fail");
    project.run("status").exits(1).says("src.txt changed");
}

#[test]
fn status_sees_a_mode_a_name_that_is_not_text_and_a_file_from_during_the_tick() {
    for is_repository in [true, false] {
        let project = Project::new();
        project.write("run.sh", "").sh(r"printf 1 > $(printf 'caf\351')");
        if is_repository {
            project.committed();
        }
        for (change, says) in [
            ("chmod +x run.sh", "run.sh is now executable"),
            ("chmod -x run.sh", "run.sh is no longer executable"),
            (r"printf 2 > $(printf 'caf\351')", "caf\u{10FFE9} changed"),
            (r"touch $(printf 'caf\350')", "is new"),
        ] {
            project.case("command", "run = ['true']", "pass");
            project.sh(&format!("donegate status; {change}"));
            project.run("status").exits(1).says(says);
        }
        project.case("text-search", "path = 'caf*', text = '2'", "pass: 2 searched");
        project.case("command", "run = 'touch late.py'", "pass");
        project.run("status").exits(1).says("late.py is new");
    }
}
