use serde_json::{Value, json};

use super::{
    approved,
    hook::{blocked, silent},
};
use crate::support::{BINARY, Project, Run, checkout};

#[test]
fn each_harness_gets_its_own_form_and_unit_and_doctor_proves_it_blocks() {
    let project = approved();
    project.run("doctor").exits(1).says("no hook is installed");
    for (harness, file, pointer, timeout) in [
        ("claude", ".claude/settings.json", "/hooks/Stop/0/hooks/0/timeout", 600),
        ("codex", ".codex/hooks.json", "/hooks/Stop/0/hooks/0/timeout", 600),
        ("gemini", ".gemini/settings.json", "/hooks/AfterAgent/0/hooks/0/timeout", 600_000),
        ("openhands", ".openhands/hooks.json", "/hooks/Stop/0/hooks/0/timeout", 600),
        ("cursor", ".cursor/hooks.json", "/hooks/stop/0/timeout", 600),
        ("copilot", ".github/hooks/donegate.json", "/hooks/agentStop/0/timeoutSec", 600),
    ] {
        project.run(&format!("hook install {harness}")).exits(0);
        assert_eq!(serde_json::from_str::<Value>(&project.read(file)).unwrap().pointer(pointer).unwrap(), timeout);
    }
    project.run("hook install hermes").exits(0);
    let doctor =
        project.run("doctor").exits(0).says("/hooks").says("untrusted folder").says("--accept-hooks").says("push-only");
    let doctor =
        doctor.says("--bare").says("in a subfolder").says("cursor-agent -p").says("copilot -p").says("GITHUB_SHA");
    assert_eq!(doctor.stdout.matches("blocks a false done").count(), 7);
    project.run("log").says("no ticks");
}

#[test]
fn doctor_names_a_hook_that_would_fail_open() {
    let project = approved();
    project.run("hook install gemini").exits(0);
    let (file, good) = (".gemini/settings.json", project.read(".gemini/settings.json"));
    for (from, to, says) in [
        ("600000", "600", "cut off after 600ms"),
        (" donegate hook", " /gone/donegate hook", "cannot be run"),
        ("{", "{\"hooksConfig\": {\"enabled\": false},", "switches every hook off"),
    ] {
        project
            .write(file, if from == "{" { good.replacen(from, to, 1) } else { good.replace(from, to) })
            .run("doctor")
            .exits(1)
            .says(says);
    }
    project
        .write(file, good)
        .contract("[check.b]\nprobe = 'git-remote'")
        .run("doctor")
        .exits(1)
        .says("changed since it was approved");
}

#[test]
fn install_merges_repeatably_and_uninstall_leaves_what_was_there() {
    let json = "{\n    // Mine.\n    \"z\": 1.50,\n    \"hooks\": {\n        \"AfterAgent\": [\n            { \"hooks\": [{ \"command\": \"mine\" }] }\n        ]\n    }\n}\n";
    let settings = [
        ("gemini", ".gemini/settings.json", json),
        ("claude", ".claude/settings.json", "{\n  \"model\": \"x\"\n}\n"),
        ("hermes", "../.hermes/config.yaml", "model: x # Mine.\r\n"),
        (
            "hermes",
            "../.hermes/config.yaml",
            "hooks:\n  # Mine.\n  pre_verify:\n  - command: mine\n    timeout: 5\n  other: []\n\nmodel: x\n",
        ),
    ];
    for (harness, file, original) in settings {
        let project = Project::cold();
        project.write(file, original).run(&format!("hook install {harness} --timeout 20s")).exits(0);
        project.run(&format!("hook install {harness} -- --budget 2")).exits(0);
        let installed = project.read(file);
        assert_eq!(installed.matches(" hook --timeout").count(), 1, "{installed}");
        project.run(&format!("hook install {harness} -- --budget 2")).exits(0).says("already");
        assert_eq!(project.read(file), installed);
        project.run(&format!("hook uninstall {harness}")).exits(0);
        assert_eq!(project.read(file), original);
    }
}

#[test]
fn a_file_that_cannot_be_parsed_is_left_alone() {
    let project = Project::cold();
    for (harness, file, text) in [
        ("claude", ".claude/settings.json", "{\"a\": 1,"),
        ("claude", ".claude/settings.json", "{\"hooks\": []}"),
        ("openhands", ".openhands/hooks.json", "{\"stop\": []}"),
        ("hermes", "../.hermes/config.yaml", "a: ["),
        ("hermes", "../.hermes/config.yaml", "hooks: {other: [1]}"),
    ] {
        project.write(file, text).run(&format!("hook install {harness}")).exits(2).says("left as it is");
        assert_eq!(project.read(file), text);
    }
    project.run("hook install codex -- --bugdet 2").exits(2);
}

#[test]
fn committed_settings_work_on_another_machine_and_block_once_without_donegate() {
    let project = approved();
    project.run("hook install claude --subagents").exits(0);
    let settings = project.read(".claude/settings.json");
    assert!(!settings.contains(checkout().to_str().unwrap()), "{settings}");
    let fire = |event: &str, path: &str, is_repeat: bool| {
        let command =
            serde_json::from_str::<Value>(&settings).unwrap()["hooks"][event][0]["hooks"][0]["command"].take();
        project.write("../payload", json!({ "hook_event_name": event, "stop_hook_active": is_repeat }).to_string());
        let payload = std::fs::File::open(project.outside.join("payload")).unwrap();
        Run::of(project.command("/bin/sh").args(["-c", command.as_str().unwrap()]).env("PATH", path).stdin(payload))
    };
    blocked(fire("Stop", "/usr/bin:/bin", false), "install donegate");
    silent(fire("Stop", "/usr/bin:/bin", true));
    silent(fire("UserPromptSubmit", "/usr/bin:/bin", false));

    project.sh(r#"mkdir -p ../.local/bin; ln -s "$(command -v donegate)" ../.local/bin"#);
    blocked(fire("Stop", "/usr/bin:/bin", true), "no such file");
    blocked(fire("SubagentStop", "/usr/bin:/bin", true), "no such file");

    project.run("hook install claude").exits(0);
    assert!(!project.read(".claude/settings.json").contains("Subagent"));
    project.run("hook install gemini --subagents").exits(2).says("no event for a subagent");
}

#[test]
fn a_hook_of_the_first_release_is_still_known_and_is_replaced() {
    let project = approved();
    let old = json!({ "hooks": { "Stop": [{ "hooks": [{ "command": format!("{BINARY} hook --timeout 595s") }] }] } });
    project.write(".claude/settings.json", old.to_string());
    project.run("doctor").exits(0).says("blocks a false done").says("start of a turn");
    project.run("hook install claude").exits(0);
    assert_eq!(project.read(".claude/settings.json").matches(" hook --timeout").count(), 1);
}

#[test]
fn the_hook_starts_a_copy_of_a_binary_that_came_in_a_package() {
    let teammate = approved();
    teammate.run("hook install claude").exits(0);
    let shared = teammate.read(".claude/settings.json");
    assert!(shared.contains(":$HOME/.local/share/donegate/bin"), "{shared}");

    for folder in [".venv/bin", "node_modules/@donegate/linux-x64/bin", "pyenv/shims"] {
        let project = approved();
        project.write(".venv/pyvenv.cfg", "");
        project.sh(&format!("mkdir -p {folder}; cp \"$(command -v donegate)\" {folder}"));
        let path = format!("{}:{}", project.path(folder).display(), std::env::var("PATH").unwrap());
        let project = project.with_env("PATH", path);
        project.write(".claude/settings.json", &shared);
        Run::of(project.command("donegate").arg("doctor")).exits(1).says("came in a package");
        assert!(project.sh("donegate hook install claude").contains("starts a copy"));
        project.sh("donegate hook install codex --user");
        assert!(!project.read(".claude/settings.json").contains(project.outside.to_str().unwrap()));

        // An agent has put its own in that place, and the package's folder is first on PATH.
        project.write(&format!("{folder}/donegate"), "#!/bin/sh\n");
        let doctor = project.run("doctor").exits(0).stdout;
        assert!(doctor.matches("blocks a false done").count() == 2 && !doctor.contains("another build"), "{doctor}");

        project.sh("echo >> ../.local/share/donegate/bin/donegate");
        project.run("doctor").exits(0).says("a copy of another build");
    }
}

#[test]
fn a_tools_own_venv_that_is_linked_from_a_usual_folder_needs_no_copy() {
    let project = approved();
    project.write("../tool/pyvenv.cfg", "");
    project.sh(r#"mkdir -p ../tool/bin ../.local/bin; cp "$(command -v donegate)" ../tool/bin
        ln -s ../../tool/bin/donegate ../.local/bin; ../.local/bin/donegate hook install claude"#);
    assert!(!project.path("../.local/share").exists());
    project.run("doctor").exits(0);
}
