//! Against a real registry, and oras.

use std::{net::TcpStream, process::Stdio};

use super::{publisher, rebuilt, trust, user};
use crate::{
    bundle::replay_elsewhere,
    support::{Daemon, HAZARDS, Project, eventually, sha256, site::closed_address},
};

struct Registry {
    address: String,
    project: Project,
    daemon: Option<Daemon>,
}

impl Registry {
    /// `more` is added to its settings.
    fn start(more: &str) -> Self {
        let (project, address) = (Project::cold(), closed_address());
        project.sh("htpasswd -Bbc passwords ada hunter2");
        project.write(
            "config.yml",
            format!("version: 0.1\nstorage: {{ filesystem: {{ rootdirectory: '{}' }} }}\nhttp: {{ addr: '{address}' }}\n{more}", project.path("data").display()),
        );
        let mut command = project.command("docker-registry");
        let daemon =
            Daemon(command.args(["serve", "config.yml"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        eventually("the registry listens", || TcpStream::connect(&address).is_ok());
        Self { address, project, daemon: Some(daemon) }
    }

    fn reference(&self) -> String {
        format!("oci://{}/team/hazards:1.2", self.address)
    }

    fn stop(&mut self) {
        self.daemon = None;
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn a_pushed_probe_is_locked_and_then_runs_offline() {
    let (mut registry, publisher) = (Registry::start(""), publisher());
    let reference = registry.reference();
    publisher.run(&format!("probe push . {reference}")).exits(0).says(&sha256(HAZARDS));
    let user = user(&reference, "publisher = 'key.pem'");
    trust(&user, &publisher);
    user.run("check").exits(2).says("is not in done.lock; run `donegate probe update`");
    user.run("probe update").exits(0).says("new ").says("signed by its publisher").says("+ option   hazard (required)");
    user.run("probe update").exits(0).says("unchanged");
    user.run(&format!("probe inspect {reference}")).exits(0).says(&sha256(HAZARDS));
    user.run("approve --yes").exits(0).says("done.lock").says("key.pem");

    // The tag moves, and nothing changes, on this machine or on a new one.
    publisher.write("probe.wasm", rebuilt()).run(&format!("probe push . {reference}")).exits(0);
    let lock = user.read("done.lock");
    user.sh("rm -r ../state/probes");
    user.run("check").exits(2).says("is not in the local store; `donegate probe update --locked`");
    user.run("probe update --locked").exits(0);
    assert_eq!(user.read("done.lock"), lock);

    registry.stop();
    user.run("probe update --locked").exits(0);
    user.run("check --approved --bundle bundle").exits(0);
    assert_eq!(user.sh("ls ../state/probes"), sha256(HAZARDS) + ".wasm");
    replay_elsewhere(&user.read("bundle"), &user.sh("donegate key show")).exits(0);
    user.run("probe update").exits(3).says(&format!("cannot reach http://{}", registry.address)).says("is up");
    publisher.run(&format!("probe push . {reference}")).exits(3).says("cannot reach");
    assert_eq!(user.read("done.lock"), lock);
}

#[test]
#[ignore = "needs docker-registry"]
fn an_update_shows_what_changed_and_needs_a_new_approval() {
    let (registry, publisher) = (Registry::start(""), publisher());
    let (reference, user) = (registry.reference(), user(&registry.reference(), ""));
    publisher.run(&format!("probe push . {reference}")).exits(0);
    user.run("probe update").exits(0).says("no `publisher` checks its signature");
    user.run("approve --yes").exits(0);
    publisher.run(&format!("probe push . {reference} --as other")).exits(0);
    user.run("probe update").exits(0).says("unchanged");
    user.run("check --approved").exits(0);

    publisher.write("probe.wasm", rebuilt()).run(&format!("probe push . {reference}")).exits(0);
    user.run("probe update").exits(0).says("changed").says("only its code differs");
    user.run("check --approved").exits(1).says("done.lock");
    assert!(!user.run("approve --yes").exits(0).says(&sha256(rebuilt())).stdout.contains("payload"));

    // The earlier one is fetched again for the comparison.
    user.sh("rm -r ../state/probes");
    let other = crate::support::checkout().join("host/builtin/command.wasm");
    publisher.run(&format!("probe push '{}' {reference}", other.display())).exits(0);
    user.run("probe update")
        .exits(0)
        .says("- option   hazard (required)")
        .says("+ option   run")
        .says("- imports  http")
        .says("the check `a` lacks `run`")
        .says("sets `hazard`, which is no option");
}

#[test]
#[ignore = "needs docker-registry and oras"]
fn a_password_comes_from_dockers_config_or_its_helper() {
    let registry = Registry::start("auth: { htpasswd: { realm: test, path: passwords } }");
    let (reference, address, publisher) = (registry.reference(), &registry.address, publisher());
    let push = format!("probe push . {reference}");
    publisher.run(&push).exits(1).says("401").says(&format!("docker login {address}"));
    let wrong = serde_json::json!({ "auths": { address: { "username": "ada", "password": "wrong" } } });
    publisher.write("../.docker/config.json", wrong.to_string()).run(&push).exits(1).says("with the credentials");
    publisher.sh(&format!("rm ../.docker/config.json; oras login --plain-http -u ada -p hunter2 {address}"));
    publisher.run(&push).exits(0);

    let user = user(&reference, "");
    user.run("probe update").exits(1).says("docker login");
    user.write(
        "../docker/config.json",
        serde_json::json!({ "credsStore": "test", "auths": { address: { "auth": "YTpi" } } }).to_string(),
    );
    user.write(
        "../bin/docker-credential-test",
        "#!/bin/sh\ncat > /dev/null; echo '{\"Username\": \"ada\", \"Secret\": \"hunter2\"}'",
    );
    let said = user.sh("chmod +x ../bin/*; PATH=$PWD/../bin:$PATH DOCKER_CONFIG=../docker donegate probe update 2>&1");
    assert!(!(said + &user.read("done.lock")).contains("hunter2"));
    drop(registry);
    user.run("check").exits(0);
}

#[test]
#[ignore = "needs docker-registry and oras"]
fn oras_pulls_what_we_push_and_we_run_what_it_pushes() {
    let (registry, publisher) = (Registry::start(""), publisher());
    let address = &registry.address;
    publisher.run(&format!("probe push . {}", registry.reference())).exits(0);
    publisher
        .sh(&format!("oras pull --plain-http -o pulled {address}/team/hazards:1.2; cmp pulled/probe.wasm probe.wasm"));
    let config = publisher.sh(&format!("oras manifest fetch-config --plain-http {address}/team/hazards:1.2"));
    assert!(config.contains(r#""architecture":"wasm""#) && config.contains(&sha256(HAZARDS)), "{config}");

    publisher.write("notes.md", "Text").write("config.json", "{}").sh(&format!(
        "oras push --plain-http {address}/plain:1 probe.wasm
        oras push --plain-http --config config.json:application/vnd.wasm.config.v0+json {address}/typed:1 notes.md probe.wasm:application/wasm
        oras push --plain-http {address}/two:1 notes.md probe.wasm
        oras push --plain-http {address}/text:1 notes.md
        oras cp --from-plain-http --to-plain-http {address}/team/hazards:1.2 {address}/mirror/hazards:1
        oras cp --from-plain-http --to-plain-http {address}/team/hazards:1.2 {address}/team/other:1"
    ));
    for (name, more, code, says) in [
        ("plain:1", "", 0, "unsigned"),
        ("typed:1", "", 0, "unsigned"),
        ("mirror/hazards:1", "publisher = 'key.pem'", 0, "signed by its publisher"),
        ("mirror/hazards:1", "publisher = 'key.pem'", 0, "its publisher pushed it as :1.2"),
        ("team/other:1", "publisher = 'key.pem'", 1, "another name"),
        ("plain:1", "publisher = 'key.pem'", 1, "has no signature"),
        ("two:1", "", 1, "exactly one layer"),
        ("text:1", "", 2, "WebAssembly"),
        ("plain:2", "", 1, "check its name and its tag"),
    ] {
        let user = user(&format!("oci://{address}/{name}"), more);
        trust(&user, &publisher);
        user.run("probe update").exits(code).says(says);
        user.run("check").exits(if code == 0 { 0 } else { 2 });
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn a_changed_blob_and_a_wrong_publisher_are_refused_before_anything_is_stored() {
    let (registry, publisher) = (Registry::start(""), publisher());
    let reference = registry.reference();
    publisher.run(&format!("probe push . {reference} --as mallory")).exits(0).says("key show --as mallory");
    let user = user(&reference, "publisher = 'key.pem'");
    trust(&user, &publisher);
    user.run("probe update").exits(1).says("is not signed by the publisher in key.pem");

    publisher.run(&format!("probe push . {reference}")).exits(0);
    let digest = sha256(HAZARDS);
    let mut changed = HAZARDS.to_vec();
    changed[1000] ^= 1;
    registry.project.write(&format!("data/docker/registry/v2/blobs/sha256/{}/{digest}/data", &digest[..2]), changed);
    user.run("probe update").exits(1).says("was changed").says(&digest);
    assert!(!user.path("done.lock").exists() && !user.home.join("probes").exists());
}
