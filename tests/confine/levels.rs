//! What is signed, what `verify` can ask for, and what happens where the system falls short.

use super::ABI;
use crate::support::{Project, Run};

const WRITES_OUTSIDE: &str = "run = ['touch', '../outside']";

#[test]
fn where_it_cannot_be_enforced_the_check_is_blocked_unless_the_contract_excuses_that() {
    for abi in ["0", "1"] {
        let project = Project::new().with_env(ABI, abi);
        project.one_command("confine = true", WRITES_OUTSIDE).comes_to("unavailable: cannot be confined here");
        project.one_command("confine = 'if-available'", WRITES_OUTSIDE);
        project.run("check --confined").exits(3).says("cannot be confined here");
        assert!(!project.path("../outside").exists());

        project.run("check --receipt ../receipt").exits(0).says("not confined");
        assert_eq!(project.run("show --format json").json()["checks"][0]["confinement"], "none");
        project.run("verify ../receipt").exits(0);
        project.run("verify ../receipt --confined=partial").exits(1).says("the confinement of `a` was none");
    }
}

#[test]
fn a_contract_without_the_key_runs_as_released_and_passes_no_demand() {
    let project = Project::new().with_env("API_TOKEN", "secret");
    project.contract(
        "[check]\nfile = { probe = 'file-parse', path = 'done.toml' }
        a = { probe = 'command', run = 'touch ../outside; test $API_TOKEN = secret', optional = true }",
    );
    project.run("check --confined --receipt ../receipt").exits(0).says("only to a confined command");
    assert!(!project.path("../outside").exists());

    let tick = project.run("check --receipt ../receipt --format json").exits(0).json();
    assert_eq!((&tick["checks"][1]["status"], tick["checks"][1].get("confinement")), (&"pass".into(), None));
    project.run("verify --confined ../receipt").exits(1).says("the confinement of `a` was none");
    project.run("verify ../receipt --confined=most").exits(2).says("the choices are");
}

#[test]
#[ignore = "needs Landlock"]
fn full_confinement_is_signed_verifies_and_replays() {
    let project = Project::new();
    project.one_command("confine = true", "run = ['true']");
    project.run("check --confined --receipt ../receipt --bundle ../bundle").exits(0).says("command, confined");
    project.run("verify ../receipt --confined").exits(0);
    project.run("replay ../bundle").exits(0);

    project.one_command("confine = true", WRITES_OUTSIDE).run("check --bundle ../bundle").exits(1);
    project.run("replay ../bundle").exits(1).says("replayed");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Landlock"]
fn where_sockets_cannot_be_told_apart_they_are_all_refused_or_the_level_is_partial() {
    use super::escapes::{COMMAND, as_in_a_container};

    let project = Project::new().with_env(ABI, "4");
    let run = |arguments: &str| Run::of(as_in_a_container(&mut project.donegate(arguments)));
    let own_socket = format!("run = ['{}', 'own-socket']", COMMAND.display());
    project.one_command("confine = true", &own_socket);
    run("check").exits(1).says("command, confined").says("not permitted");

    project.one_command("confine = 'if-available'", &own_socket);
    run("check --confined").exits(1).says("command, confined");
    run("check --receipt ../receipt").exits(0).says("partly confined");
    project.run("verify ../receipt --confined=partial").exits(0);
    project.run("verify ../receipt --confined").exits(1).says("was partial, not full");
}

#[test]
#[ignore = "needs Landlock"]
fn a_command_that_could_choose_what_the_hosts_git_runs_is_not_fully_confined() {
    for (script, write, place) in [
        ("touch ~/.gitconfig", "'~'", "~/.gitconfig"),
        ("mkdir ~/.config", "'~/.config'", "~/.config/git/config"),
        ("touch gitconfig; ln -s \"$PWD/gitconfig\" ~/.gitconfig", "[]", "~/.gitconfig"),
        ("export HOME=$PWD", "[]", "~/.gitconfig"),
        ("mkdir ~/bin; PATH=~/bin:$PATH", "'~'", "~/bin"),
    ] {
        let project = Project::new();
        let run = |keys: &str, script: &str| {
            project.one_command(&format!("confine = {{ write = {write}{keys} }}"), "run = ['touch', 'ran']");
            project.sh(&format!("{script}; donegate check || true"))
        };
        let said = run("", script);
        assert!(said.contains(&format!("{place}, and so choose")) && !project.path("ran").exists(), "{said}");
        let said = run(", if_available = true", &format!("set +e; {script}"));
        assert!(said.contains("partly confined") && project.path("ran").exists(), "{said}");
    }
}
