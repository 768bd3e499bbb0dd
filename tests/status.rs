//! `status` goes by content.

use crate::support::{HAZARDS, ONE_FILE, Project};

#[test]
fn it_reports_the_last_verdict_and_records_nothing() {
    let project = Project::done();
    project.run("status").exits(1).says("never-run");
    for (content, more, status, code) in
        [("{", "", "not-done", 1), ("{}", "limits = { fuel = 1 }", "blocked", 3), ("{}", "", "done", 0)]
    {
        project.write("a.json", content).contract(format!("{ONE_FILE}{more}")).run("check").exits(code);
        assert_eq!(project.run("status --format json").exits(i32::from(status != "done")).json()["status"], status);
    }
    project.sh("touch a.json; echo > unrelated");
    project.run("status").exits(0).says(" ago");
    project.run("ledger verify").exits(0).says("3 entries");
}

#[test]
fn any_change_to_what_was_seen_makes_it_stale() {
    let project = Project::new();
    project
        .write("set/a.json", "[1]")
        .write("ok.txt", "")
        .write("h.wasm", HAZARDS)
        .write("src/code", "1")
        .write(".gitignore", "ignored\nset\n*.wasm")
        .pushed();
    project.sql("CREATE TABLE t (a)");
    project.contract(
        "[check]
        files = { probe = 'file-parse', path = 'set/*.json' }
        absent = { probe = 'file-parse', path = 'set/lock', absent = true }
        pushed = { probe = 'git-remote' }
        rows = { probe = 'db-length', database = 'site.db', query = 'SELECT 1' }
        tests = { probe = 'command', run = ['true'] }
        custom = { probe = './h.wasm', hazard = 'none', allow = { read = 'ok.txt' } }",
    );
    project.run("check").exits(0);
    project.write("ignored", "").run("status").exits(0).says("can't see: the database site.db, the remote origin");
    project.sh("cp -a . ../pristine");
    for (change, says) in [
        ("printf '[2]' > set/a.json; touch -r ../pristine/set/a.json set/a.json", "set/a.json changed"),
        ("echo {} > set/b.json", "now matches set/b.json"),
        ("rm set/a.json", "set/a.json is gone"),
        ("touch set/lock", "set/lock"),
        ("git commit -q --allow-empty -m more", "git HEAD in . changed"),
        ("echo >> done.toml", "the contract changed"),
        ("echo >> h.wasm", "the probe ./h.wasm changed"),
        ("printf 2 > src/code", "src/code changed"),
        ("touch src/new", "src/new is new"),
    ] {
        project.sh(change);
        project.run("status").exits(1).says("stale").says(says);
        project.sh("find . -mindepth 1 -delete; cp -a ../pristine/. .");
        project.run("status").exits(0);
    }
}

#[test]
fn a_verdict_for_other_values_does_not_count() {
    let project = Project::done();
    project.contract(ONE_FILE.replace("a.json", "${v}.json")).run("check --var v=a").exits(0);
    project.run("status").exits(0).says("v=a");
    project.run("status --var v=b").exits(1).says("another value");
    project.contract(format!("vars.v = 'b'\n{}", project.read("done.toml"))).run("check --var v=a").exits(0);
    project.run("status").exits(1).says("another value");
    project.run("status --var v=a").exits(0);
}
