//! Copilot CLI: the events in `events.jsonl`, its subagents' among them.

use serde_json::Value;

use crate::{Log, content_text};

pub fn read(log: &mut Log, record: &Value) -> bool {
    let data = &record["data"];
    match record["type"].as_str().unwrap_or_default() {
        "assistant.message" if data["parentToolCallId"].is_null() && record["agentId"].is_null() => {
            log.say(&data["content"])
        }
        "tool.execution_start" => {
            log.call(&data["toolCallId"], &data["toolName"], &data["arguments"]);
        }
        "tool.execution_complete" => finish(log, data),
        "assistant.message" | "user.message" | "session.start" => {}
        _ => return false,
    }
    true
}

/// `success` says only that the tool ran. A command has ended once there is an exit code.
fn finish(log: &mut Log, data: &Value) {
    let Some(call) = log.find(&data["toolCallId"]) else { return };
    let output = content_text(&data["result"]["content"]);
    let trailer = output.trim_end().rsplit('\n').next().filter(|line| line.starts_with('<')).unwrap_or_default();
    let written = trailer.rsplit_once("exit code ").and_then(|(_, code)| code.trim_end_matches('>').parse().ok());
    let code = data["shellExecution"]["exitCode"].as_i64().or(written);
    call.failed = data["success"] != true || code.is_some_and(|code| code != 0);
    let is_running =
        call.tool == "bash" && code.is_none() && (!trailer.is_empty() || call.arguments["mode"] == "async");
    call.result = (!is_running).then_some(output);
}
