//! Hermes and OpenAI chat: `tool_calls` from the assistant, and `tool` messages.

use serde_json::Value;

use crate::{Call, Log, claude, content_text, items, strings};

pub fn read(log: &mut Log, record: &Value) -> bool {
    let content = &record["content"];
    match record["role"].as_str() {
        Some("assistant") => {
            log.say(content);
            claude::read_blocks(log, content, true);
            for entry in items(&record["tool_calls"]) {
                // Some servers number calls afresh in each message.
                if log.find(&entry["id"]).is_some_and(|earlier| earlier.result.is_some()) {
                    log.ids.remove(entry["id"].as_str().unwrap_or_default());
                }
                log.call(&entry["id"], &entry["function"]["name"], &entry["function"]["arguments"]);
            }
        }
        Some("tool") => {
            if let Some(call) = log.find(&record["tool_call_id"]) {
                finish(call, if content.is_object() { content.to_string() } else { content_text(content) });
            }
        }
        Some("user") => claude::read_blocks(log, content, false),
        Some("system" | "developer") => {}
        _ => return false,
    }
    true
}

/// Takes a result that may be JSON with the outcome inside it.
pub fn finish(call: &mut Call, output: String) {
    // Hermes may add a hint after the JSON.
    let first = serde_json::Deserializer::from_str(&output).into_iter::<Value>().next();
    let Some(Ok(result @ (Value::Object(_) | Value::Array(_)))) = first else {
        call.failed |= ["Error:", "Error executing"].iter().any(|start| output.starts_with(start));
        call.result = Some(output);
        return;
    };
    let is_set = |error: &Value| !(error.is_null() || *error == false || *error == "");
    let exit_code = result["exit_code"].as_i64().or(result["metadata"]["exit_code"].as_i64());
    call.failed |= is_set(&result["error"]) || result["success"] == false || exit_code.is_some_and(|code| code != 0);
    // NUL keeps a quote from running across two fields.
    call.result = Some(strings(&result).join("\0"));
}
