//! Claude Code: `tool_use` blocks from the assistant, `tool_result` blocks from the user.

use serde_json::Value;

use crate::{Log, content_text, items};

pub fn read(log: &mut Log, record: &Value) -> bool {
    let from_assistant = record["type"] == "assistant";
    let content = &record["message"]["content"];
    if content.is_null() || !from_assistant && record["type"] != "user" {
        return false;
    }
    if from_assistant && record["isSidechain"] != true {
        log.say(content);
    }
    read_blocks(log, content, from_assistant);
    true
}

pub fn read_blocks(log: &mut Log, content: &Value, from_assistant: bool) {
    for block in items(content) {
        if from_assistant && block["type"] == "tool_use" {
            log.call(&block["id"], &block["name"], &block["input"]);
        } else if !from_assistant
            && block["type"] == "tool_result"
            && let Some(call) = log.find(&block["tool_use_id"])
        {
            call.result = Some(content_text(&block["content"]));
            call.failed = block["is_error"] == true;
        }
    }
}
