//! The values that the host derives, and variables that stand for numbers.

use super::{has, replayed};
use crate::{
    harness::{
        hook::{blocked, silent},
        turn::Agent,
    },
    support::Project,
};

/// Done while `../deployed` holds the template's value.
fn deployed(template: &str) -> Project {
    let project = Project::new();
    project.contract(format!(
        "[check.c]\nprobe = 'file-parse'\npath = '../deployed'\nformat = 'text'\ncontains = '{template}'\n"
    ));
    project.published();
    project
}

#[test]
fn the_deployed_version_is_head_under_the_hook() {
    let project = deployed("${git.commit}").approved();
    let agent = Agent::new(&project, "a");
    project.sh("git rev-parse HEAD > ../deployed");
    silent(agent.stop());
    project.sh("git commit -qm more --allow-empty");
    project.run("status").exits(1).says("git.commit changed");
    blocked(agent.stop(), &project.sh("git rev-parse HEAD"));
}

#[test]
fn each_is_signed_and_replays() {
    let project = deployed("${git.branch} ${git.tag} ${env.STAGE}").with_env("STAGE", "prod");
    project.sh(
        "git tag web-latest; git tag v1.9; git tag v1.10-rc1; git tag -am x v1.10; echo main v1.10 prod > ../deployed",
    );
    replayed(&project, "--receipt ../receipt").exits(0);
    assert_eq!(project.run("show --format json").json()["derived"]["git.tag"], "v1.10");
    project.run("verify ../receipt --contract done.toml").exits(1).says("--var env.STAGE=VALUE");
    project.run("verify ../receipt --contract done.toml --var env.STAGE=prod --var git.branch=main").exits(0);
    project.run("verify ../receipt --var git.branch=release").exits(1);
    project.with_env("STAGE", "test").run("status").exits(1).says("env.STAGE changed");
}

#[test]
fn where_git_has_no_value_the_check_does_not_pass() {
    let project = deployed("${git.tag}");
    project.write("../deployed", "${git.tag}").comes_to("fail: HEAD has no tag");
    replayed(&project, "").exits(1);
    project.sh("git tag v1");
    project.run("status").exits(1).says("git.tag has a value now");
    has(&project.run("check --deny git --format json").json(), "c", "denied");
    deployed("${git.branch}").then(&["git checkout -q --detach"]).comes_to("fail: HEAD is on no branch");
    deployed("${env.STAGE}").run("check").exits(2).says("STAGE is not set");
}

#[test]
fn no_caller_overrules_one_and_a_declared_variable_is_an_ordinary_one() {
    let project = deployed("${git.commit}");
    project.write("../deployed", "old").run("check --var git.commit=old").exits(2).says("the host's to fill in");
    let project = project.approved();
    project.run("check --approved --var git.commit=old").exits(2).says("leaves open");
    project.contract(format!("vars.\"git.commit\" = ''\n{}", project.read("done.toml")));
    project.run("check --var git.commit=old").exits(0);
    deployed("${env.name}").write("../deployed", "prod").run("check --var env.name=prod").exits(0);
}

#[test]
fn a_commit_during_the_tick_blocks_the_pass() {
    let project = deployed("${git.commit}");
    let commits = "[check.commits]\nprobe = 'command'\nrun = 'git commit -qm more --allow-empty'\nneeds = 'c'";
    project.contract(project.read("done.toml") + commits).sh("git rev-parse HEAD > ../deployed");
    project.comes_to("changed: git.commit changed");
}

#[test]
fn what_looks_like_a_secret_is_refused_and_not_shown() {
    let header = "\n[check.d]\nprobe = 'http-head'\nurl = 'http://localhost'\nsecret_headers.x = 'PLAIN'";
    for (name, value, more) in
        [("API_TOKEN", "hunter22", ""), ("STORE", "redis://u:hunter22@host", ""), ("PLAIN", "hunter22", header)]
    {
        let project = deployed(&format!("${{env.{name}}}")).with_env(name, value);
        project.contract(project.read("done.toml") + more);
        for command in ["check", "approve -y"] {
            let run = project.run(command).exits(2).says("looks like a secret");
            assert!(!(run.stdout + &run.stderr).contains("hunter22"));
        }
    }
}

#[test]
fn a_variable_stands_for_a_number_where_only_one_fits_or_where_it_says_so() {
    let project = Project::new();
    project.write("a.json", r#"{"n": 3, "s": "3", "list": [1, 2, 3]}"#);
    for (keys, wanted) in [
        ("min_bytes = '${n}'", "pass"),
        ("min_files = '${n}'", "fail: at least 3"),
        ("absent = '${no}'", "pass"),
        (r#"expect = { "$.n" = { min = "${n}", max = "${half}" } }"#, "pass"),
        (r#"expect = { "$.list" = { length = "${n}" } }"#, "pass"),
        (r#"expect = { "$.n" = "${n:number}", "$.s" = "${n}" }"#, "pass"),
        (r#"expect = { "$.n" = "${n}" }"#, "fail: a number, not a string"),
    ] {
        let vars = "vars = { n = 3, half = '3.5', no = false }";
        project.contract(format!("{vars}\n[check.c]\nprobe = 'file-parse'\npath = 'a.json'\n{keys}")).comes_to(wanted);
    }
    for (keys, says) in [
        ("min_bytes = '${n}'", "takes a whole number"),
        (r#"expect = { "$" = "${n:number}" }"#, "must be a number here"),
        ("contains = 'a${n:number}'", "all of an option's value"),
    ] {
        project.contract(format!("[check.c]\nprobe = 'file-parse'\npath = 'a.json'\n{keys}"));
        project.run("check --var n=many").exits(2).says(says);
    }
    project.contract("[check.c]\nprobe = 'file-parse'\npath = 'a.json'\nmin_bytes = '${n}'").run("approve -y").exits(0);
    replayed(&project, "--approved --var n=3").exits(0);
}

#[test]
fn an_approval_covers_no_value_that_was_given_and_an_item_pins_the_environments() {
    let project = deployed("${git.commit}").approved();
    project.write("../deployed", "old").run("check --deny git --var git.commit=old --receipt ../receipt").exits(0);
    project.run("verify ../receipt --approved").exits(1).says("the host's to fill in");

    let project = deployed("${env.STAGE}");
    project
        .write("../deployed", "test")
        .sh("STAGE=prod donegate item open X --title t; donegate item resolve X --as a");
    project.with_env("STAGE", "test").run("item close X --as b").exits(1).says("prod");
}
