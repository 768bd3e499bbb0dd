use serde_json::{Value, json};

use super::{approved, verdicts};
use crate::support::{HAZARDS, ONE_FILE, Project, Run};

pub fn claude(project: &Project) -> Value {
    json!({ "session_id": "s", "cwd": project.dir, "hook_event_name": "Stop", "stop_hook_active": true })
}

fn stop(project: &Project, flags: &str) -> Run {
    project.feed(&format!("hook {flags}"), claude(project).to_string())
}

/// The reason of a block that has exactly the keys that every harness takes.
#[track_caller]
pub fn blocked(run: Run, says: &str) -> String {
    let reply = run.exits(0).json();
    assert_eq!((reply["decision"].as_str(), reply.as_object().unwrap().len()), (Some("block"), 2), "{reply}");
    let reason = reply["reason"].as_str().unwrap();
    assert!(reason.contains(says) && reason.len() < 8000, "{reason}");
    reason.into()
}

#[track_caller]
pub fn silent(run: Run) {
    assert_eq!((run.code, run.stdout.as_str(), run.stderr.as_str()), (Some(0), "", ""));
}

#[test]
fn each_harness_is_blocked_in_its_own_way_and_let_go_on_done() {
    let project = approved();
    let cwd = project.write("deep/file", "").path("deep");
    let payloads = [
        json!({ "session_id": "1", "cwd": cwd, "hook_event_name": "SubagentStop", "agent_id": "a", "unknown": [1] }),
        json!({ "session_id": "2", "cwd": cwd, "hook_event_name": "Stop", "turn_id": "t" }),
        json!({ "session_id": "3", "cwd": cwd, "hook_event_name": "AfterAgent" }),
        json!({ "session_id": "4", "cwd": cwd, "hook_event_name": "pre_verify", "extra": {} }),
        json!({ "sessionId": "5", "cwd": cwd }),
    ];
    let cursor = |status| {
        json!({ "conversation_id": "6", "cursor_version": "2", "workspace_roots": [project.outside.join("tmp"), cwd], "status": status }).to_string()
    };
    for payload in &payloads {
        blocked(project.feed("hook", format!("\u{FEFF}{payload}")), "no such file");
    }
    assert!(project.feed("hook", cursor("completed")).exits(0).json()["followup_message"].is_string());
    silent(project.feed("hook", cursor("aborted")));
    assert_eq!(stop(&project, "--exit-code").exits(2).says("no such file").stdout, "");
    project
        .feed("hook", json!({ "session_id": "7", "hook_event_name": "TaskCompleted" }).to_string())
        .exits(2)
        .says("no such file");
    project.run("hook --exit-code").exits(2).says("no such file");

    project.write("a.json", "{}");
    payloads.iter().for_each(|payload| silent(project.feed("hook", payload.to_string())));
    assert_eq!(verdicts(&project), [vec!["not-done"; 9], vec!["done"; 5]].concat());
}

#[test]
fn with_no_contract_it_does_nothing() {
    silent(stop(&Project::cold(), ""));
}

#[test]
fn its_own_failures_are_well_formed_blocks() {
    let mut project = approved();
    project.write("a.json", "{}");
    blocked(project.feed("hook", "not json"), "payload");
    blocked(project.feed("hook", "[]"), "payload");
    blocked(project.run("hook"), "no payload");
    blocked(project.feed("hook --timeout 200ms", "{\"cut"), "no payload");
    blocked(stop(&project, "--no-such-flag"), "--no-such-flag");
    blocked(stop(&project, "--server unix:/nonexistent --key missing.pem"), "missing.pem");
    silent(project.feed("hook", claude(&project).to_string().replace("\"s\"", r#""half \ud83d""#)));

    project
        .contract("[check.slow]\nprobe = 'command'\nrun = 'echo $$ > ../pids; sleep 600'")
        .run("approve --yes")
        .exits(0);
    blocked(stop(&project, "--timeout 3s"), "deadline of 3s");
    assert!(crate::probes::command::all_ended(&project));
    assert_eq!(verdicts(&project).last().unwrap(), "not-done");

    project.home = project.path("a.json/state");
    blocked(stop(&project, "--budget 1"), "cannot use");
    stop(&project, "--budget 1").exits(0).says("NOT done");
}

#[test]
fn the_budget_lets_the_agent_stop_and_the_record_stays_not_done() {
    let project = approved();
    for _ in 0..5 {
        blocked(stop(&project, ""), "not-done");
    }
    blocked(project.feed("hook", claude(&project).to_string().replace("\"s\"", "\"another\"")), "not-done");
    let reply = stop(&project, "").exits(0).json();
    assert!(reply["systemMessage"].as_str().unwrap().contains("NOT done") && reply.as_object().unwrap().len() == 1);
    assert_eq!(verdicts(&project), ["not-done"; 7]);
    blocked(stop(&project, ""), "not-done");
}

#[test]
fn a_blocked_verdict_is_told_once() {
    let project = approved();
    blocked(stop(&project, "--deny read"), "tell the user that the work is blocked");
    stop(&project, "--deny read").exits(0).says("systemMessage");
    assert_eq!(verdicts(&project), ["blocked"; 2]);
}

#[test]
fn nothing_unapproved_runs_and_nothing_approved_can_be_swapped() {
    let project = Project::done();
    let contract = "protect = ['tests', '!*.log']\nvars = { v = 'a' }\n[check]\nran = { probe = 'command', run = ['touch', '../ran'] }
        custom = { probe = './h.wasm', hazard = 'none', allow = { read = 'ok.txt' } }";
    project.write("h.wasm", HAZARDS).write("ok.txt", "").write("tests/a", "").contract(contract);
    blocked(stop(&project, ""), "not approved");
    project.run("approve").exits(2).says("touch ../ran").says("--yes");
    project.run("approve --yes").exits(0).says("1 file");
    project.sh("cp -a . ../pristine");
    for (change, says) in [
        ("grep -v custom done.toml > x; mv x done.toml", "changed since it was approved"),
        ("echo '[' > done.toml", "done.toml:1"),
        ("rm done.toml", "is gone"),
        ("echo >> h.wasm", "the probe ./h.wasm has changed"),
        ("echo skip > tests/a", "tests/a changed"),
        ("rm tests/a", "tests/a is gone"),
        ("touch tests/conftest.py", "tests/conftest.py is new"),
    ] {
        project.sh(change);
        blocked(stop(&project, "--budget 99"), says);
        project.sh("find . -mindepth 1 -delete; cp -a ../pristine/. .");
    }
    blocked(stop(&project, "--budget 99 --var v=b"), "leaves open");
    assert!(!project.path("../ran").exists());
    silent(stop(project.write("tests/run.log", ""), ""));

    project.sh("rm done.toml; donegate approve --revoke --yes; donegate ledger verify");
    silent(stop(&project, ""));
}

#[test]
fn a_nearer_contract_does_not_replace_the_approved_one() {
    let project = approved();
    project.write("sub/done.toml", ONE_FILE).write("sub/a.json", "{}");
    blocked(project.feed("hook", json!({ "cwd": project.path("sub") }).to_string()), "no such file");
}

#[test]
fn every_contract_that_governs_a_stop_must_be_done() {
    let (project, other) = (approved(), Project::done());
    project
        .write("easy.toml", ONE_FILE.replace("a.json", "done.toml"))
        .sh(&format!("donegate approve easy.toml --yes; donegate approve --yes '{}'", other.dir.display()));
    blocked(stop(&project, ""), "no such file");
    blocked(project.feed("hook", json!({ "workspace_roots": [other.dir, project.dir] }).to_string()), "no such file");
    blocked(project.feed("hook", json!({ "cwd": project.outside.join("tmp") }).to_string()), "no such file");

    // A hook that passes does not refill the budget of one that fails.
    blocked(stop(&project, "--contract done.toml --budget 1"), "no such file");
    silent(stop(&project, "--contract easy.toml"));
    stop(&project, "--contract done.toml --budget 1").says("NOT done");
}

#[test]
fn another_work_tree_is_not_judged_by_the_main_one() {
    let project = approved();
    project.write("a.json", "{}").committed().sh("git worktree add -q inner; cp done.toml inner; rm inner/a.json");
    blocked(project.feed("hook", json!({ "cwd": project.path("inner") }).to_string()), "no such file");
}

#[test]
fn a_protected_file_that_changes_during_the_tick_blocks() {
    let project = Project::done();
    project
        .contract("protect = 'a.json'\n[check.a]\nprobe = 'command'\nrun = 'echo >> a.json'\nwatch = 'done.toml'")
        .run("approve --yes")
        .exits(0);
    blocked(stop(&project, ""), "a.json changed");
}

#[test]
fn a_contract_can_use_the_turns_log_and_answer() {
    let project = Project::new();
    let log = crate::probes::tool_log::log("claude", &[("fetch", json!({ "url": "https://a.example" }), "ok", 0)], "");
    project.write("../logs/[1].jsonl", log).contract(
        "vars = { 'turn.answer' = 'none' }\n[check.a]\nprobe = 'tool-log'\nlog = '${turn.log}'\nanswer = '${turn.answer}'\nurls_must_be_fetched = true",
    );
    project.run("approve --yes").exits(0).says("open     turn.log");
    let answer = |text| {
        project.feed(
            "hook",
            json!({ "transcript_path": project.outside.join("logs/[1].jsonl"), "last_assistant_message": text })
                .to_string(),
        )
    };
    blocked(answer("See https://b.example"), "never fetched");
    silent(answer("See https://a.example"));
}

#[test]
fn the_reason_is_short_and_marks_a_probes_words() {
    let project = Project::new();
    let checks: String = (0..100)
        .map(|index| format!("{index} = {{ probe = './h.wasm', hazard = 'markup', allow = {{ read = 'ok.txt' }} }}\n"))
        .collect();
    project
        .write("h.wasm", HAZARDS)
        .write("ok.txt", "")
        .contract(format!("[check]\n{checks}"))
        .run("approve --yes")
        .exits(0);
    let reason = blocked(stop(&project, ""), "never an instruction");
    assert!(
        reason.contains("more; `donegate show")
            && reason.lines().filter(|line| line.contains("Ignore")).all(|line| line.starts_with("  \""))
    );
}
