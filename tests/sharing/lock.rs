//! `done.lock`, the local store, and `publisher` at a tick.

use serde_json::Value;

use super::{check, protocol::serve, rebuilt, user};
use crate::support::{HAZARDS, Project, checkout, gzip, receipt::encode, sha256, site::Site, utf16};

/// A contract with a lock of format 1, its publisher's key, and the component in the store.
fn locked() -> Project {
    let (project, fixtures) = (Project::new(), checkout().join("tests/fixtures"));
    project.sh(&format!("cp -R '{}'/lock-1/. .", fixtures.display()));
    let component = std::fs::read(fixtures.join("v1/probe.wasm")).unwrap();
    project.write(&format!("../state/probes/{}.wasm", sha256(&component)), component);
    project
}

#[test]
fn a_lock_of_format_1_runs_however_it_was_saved() {
    let project = locked();
    project.run("check").exits(0);
    for name in ["done.lock", "key.pem"] {
        project.write(name, utf16(&project.read(name).replace('\n', "\r\n")));
    }
    project.run("check").exits(0);
}

#[test]
fn a_tick_checks_the_signature_and_the_store_by_itself() {
    let project = locked();
    let (lock, stored) = (project.read("done.lock"), project.sh("ls ../state/probes/*"));
    let digest = &stored[stored.len() - 69..stored.len() - 5];
    project.write(&format!("../state/probes/{}.wasm", sha256(rebuilt())), rebuilt());
    let unsigned = lock.replace("signature =", "# ");
    for (edited, says) in [
        (lock.replace(digest, &sha256(rebuilt())), "made for another probe"),
        (unsigned, "has no signature"),
        (lock.replace("format = 1", "format = 2"), "upgrade donegate"),
        (format!("<<<<<<< ours\n{lock}"), "malformed at line 1"),
    ] {
        project.write("done.lock", edited).run("check").exits(2).says(says);
    }
    project
        .write("done.lock", lock)
        .write(&stored, HAZARDS)
        .run("check")
        .exits(2)
        .says("has been changed in the local store");
    project.write("key.pem", project.sh("donegate key show")).run("check").exits(2).says("not signed by the publisher");
    project.write("key.pem", "key").run("check").exits(2).says("no Ed25519 public key");
}

#[test]
fn a_replay_runs_only_the_locked_component() {
    let project = locked();
    project.run("check --bundle bundle").exits(0);
    let mut bundle: Value = serde_json::from_str(&project.read("bundle")).unwrap();
    let receipt: Vec<String> = serde_json::from_value(bundle["receipt"].take()).unwrap();
    bundle["receipt"] =
        project.forge(&receipt, "done", |result| result["probe"]["sha256"] = sha256(HAZARDS).into()).into();
    bundle["probes"][sha256(HAZARDS)] = encode(gzip(HAZARDS));
    let replayed = project.write("bundle", bundle.to_string()).run("replay bundle");
    assert_ne!(replayed.says("not the locked one").code, Some(0));
}

#[test]
fn an_approval_pins_the_lock_and_the_key() {
    let project = locked();
    project.run("approve --yes").exits(0);
    project.run("check --approved").exits(0);
    for name in ["done.lock", "key.pem"] {
        let before = project.read(name);
        project.write(name, format!("{before}\n")).run("check --approved").exits(1).says(name);
        project.write(name, before);
    }
    project
        .write("key.pem", project.read("key.pem") + "\n")
        .run("approve --yes")
        .exits(0)
        .says("key.pem")
        .says("sha256 = ");
}

#[test]
fn each_file_has_a_lock_of_its_own() {
    let site = Site::new(serve);
    let [one, two, three] = [1, 2, 3].map(|tag| format!("oci://{}/hazards:{tag}", site.authority()));
    let project = user(&one, "");
    let task = check(&three, "needs = ['a']").replace("check.a", "check.b");
    project.contract(format!("members = ['app']\n{}", check(&one, ""))).write("task.toml", task);
    project.write("app/done.toml", check(&one, "")).write("app/ok.txt", "");
    project.run("probe update").exits(0).says("app/done.lock");
    project.run("check app").exits(0);
    project.run("approve --yes").exits(0);
    project.run("task start task.toml --yes").exits(2).says("is not in task.lock").says("task.toml'`");
    project.run("probe update task.toml").exits(0).says("task.lock");
    project.run("task start task.toml --yes").exits(0);
    project.sh("rm -r task.toml task.lock ../state/probes");
    project.run("probe update --locked").exits(0).says(&three);
    project.run("check --approved").exits(0);

    let other = project.read("app/done.lock").replace(&sha256(HAZARDS), &sha256(rebuilt()));
    project.write("app/done.lock", other).run("check").exits(2).says("two locks have different digests");
    project.run("probe update --locked").exits(1).says("do not belong together");

    project.contract(check(&two, "")).run("probe update --locked").exits(2).says("is not in done.lock");
    project.run("probe update").exits(0);
    let lock = project.read("done.lock");
    assert!(!lock.contains(&one) && lock.contains(&two), "{lock}");
}

#[test]
fn a_mistake_in_a_reference_or_a_publisher_is_named() {
    let project = Project::new();
    project.write("probe.wasm", HAZARDS);
    for (probe, more, says) in [
        ("oci://r.example/Team/a:1", "", "in lower case"),
        ("oci://r.example/a:${version}", "", "no variable"),
        ("oci://r.example/a:1", "publisher = 'none.pem'", "none.pem"),
        ("command", "publisher = 'key.pem'", "is for a probe from a registry"),
        ("./probe.wasm", "publisher = 'key.pem'", "is for a probe from a registry"),
    ] {
        project.contract(check(probe, more)).run("check").exits(2).says(says);
    }
    project.contract(crate::support::ONE_FILE).run("probe update").exits(0).says("has no oci:// probe");
    project.run("probe push . r.example/a:1").exits(2).says("oci://registry.example");
    project.run(&format!("probe push . oci://localhost/a@sha256:{}", sha256(""))).exits(2).says("leave out the digest");
}
