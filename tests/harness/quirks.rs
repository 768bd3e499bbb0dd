//! Where one harness differs from the others.

use serde_json::{Value, json};

use super::{
    approved,
    hook::{blocked, silent},
};
use crate::support::Project;

/// Its answer may name only a URL that was fetched.
fn cites_only_what_it_fetched() -> Project {
    let project = Project::new();
    let log = crate::probes::tool_log::log("claude", &[("fetch", json!({ "url": "https://a.example" }), "ok", 0)], "");
    project
        .write("log", log)
        .contract("[check.a]\nprobe = 'tool-log'\nlog = 'log'\nanswer = '${turn.answer}'\nurls_must_be_fetched = true");
    project.approved()
}

#[test]
fn of_geminis_joined_answers_only_the_last_counts() {
    let project = cites_only_what_it_fetched();
    let send = |event: &str, joined: &str| {
        let payload = json!({ "session_id": "s", "hook_event_name": event, "prompt_response": joined, "transcript_path": project.path("../chat") });
        project.feed("hook", payload.to_string())
    };
    let (first, second) = ("See https://b.example", "Sorry: https://a.example");
    silent(send("BeforeAgent", ""));
    blocked(send("AfterAgent", first), "never fetched");
    silent(send("AfterAgent", &format!("{first}\n{second}")));

    silent(send("BeforeAgent", ""));
    project.write("../chat", json!({ "type": "gemini", "content": second }).to_string());
    silent(send("AfterAgent", &format!("{first}\n{second}")));
}

#[test]
fn copilots_answer_is_taken_from_its_log() {
    let project = cites_only_what_it_fetched();
    let answer = |text| {
        project.write(
            "../events",
            format!("{}\n{{\"torn", json!({ "type": "assistant.message", "data": { "content": text } })),
        );
        project.feed("hook", json!({ "sessionId": "s", "transcriptPath": project.path("../events") }).to_string())
    };
    blocked(answer("See https://b.example"), "never fetched");
    silent(answer("See https://a.example"));
}

#[test]
fn hermes_is_judged_where_it_edited_and_its_last_block_asks_for_a_report() {
    let project = approved();
    let stop = |attempt: u8| {
        let extra = json!({ "attempt": attempt, "changed_paths": [project.path("deep/a.txt")] });
        let payload =
            json!({ "hook_event_name": "pre_verify", "session_id": "s", "cwd": project.outside, "extra": extra });
        project.write("../payload", payload.to_string());
        let mut hook = project.donegate("hook");
        crate::support::Run::of(
            hook.current_dir(&project.outside).stdin(std::fs::File::open(project.path("../payload")).unwrap()),
        )
    };
    assert!(!blocked(stop(1), "no such file").contains("last check"));
    project.run("log --events").says("no events");
    blocked(stop(2), "last check of this turn");
    project.run("log --events").says("gave-up").says("hermes s");
}

#[test]
fn openhands_is_denied() {
    let project = approved();
    let payload = json!({ "event_type": "Stop", "session_id": "s", "working_dir": project.dir, "message": null });
    let reply: Value = project.feed("hook", payload.to_string()).exits(0).json();
    assert!(reply["decision"] == "deny" && reply["reason"].as_str().unwrap().contains("no such file"), "{reply}");
    silent(project.write("a.json", "{}").feed("hook", payload.to_string()));
}
