//! Codex: `response_item` records, some of which an `item_completed` event repeats.

use serde_json::Value;

use crate::{Log, chat, content_text, script};

/// How Codex words a call that it could not make.
const REFUSALS: [&str; 6] = [
    "unsupported call",
    "failed to parse function arguments",
    "aborted",
    "apply_patch verification failed",
    "exec_command failed",
    "tool call error",
];

pub fn read(log: &mut Log, record: &Value) -> bool {
    let payload = &record["payload"];
    match (record["type"].as_str(), payload["type"].as_str().unwrap_or_default()) {
        (Some("response_item"), "message") if payload["role"] == "assistant" => log.say(&payload["content"]),
        (Some("response_item"), "function_call") => {
            let call = log.call(&payload["call_id"], &payload["name"], &payload["arguments"]);
            call.namespace = content_text(&payload["namespace"]);
        }
        (Some("response_item"), "custom_tool_call") => {
            log.call(&payload["call_id"], &payload["name"], &payload["input"]);
            if payload["name"] == "exec" {
                script::start(log, payload["input"].as_str().unwrap_or_default());
            }
        }
        (Some("response_item"), "local_shell_call") => {
            log.call(&payload["call_id"], &"local_shell".into(), &payload["action"]);
        }
        (Some("response_item"), "web_search_call") => {
            let call = log.call(&payload["id"], &"web_search".into(), &payload["action"]);
            call.result = (payload["status"] == "completed").then(String::new);
        }
        (Some("response_item"), "function_call_output" | "custom_tool_call_output") => read_output(log, payload),
        (Some("event_msg"), "item_completed") => {
            let item = &payload["item"];
            if log.find(&item["id"]).is_none() {
                script::add_item(log, item);
            }
            if let Some(call) = log.find(&item["id"]) {
                call.failed |= item["exit_code"].as_i64().is_some_and(|code| code != 0)
                    || item["status"] == "failed"
                    || item["status"] == "declined";
                if item["exit_code"] == 0 {
                    call.result.get_or_insert_with(|| content_text(&item["aggregated_output"]));
                }
            }
        }
        (Some("response_item" | "event_msg" | "session_meta"), _) => {}
        _ => return false,
    }
    true
}

fn read_output(log: &mut Log, payload: &Value) {
    let Some(call) = log.find(&payload["call_id"]) else { return };
    let output = content_text(&payload["output"]);
    // The command's own text comes after the header, and cannot pose as it.
    let headed = output.split_once("\nOutput:").filter(|(header, _)| header.contains("Wall time"));
    let Some((header, body)) = headed else {
        call.failed |= REFUSALS.iter().any(|refusal| output.starts_with(refusal));
        return chat::finish(call, output);
    };
    let code = header
        .lines()
        .find_map(|line| line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: ")));
    call.failed |= code.is_some_and(|code| code.trim() != "0");
    call.failed |= header.starts_with("Script failed") || header.starts_with("Script terminated");
    if !header.contains("Process running") && !header.starts_with("Script running") {
        call.result = Some(body.strip_prefix('\n').unwrap_or(body).into());
    }
}
