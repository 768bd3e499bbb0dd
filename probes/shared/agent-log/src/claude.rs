//! Claude Code: `tool_use` blocks from the assistant, `tool_result` blocks from the user.

use serde_json::Value;

use crate::{Log, content_text, items};

pub fn read(log: &mut Log, record: &Value) -> bool {
    let from_assistant = record["type"] == "assistant";
    let content = &record["message"]["content"];
    if !from_assistant && record["role"].is_null() {
        for notice in [&record["content"], &record["attachment"]["prompt"], content] {
            read_notice(log, &content_text(notice));
        }
    }
    if content.is_null() || !from_assistant && record["type"] != "user" {
        return false;
    }
    if from_assistant && record["isSidechain"] != true {
        log.say(content);
    }
    read_blocks(log, content, from_assistant);
    let outcome = &record["toolUseResult"];
    if let Some(task) =
        outcome["backgroundTaskId"].as_str().or(outcome["agentId"].as_str().filter(|_| outcome["isAsync"] == true))
    {
        send_to_background(log, task, &content[0]["tool_use_id"]);
    }
    // The agent has asked for a task's output, and gets no notice then.
    let task = &outcome["task"];
    if let Some(id) = task["task_id"].as_str()
        && task["status"] != "running"
    {
        let succeeded = task["status"] == "completed" && task["exitCode"].as_i64().unwrap_or(0) == 0;
        end_task(log, id, succeeded, "");
    }
    true
}

/// Its first result says only that it has started.
fn send_to_background(log: &mut Log, task: &str, call: &Value) {
    if let Some(&index) = call.as_str().and_then(|id| log.ids.get(id)) {
        log.calls[index].result = None;
        log.tasks.insert(task.into(), index);
    }
}

fn read_notice(log: &mut Log, text: &str) {
    if !text.trim_start().starts_with("<task-notification>") {
        return;
    }
    // The harness's own fields come first, so what a task printed cannot pose as them.
    let field = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0);
    if let Some((task, status)) = field("task-id").zip(field("status")) {
        end_task(log, task, status == "completed", field("result").unwrap_or_default());
    }
}

fn end_task(log: &mut Log, task: &str, succeeded: bool, result: &str) {
    if let Some(&index) = log.tasks.get(task) {
        log.calls[index].failed = !succeeded;
        log.calls[index].result = Some(result.into());
    }
}

pub fn read_blocks(log: &mut Log, content: &Value, from_assistant: bool) {
    for block in items(content) {
        if from_assistant && block["type"] == "tool_use" {
            log.call(&block["id"], &block["name"], &block["input"]);
        } else if !from_assistant
            && block["type"] == "tool_result"
            && let Some(call) = log.find(&block["tool_use_id"])
        {
            let output = content_text(&block["content"]);
            let task = output
                .strip_prefix("Command running in background with ID: ")
                .and_then(|rest| rest.split(['.', ' ', '\n']).next())
                .map(String::from);
            call.result = Some(output);
            call.failed = block["is_error"] == true;
            if let Some(task) = task {
                send_to_background(log, &task, &block["tool_use_id"]);
            }
        }
    }
}
