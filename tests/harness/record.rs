//! What the ledger keeps of the hook's work, and how pins hold outside the hook.

use serde_json::json;

use super::{
    hook::blocked,
    turn::{Agent, shop},
};
use crate::support::{
    ONE_FILE, Project,
    shop::{BUG, COMMIT, WEAKEN},
};

#[test]
fn a_tick_says_where_it_ran_and_for_whom() {
    let project = shop();
    blocked(Agent::new(project.then(&[BUG]), "talk-1").stop(), "total");
    let (commit, host) = (project.sh("git rev-parse HEAD"), project.sh("uname -n"));
    let origin = json!({ "harness": "claude", "conversation": "talk-1", "host": host, "branch": "main", "commit": commit,
 "repository": project.outside.join("remote.git"), "folder": "" });
    assert_eq!(project.run("log --format json").json()[0]["origin"], origin);
    assert_eq!(project.run("status --format json").json()["origin"], origin);
    let place = format!("main@{} on {host}, claude talk-1", &commit[..8]);
    project.run("log").says(&place);
    project.run("status").says(&place);
    project.run("show").says(&commit).says("talk-1");
}

#[test]
fn a_refusal_and_a_give_up_are_recorded_and_outdate_a_done() {
    let project = Project::done();
    project
        .contract(format!("protect = 'kept'\n{ONE_FILE}"))
        .write("kept", "")
        .sh("donegate approve --yes; donegate check");
    let agent = Agent::new(project.write("kept", "edited"), "a");
    for _ in 0..5 {
        blocked(agent.stop(), "kept changed");
    }
    agent.stop().says("NOT done");

    let events = project.run("log --events --format json").json();
    let kinds: Vec<_> = events.as_array().unwrap().iter().map(|event| &event["event"]).collect();
    assert_eq!(kinds, ["gave-up", "refused"], "a refusal that repeats is recorded once");
    assert_eq!(events[1]["origin"]["conversation"], "a");
    assert_eq!(project.run("status --format json").exits(1).json()["events"], events);
    project.run("status").says("stale").says("refused: protected files").says("gave-up");
    project.run("log").says("refused").says("gave-up").says("done");
    project.run("ledger verify").exits(0).says("4 entries");

    project.write("kept", "").sh("donegate check");
    assert!(!project.run("status").exits(0).stdout.contains("refused"));
}

#[test]
fn check_and_verify_can_hold_to_the_approval() {
    let project = Project::done();
    let contract = "protect = 'kept'\nvars = { name = 'b' }\n[check.a]\nprobe = 'file-parse'\npath = '${name}.json'\n";
    project
        .contract(contract)
        .write("kept", "")
        .write("b.json", "{}")
        .run("check --approved")
        .exits(1)
        .says("not approved");
    project.sh("donegate approve --yes --var name=a; cp -a . ../pristine");
    for check in ["check --approved", "check --var name=a"] {
        project.sh(&format!("donegate {check} --receipt ../receipt; donegate verify --approved ../receipt"));
    }
    project.run("check --approved --var name=b").exits(2).says("leaves open");

    for (change, flags, says) in [
        ("true", "", "approved name"),
        ("echo edited > kept", "--var name=a", "protected files"),
        ("echo >> done.toml", "--var name=a", "not of the approved"),
    ] {
        project.sh(&format!("{change}; donegate check {flags} --receipt ../receipt"));
        project.run("check --approved").exits(i32::from(change != "true"));
        project.sh("cp -a ../pristine/. .; donegate verify ../receipt");
        project.run("verify --approved ../receipt").exits(1).says(says);
    }
}

#[test]
fn verify_wants_a_value_or_a_nonce_for_what_the_approval_leaves_open() {
    let project = Project::done();
    project.contract("[check.a]\nprobe = 'file-parse'\npath = '${name}.json'\n");
    project.sh("donegate approve --yes; donegate check --approved --var name=a --nonce n --receipt ../receipt");
    project.run("verify --approved ../receipt").exits(1).says("--var name=VALUE");
    for (flags, code) in [("--var name=a", 0), ("--var name=b", 1), ("--nonce n", 0)] {
        project.run(&format!("verify --approved ../receipt {flags}")).exits(code);
    }
}

#[test]
fn protect_follows_links_and_can_pin_an_absence() {
    let project = Project::done();
    project.write("tests/a", "").write("shared/b", "").write("../outer/c", "");
    project.link("tests/inner", "../shared").link("tests/outer", "../../outer").link("tests/loop", ".");
    project
        .contract(format!("protect = ['tests', '**/conftest.py']\n{ONE_FILE}"))
        .run("approve --yes")
        .exits(2)
        .says("{ absent = ");
    project
        .contract(format!("protect = [{{ absent = 'tests/a' }}]\n{ONE_FILE}"))
        .run("approve --yes")
        .exits(2)
        .says("is there");
    project.contract(format!("protect = ['tests', {{ absent = '**/conftest.py' }}]\n{ONE_FILE}"));
    for (file, says) in
        [("shared/b", "tests/inner/b changed"), ("../outer/c", "tests/outer/c changed"), ("conftest.py", "is new")]
    {
        project.sh("donegate approve --yes; donegate check --approved");
        project.write(file, "edited").run("check --approved").exits(1).says(says);
    }
}

#[test]
#[ignore = "needs python3"]
fn bytecode_cannot_stand_in_for_a_protected_file() {
    let project = Project::new();
    project.write("tests/check.py", "exit(0)").sh("python3 -c 'import tests.check'; cp -p tests/check.py ../then");
    project.write("tests/check.py", "exit(1)").sh("touch -r ../then tests/check.py; python3 -c 'import tests.check'");
    project.contract("protect = 'tests'\n[check.a]\nprobe = 'command'\nrun = ['python3', '-c', 'import tests.check']");
    project.approved().run("check --approved").exits(1).says("exit 1");
}

#[test]
fn verify_approved_takes_no_base_from_another_repository() {
    let project = shop();
    project.then(&[
        "cp -R . ../copy; cd ../copy; git remote remove origin",
        BUG,
        WEAKEN,
        COMMIT,
        "donegate check --receipt ../receipt",
    ]);
    project.run("verify --approved ../receipt").exits(1).says("another repository");
    project.sh("donegate check --receipt ../receipt; donegate verify --approved ../receipt");
}
