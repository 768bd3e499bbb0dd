//! What a person is shown before running or approving a contract.

use serde_json::json;

use crate::{
    sandbox::bare_with_schema,
    support::{HAZARDS, ONE_FILE, Project},
};

const CUSTOM: &str = "[check.a]\nprobe = './h.wasm'\nhazard = 'none'\ntarget = 'https://api.example'\n";

#[test]
fn inspect_shows_what_a_probe_needs() {
    let project = Project::new();
    project
        .write("h.wasm", HAZARDS)
        .run("probe inspect h.wasm")
        .exits(0)
        .says("needs    read ok.txt\nneeds    http ${target}  (only GET)\n");
    assert_eq!(project.run("probe inspect h.wasm --format json").json()["needs"]["read"], json!(["ok.txt"]));

    for (schema, says) in [
        (r#"{"x-needs":{}}"#, "needs    nothing"),
        (r#"{"x-needs":{"raed":"a"}}"#, "needs    unknown; its `x-needs` cannot be read"),
        (r#"{"x-needs":"all"}"#, "needs    unknown"),
    ] {
        project.write("p.wasm", bare_with_schema(schema)).run("probe inspect p.wasm").exits(0).says(says);
    }
    assert!(
        !project.write("p.wasm", bare_with_schema("{}")).run("probe inspect p.wasm").exits(0).stdout.contains("needs")
    );
}

#[test]
fn a_need_grants_nothing_and_a_mismatch_is_pointed_out() {
    let project = Project::new();
    project.write("h.wasm", HAZARDS).write("ok.txt", "").contract(CUSTOM).comes_to("denied");
    project.contract(format!("{CUSTOM}allow = {{ read = 'ok.txt', sql = 'a.db' }}"));
    project
        .run("approve --yes")
        .exits(0)
        .says("needs read ok.txt\n")
        .says("needs http https://api.example  (only GET)  (not granted)")
        .says("a.db  (the probe does not ask for this)");
}

#[test]
fn a_second_approve_shows_only_what_has_changed() {
    let project = Project::done();
    let contract = |run: &str, site: &str| {
        format!(
            "protect = 'test.sh'\nvars.site = '{site}'\n{ONE_FILE}[check.b]\nprobe = 'command'\nrun = [{run}]\nenv.SITE = '${{site}}'\n"
        )
    };
    project.write("test.sh", "true").contract(contract("'true'", "a"));
    project.run("approve --yes").exits(0).says("a.json");
    project.contract(format!("# A comment.\n{}", contract("\"true\"", "a")));
    project.run("approve --yes").exits(0).says("nothing differs from the approval of");

    project.write("test.sh", "false").contract(contract("'rm', 'b'", "b"));
    let shown = project.run("approve").exits(2).says("only this differs").says("test.sh").stdout;
    for line in [
        "- run   SITE=a true",
        "+ run   SITE=b rm b",
        "+ check.b.run = [\"rm\",\"b\"]",
        "- site = \"a\"",
        "+ site = \"b\"",
    ] {
        assert!(shown.contains(line), "{line}\n{shown}");
    }
    assert!(!shown.contains("a.json"), "{shown}");
    project.run("approve --all").exits(2).says("a.json").says("rm b");

    project.run("approve --revoke --yes").exits(0);
    project.run("approve --yes").exits(0).says("a.json");
}

#[test]
fn a_second_approve_shows_a_weaker_option_a_lifted_confine_a_new_probe_and_a_removed_check() {
    let project = Project::done();
    let first = format!("confine = true\n{CUSTOM}[check.b]\nprobe = 'command'\nrun = ['true']\n");
    project.write("h.wasm", HAZARDS).contract(&first).run("approve --yes").exits(0);
    for (contract, says) in [
        (format!("{first}exit = 1"), "+ check.b.exit = 1"),
        (format!("{first}confine = false"), "(outside the sandbox)"),
        (format!("confine = true\n{CUSTOM}"), "- probe command"),
    ] {
        project.contract(contract).run("approve").exits(2).says(says);
    }
    // A custom section changes the bytes, and nothing else.
    project.contract(&first).write("h.wasm", [HAZARDS, b"\0\x02\x01a"].concat());
    project.run("approve").exits(2).says("+ probe ./h.wasm, sha256");
}

#[test]
fn a_second_approve_does_not_call_a_masked_value_unchanged() {
    for (before, after) in
        [("password=hunter2", "password=zzzzzzz"), ("https://abcdefghijklmnopqrst@a", "https://bbcdefghijklmnopqrst@a")]
    {
        let project = Project::new();
        let contract = |text| format!("[check.a]\nprobe = 'command'\nrun = ['true']\nstdout.not.contains = '{text}'");
        project.contract(contract(before)).run("approve --yes").exits(0);
        project.run("approve --yes").exits(0).says("nothing differs");
        let shown =
            project.contract(contract(after)).run("approve").exits(2).says("masked   check.a.stdout.not.contains");
        assert!(!shown.stdout.contains(after));
    }
}
