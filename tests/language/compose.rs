//! `include` and `members`.

use super::{has, replayed, statuses};
use crate::{
    harness::{
        hook::{blocked, silent},
        turn::Agent,
    },
    support::{HAZARDS, ONE_FILE, Project},
};

const SHARED: &str = "vars = { file = 'a.json' }\n[check.parses]\nprobe = 'file-parse'\npath = '${file}'\n";
const PACKAGE: &str = "include = ['../../shared/checks.toml']\n";

/// Two packages that share a check, and are done.
fn monorepo() -> Project {
    let project = Project::new();
    project.contract("members = ['packages/*']").write("shared/checks.toml", SHARED);
    for name in ["a", "b"] {
        project.write(&format!("packages/{name}/done.toml"), PACKAGE).write(&format!("packages/{name}/a.json"), "{}");
    }
    project
}

#[test]
fn each_member_runs_the_shared_checks_in_its_own_folder_for_one_verdict() {
    let project = monorepo();
    project.write("packages/no-contract/a.json", "{").write("packages/.cache/done.toml", "not TOML");
    project.write("packages/b/a.json", "{");
    let tick = project.run("check --format json").exits(1).json();
    assert_eq!(statuses(&tick), ["packages/a/parses pass", "packages/b/parses fail"]);
    project.run("check packages/a").exits(0);
    project.run("check --only packages/a").exits(1).says("not-run  packages/b/parses");

    project.write("packages/b/a.json", "{}");
    project.write(
        "packages/b/done.toml",
        format!("{PACKAGE}[check.here]\nprobe = 'command'\nrun = 'test ${{PWD##*/}} = b'\nneeds = 'parses'")
            .replace("${", "$${"),
    );
    replayed(&project, "").exits(0).says("packages/b/here");
}

#[test]
fn a_members_defaults_are_its_own_until_a_value_is_given() {
    let project = monorepo();
    project.write("packages/b/done.toml", format!("{PACKAGE}vars.file = 'b.json'")).write("packages/b/b.json", "1");
    project.run("check --receipt ../receipt").exits(0);
    project.run("verify ../receipt --contract done.toml").exits(0);
    has(&project.run("check --var file=b.json --format json").json(), "packages/a/parses", "fail: b.json");

    replayed(&project, "--var packages/b/file=a.json --receipt ../receipt").exits(0);
    project.run("verify ../receipt --contract done.toml").exits(1).says("packages/b/file");
    project.run("approve --yes").exits(0);
    project.run("check --approved --var file=b.json").exits(2).says("not a variable that the contract leaves open");
}

#[test]
fn approvals_status_receipts_and_items_cover_every_file() {
    for (edit, named) in [
        ("echo '# x' >> shared/checks.toml", "shared/checks.toml changed"),
        ("echo '# x' >> packages/b/done.toml", "packages/b/done.toml changed"),
        ("rm packages/b/done.toml", "packages/b/done.toml is gone"),
        ("cp -R packages/a packages/c", "packages/c/done.toml is new"),
    ] {
        let project = monorepo();
        project.sh("donegate approve -y; donegate check --receipt ../receipt");
        project.sh("donegate item open X --title t; donegate item resolve X --as fixer");
        project.sh(edit);
        blocked(Agent::new(&project, "a").stop(), named);
        project.run("status").exits(1).says("the contract changed");
        project.run("verify ../receipt --contract done.toml").exits(1).says("another version");
        project.run("item close X --as verifier").exits(1).says(named);
    }
}

#[test]
fn a_members_evidence_goes_stale_and_its_probes_and_protected_files_are_pinned() {
    let project = monorepo();
    let custom = "[check.custom]\nprobe = './h.wasm'\nhazard = 'chance'\nallow = { read = 'ok.txt' }";
    project
        .write("shared/checks.toml", format!("protect = 'ok.txt'\n{SHARED}{custom}"))
        .write("shared/h.wasm", HAZARDS);
    project.sh("touch packages/a/ok.txt packages/b/ok.txt; donegate approve -y; donegate check --approved");
    project.write("packages/b/a.json", "[]").run("status").exits(1).says("in packages/b, a.json changed");
    project.write("packages/b/ok.txt", "x").run("check --approved").exits(1).says("packages/b/ok.txt changed");
    project.write("packages/b/ok.txt", "").write("shared/h.wasm", [HAZARDS, b"\0\x02\x01x"].concat());
    project.run("check --approved").exits(1).says("shared/h.wasm has changed");
}

#[test]
fn a_bundle_with_another_included_file_does_not_replay() {
    let project = monorepo();
    replayed(&project, "").exits(0);
    let mut bundle: serde_json::Value = serde_json::from_str(&project.read("../bundle")).unwrap();
    bundle["files"]["shared/checks.toml"] = crate::support::receipt::encode(format!("{SHARED}# x"));
    project
        .write("../edited", bundle.to_string())
        .run("replay ../edited")
        .exits(1)
        .says("not the one that the tick ran");
}

#[test]
fn an_agent_that_stops_in_a_member_answers_for_the_whole() {
    let project = monorepo();
    project.sh("donegate approve -y; donegate approve -y packages/a");
    let mut agent = Agent::new(&project, "a");
    agent.payload["cwd"] = serde_json::json!(project.path("packages/a"));
    silent(agent.stop());
    project.write("packages/b/a.json", "{");
    blocked(agent.stop(), "packages/b/parses");
}

#[test]
fn doctor_names_the_contracts_that_nothing_covers() {
    let project = monorepo();
    project.write("tools/done.toml", ONE_FILE).write("examples/done.toml", ONE_FILE);
    project.sh("donegate hook install claude; donegate approve -y");
    let calm = project.run("doctor").exits(0).says("examples/done.toml");
    assert!(!calm.stdout.contains("packages/"), "{}", calm.stdout);
    project.sh("cd packages/a; donegate doctor");
    project.sh("donegate approve -y tools");
    project.run("doctor").exits(1).says("nothing covers").says("tools/done.toml");
}

#[test]
fn a_file_that_comes_in_twice_counts_once_and_the_includer_has_the_last_word() {
    let project = Project::done();
    project.write("one.toml", "include = 'base.toml'").write("two.toml", "include = 'base.toml'\nlimits.time = '7s'");
    project.write("base.toml", SHARED.replace("a.json", "missing.json"));
    project.contract("include = ['one.toml', 'two.toml']\nvars.file = 'a.json'");
    assert_eq!(statuses(&project.tick()), ["parses pass"]);
    assert_eq!(project.run("validate --format json").json()["checks"][0]["limits"]["time_ms"], 7000);
}

#[test]
fn the_order_of_includes_never_loosens_confinement() {
    for (one, two, own, code) in [
        ("true", "false", "", 2),
        ("true", "'if-available'", "", 2),
        ("{ network = false }", "{ network = true }", "", 2),
        ("true", "false", "confine = true", 0),
        ("true", "{ network = false }", "", 0),
    ] {
        let project = Project::done();
        project.write("one.toml", format!("confine = {one}")).write("two.toml", format!("confine = {two}"));
        project.contract(format!("include = ['one.toml', 'two.toml']\n{own}\n{ONE_FILE}"));
        let run = project.run("validate").exits(code);
        assert_eq!(run.stderr.contains("differ in `confine`"), code == 2, "{run:?}");
    }
}

#[test]
fn a_mistake_is_named_in_the_file_that_has_it() {
    for (top, other, says) in [
        ("include = 'gone.toml'", "", "done.toml:1: cannot read"),
        ("include = 'x.toml'", "include = 'done.toml'", "cycle: done.toml → x.toml → done.toml"),
        ("include = 'x.toml'", "\n[check.a]\nprobe = 'file-parse'\npth = 'a'", "x.toml:4: unknown key `pth`"),
        ("include = 'x.toml'", "members = 'packages/*'", "x.toml:1: an included file cannot have `members`"),
        ("include = ['x.toml', 'shared/checks.toml']", "vars.file = 'x'", "different defaults for `file`"),
        ("include = ['x.toml', 'shared/checks.toml']", "check.parses.probe = 'command'", "has a check `parses` too"),
        (
            "include = 'x.toml'",
            "check.'c[a]'.probe = 'command'\ncheck.c = { probe = 'command', each = ['a'] }",
            "an item of `c`",
        ),
        ("members = 'pakages/*'", "", "pakages/* matches no folder"),
        ("members = '../*'", "", "outside the contract's folder"),
        ("members = 'link'", "", "link lies behind a link"),
        ("members = ['packages/*', '!packages/?']", "", "packages/* matches no folder"),
    ] {
        let project = monorepo();
        project.link("link", "packages/a").write("x.toml", other).contract(top).run("check").exits(2).says(says);
    }
}

#[test]
fn a_contract_that_multiplies_is_refused() {
    let project = Project::new();
    project.write("shared/checks.toml", format!("{SHARED}#{}", "x".repeat(1 << 20))).contract("members = 'packages/*'");
    for index in 0..501 {
        project.write(&format!("packages/{index}/done.toml"), PACKAGE);
    }
    project.run("validate").exits(2).says("takes in over 16");
    project.write("shared/checks.toml", SHARED).run("validate").exits(2).says("over 500 members");
}

#[test]
fn a_tag_selects_a_subset_which_is_never_done() {
    let project = monorepo();
    let tagged = "[check.quick]\nprobe = 'command'\nrun = 'true'\ntags = ['fast']\nneeds = 'packages/a/parses'";
    project.contract(format!("members = 'packages/*'\n{tagged}"));
    let tick = project.run("check --tag fast --format json").exits(1).json();
    assert_eq!(statuses(&tick), ["quick pass", "packages/a/parses pass", "packages/b/parses not-run"]);
    project.run("check --tag fats").exits(2).says("did you mean `fast`?");
}

#[test]
fn a_member_that_is_a_submodule_answers_to_the_top_too() {
    let project = monorepo();
    project.sh("cd packages/a; git init -q; cd ../..; donegate approve -y");
    assert!(project.sh("cd packages/a; donegate check --approved").contains("packages/b/parses"));
}
