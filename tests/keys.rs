//! `key trust`, `list`, `revoke` and `rotate`. `team/conformance.rs` has what they do to a ledger.

use crate::support::{ONE_FILE, Project, utf16};

fn listed(project: &Project) -> Vec<String> {
    let keys = project.run("key list --format json").exits(0).json();
    let line = |key: &serde_json::Value| format!("{} {}", key["role"].as_str().unwrap(), key["name"].as_str().unwrap());
    keys.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_key_is_trusted_once_under_a_name_of_its_own_and_revoked_by_it() {
    let (project, ada, bob) = (Project::done(), Project::done(), Project::done());
    project.run("key list").exits(0).says("no keys");
    ada.run("check --receipt ../receipt").exits(0);
    let verify = || project.run(&format!("verify {}/receipt", ada.outside.display()));
    verify().exits(1).says("key trust");

    let pem = ada.sh("donegate key show");
    project.write("Gate.pem", utf16(&pem.replace('\n', "\r\n"))).sh("donegate key trust Gate.pem");
    project.run(&format!("key trust '{pem}' --name again")).exits(0).says("trusted    gate\n");
    verify().exits(0);
    project.write("Gate.pem", bob.sh("donegate key show")).run("key trust Gate.pem").exits(0).says("trusted    gate-");

    project.run("key revoke gaet").exits(2).says("did you mean `gate`");
    project.run("key revoke gate").exits(0).says("revoked    gate\n");
    verify().exits(1);
    let id = project.run("key list --format json").json()[0]["id"].as_str().unwrap()[..12].to_owned();
    assert_eq!(listed(&project), [format!("trusted gate-{id}"), "revoked gate".into()]);
    project.run(&format!("key revoke {id}")).exits(0);
}

#[test]
fn a_private_key_or_a_path_for_a_name_is_refused() {
    let project = Project::done();
    project.sh("donegate key show > own.pem; donegate key show --as ada > ada.pem; rm ../state/keys/ada.pem");
    project.run("key trust ../state/keys/default.pem").exits(2).says("`donegate key show` prints one");
    project.run("key trust ada.pem --name ../ada").exits(2);
    project.run("key rotate --as nobody").exits(2).says("no key to rotate");
    project.run("key trust own.pem").exits(0).says("own");
    assert_eq!(listed(&project), ["own default"]);
}

#[test]
fn a_file_in_the_trusted_folder_counts_and_a_damaged_one_is_named() {
    let (project, ada) = (Project::done(), Project::done());
    project.write("../state/keys/trusted/ada.pem", ada.sh("donegate key show"));
    assert_eq!(listed(&project), ["trusted ada"]);
    project.write("../state/keys/trusted/ada.pem", "").run("log").exits(3).says("trusted/ada.pem (mend or remove it)");
}

#[test]
fn a_key_whose_public_half_is_kept_can_be_replaced_by_hand() {
    let project = Project::done();
    project.sh("donegate check; donegate key show > ../old.pem; rm ../state/keys/default.pem");
    project.run("check").exits(3).says("restore it from a backup");
    project.sh("donegate key trust ../old.pem; donegate check");
    project.run("ledger verify").exits(0).says("2 entries");
}

#[test]
fn losing_the_key_that_started_a_task_is_no_way_out_of_it() {
    let project = Project::done();
    project.write("job.toml", ONE_FILE.replace("a.json", "b.json"));
    project.sh("donegate task start job.toml -y --as lead; rm ../state/keys/lead.pem");
    project.run("check").exits(1).says("no trusted key");
}
