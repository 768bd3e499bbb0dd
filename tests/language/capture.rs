//! `capture`.

use super::{forged, has, replayed, statuses};
use crate::support::{
    Project,
    site::{Site, reply},
};

/// `keys` are those of the check that captures `id`. The other wants it to be `wanted`.
fn pair(keys: &str, wanted: &str) -> Project {
    let project = Project::new();
    project.write("wanted.txt", format!("<{wanted}>")).contract(format!(
        "[check.first]\n{keys}
        [check.then]\nprobe = 'file-parse'\npath = 'wanted.txt'\ncontains = '<${{first.id}}>'\nneeds = 'first'\n"
    ));
    project
}

#[test]
fn a_value_goes_from_a_page_a_file_a_command_or_a_row_to_the_checks_that_need_it() {
    let site = Site::new(|request| {
        reply(200, &[], if request.path == "/xml" { "<a><id n='1'>x7</id></a>" } else { r#"{"id": 41}"# })
    });
    for (keys, wanted) in [
        (format!("probe = 'http-head'\nurl = '{}'\ncapture.id = '$.id'", site.url), "41"),
        (format!("probe = 'http-head'\nurl = '{}/xml'\ncapture.id = '$.a.id'", site.url), "x7"),
        ("probe = 'file-parse'\npath = 'a.toml'\ncapture.id = '$.package.version'".into(), "1.2.0"),
        ("probe = 'command'\nrun = ['echo', '1.10']\ncapture.id = '$'".into(), "1.10"),
        ("probe = 'command'\nrun = ['echo', '[true]']\ncapture.id = '$[0]'".into(), "true"),
        ("probe = 'db-length'\ndatabase = 'site.db'\nquery = 'SELECT 7 AS n'\ncapture.id = '$[0].n'".into(), "7"),
    ] {
        let project = pair(&keys, wanted);
        project.write("a.toml", "package.version = '1.2.0'").sql("CREATE TABLE t (a)");
        replayed(&project, "").exits(0);
    }
}

#[test]
fn anything_but_one_plain_value_fails_and_nothing_runs_on_it() {
    for (json, says) in [
        ("{}", "nothing"),
        (r#"{"a": null}"#, "null"),
        (r#"{"a": [1]}"#, "a list"),
        (r#"{"a": 1, "b": 2}"#, "2 values"),
        (r#"{"a": " "}"#, "a blank string"),
        (r#"{"a": "x\ny"}"#, "not one line"),
    ] {
        let tick = pair("probe = 'file-parse'\npath = 'a.json'\ncapture.id = '$.*'", "").write("a.json", json).tick();
        has(&tick, "first", &format!("fail: {says}"));
        has(&tick, "then", "not-run");
    }
    let project = pair("probe = 'file-parse'\npath = '?.json'\ncapture.id = '$'", "1");
    has(&project.write("a.json", "1").write("b.json", "2").tick(), "then", "not-run: did not capture it");
}

#[test]
fn a_captured_value_stays_text_and_never_widens_a_grant() {
    let (ours, theirs) = (Site::new(|_| reply(200, &[], "")), Site::new(|_| reply(200, &[], "")));
    let project = Project::new();
    let check = |name: &str, url: &str| format!("[check.{name}]\nprobe = 'http-head'\nurl = '{url}'\nneeds = 'a'\n");
    let start = "[check.a]\nprobe = 'file-parse'\npath = 'a.json'\ncapture = { url = '$.url', id = '$.id' }\n";
    project.write("a.json", format!(r#"{{"url": "{}", "id": "1?admin=1#x"}}"#, theirs.url));
    let open = start.to_owned() + &check("whole", "${a.url}");
    project.contract(&open).run("check").exits(2).says("say in `allow.http`");

    let within = check("within", &format!("{}/runs/${{a.id}}", ours.url));
    project.contract(format!("{open}allow.http = '{}'\n{within}", ours.url));
    assert_eq!(statuses(&project.tick()), ["a pass", "whole blocked", "within pass"]);
    assert!(theirs.seen().is_empty());
    assert_eq!(ours.seen()[0].path, "/runs/1%3Fadmin%3D1%23x");
}

#[test]
fn no_caller_and_no_forger_supplies_it() {
    let project = pair("probe = 'file-parse'\npath = 'a.json'\ncapture.id = '$'", "1");
    project.write("a.json", "2").run("check --var first.id=1").exits(2).says("no variable `first.id`");
    replayed(&project, "").exits(1);
    let other_value = forged(&project, |results, _| results[1]["options"]["contains"] = "<1>".into());
    other_value.exits(1).says("other options than the contract gives");
}

#[test]
fn a_value_that_changes_during_the_tick_is_no_pass() {
    let project = pair("probe = 'file-parse'\npath = 'a.json'\ncapture.id = '$'", "1");
    let edits = "[check.edits]\nprobe = 'command'\nrun = 'echo 2 > a.json'\nwatch = 'wanted.txt'\nneeds = 'then'";
    project.write("a.json", "1").contract(project.read("done.toml") + edits);
    assert_eq!(statuses(&project.tick()), ["first blocked", "then blocked", "edits blocked"]);
}

#[test]
fn a_mistake_is_found_before_anything_runs() {
    let good = "probe = 'file-parse'\npath = 'a.json'\ncapture.id = '$'";
    for (from, to, says) in [
        ("needs = 'first'", "", "add that to `needs`"),
        ("capture.id", "capture.idd", "`first` captures no `id`; did you mean `idd`?"),
        ("capture.id", "when.changed = 'a'\ncapture.id", "give both the same `when`"),
        ("= '$'", "= 'id'", "is no JSONPath"),
        ("probe = 'file-parse'\npath = 'a.json'", "probe = 'git-remote'", "git-remote has no values to capture"),
    ] {
        let project = pair(good, "");
        project.contract(project.read("done.toml").replace(from, to)).run("validate").exits(2).says(says);
    }
}
