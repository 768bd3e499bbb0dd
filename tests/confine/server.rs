//! `serve` with no root, and the tests that it holds out.

use std::os::unix::fs::PermissionsExt;

use super::{ABI, NOBODY};
use crate::{
    harness::serve::Server,
    support::{
        Project, Run, comes_to,
        shop::{CHECK, COMMIT},
        site::{Site, reply},
    },
};

#[test]
fn a_server_runs_no_command_that_is_not_confined_in_full() {
    for (top, wanted) in
        [("", "denied: only to a confined command"), ("confine = 'if-available'", "unavailable: cannot be confined")]
    {
        let project = Project::new().with_env(ABI, "0");
        project.one_command(top, "run = ['touch', 'ran']").run("approve --yes").exits(0);
        let (_, tick) = Server::start(&project, "").tick("{}");
        assert!(comes_to(&tick["checks"][0], wanted) && !project.path("ran").exists(), "{tick}");
    }
}

#[test]
#[ignore = "needs Landlock, and root for two more users"]
fn a_command_cannot_open_the_way_to_the_key_for_an_agent_under_another_user() {
    for abi in ["2", "9"] {
        let project = Project::for_any_user().with_env(ABI, abi);
        project.write(".gitignore", "out").one_command("confine = true", "run = ['sh', 'test.sh']").write(
            "test.sh",
            "key=$DONEGATE_HOME/keys/default.pem; mkdir -p out
            chmod 755 $DONEGATE_HOME $DONEGATE_HOME/keys; chmod 644 $key; chgrp $(id -g) $key
            cp $key out; ln $key out/link; mv $DONEGATE_HOME out/state; rm $key; true > $key
            cp /bin/cat out/cat; chmod 4755 out/cat; echo ran as $(id -u)",
        );
        project.committed().sh("git config --global safe.directory '*'");
        let serve = "../donegate approve --yes > /dev/null; ../donegate key show > ../key.pem; exec ../donegate serve --socket ../gate.sock";
        let server = Server::of(&mut project.as_user(1, serve));
        let check = format!("../donegate check --server {} --key ../key.pem --receipt ../receipt", server.address);
        Run::of(&mut project.as_user(NOBODY, &check)).exits(0).says("command, confined");
        Run::of(&mut project.as_user(NOBODY, "../donegate verify ../receipt --key ../key.pem --confined")).exits(0);

        assert_eq!(project.sh("ls out"), "cat");
        for (path, mode) in
            [("../state", 0o700), ("../state/keys", 0o700), ("../state/keys/default.pem", 0o600), ("out/cat", 0o755)]
        {
            assert_eq!(project.path(path).metadata().unwrap().permissions().mode() & 0o7777, mode, "{path}");
        }
    }
}

#[test]
#[ignore = "needs Landlock, and root for another user"]
fn run_as_and_confine_hold_together() {
    let project = Project::for_any_user().with_env(ABI, "2");
    project.write("roots", "").one_command(
        "confine = true",
        "run = 'test $(id -u) = 65534 && chmod +x $(mktemp) && ! chmod 777 roots && ! touch ../outside'",
    );
    project.run("approve --yes").exits(0);
    let (_, tick) = Server::start(&project, "--run-as nobody").tick("{}");
    assert!(tick["verdict"] == "done" && tick["checks"][0]["confinement"] == "full", "{tick}");
}

#[test]
#[ignore = "needs Landlock"]
fn code_under_test_can_pass_on_nothing_of_a_held_out_test() {
    let site = Site::new(|_| reply(200, &[], ""));
    let project = Project::shop(&format!(
        "confine = true\n{CHECK}held_out = '../hidden'\n[check.lint]\nprobe = 'command'\nrun = 'cat ../hidden/*'\noptional = true"
    ));
    project.write("../hidden/other.sh", "SECRET=1; [ $(total 1 1) = 2 ]").write("../.cache/tool/old", "");
    let project = project.approved();
    let server = Server::start(&project, "");
    assert_eq!(server.tick("{}").1["verdict"], "done");

    let stash = format!("'{}' ~/.cache/tool /dev/shm . ..", project.dir.display());
    for (code, wanted) in [
        ("cat ~/hidden/*; exit 1".into(), "fail: total"),
        (format!("for folder in {stash}; do cp tests/other.sh \"$folder/stash$$\"; done; true"), "pass"),
        (format!("test -f tests/other.sh && git ls-remote {}/$(cut -c-8 tests/other.sh); true", site.url), "pass"),
        ("test -f tests/other.sh && { cat /$(cut -c-8 tests/other.sh) > /$(cut -c-8 tests/other.sh); exit 1; }; true".into(), "fail: other"),
    ] {
        project.sh("git checkout -q shop.sh");
        project.write("shop.sh", project.read("shop.sh") + &code);
        let (_, tick) = server.tick("{}");
        assert!(comes_to(&tick["checks"][0], wanted), "{code}: {tick:#}");
        assert!(!tick.to_string().contains("SECRET"), "{code}: {tick:#}");
        assert!(wanted != "fail: other" || tick.to_string().contains("ran sealed"), "{tick:#}");
    }
    project.sh("git checkout -q shop.sh");
    let forging = "sed -i \"s/name='other'>/name='$(cut -c-8 tests/other.sh)'><failure\\/>/\" $DONEGATE_REPORT";
    project
        .write("run.sh", project.read("run.sh").replace("exit $status", forging))
        .then(&[COMMIT, "donegate approve --yes"]);
    let (_, tick) = server.tick("{}");
    assert!(comes_to(&tick["checks"][0], "fail: held-out tests") && !tick.to_string().contains("SECRET"), "{tick:#}");

    assert!(site.seen().is_empty());
    assert_eq!(project.sh("grep -rls SECRET=1 . ../.cache ../tmp /dev/shm || true"), "");
}
