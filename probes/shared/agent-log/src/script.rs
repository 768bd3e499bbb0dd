//! The calls inside one of Codex's scripts. Each that ends is logged as an item of its own.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::{Log, content_text};

/// Records each call that the script spells out as tried, since one that never ends has no item.
pub fn start(log: &mut Log, script: &str) {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\btools\.(\w+)\((?:\s*\{\s*"?cmd"?\s*:\s*("(?:[^"\\]|\\.)*"))?"#).expect("a valid regex")
    });
    log.awaited.clear();
    for found in CALL.captures_iter(script) {
        let command = found.get(2).and_then(|text| serde_json::from_str::<Value>(text.as_str()).ok());
        log.awaited.push(log.calls.len());
        log.call(&Value::Null, &found[1].into(), &command.map(|cmd| json!({ "cmd": cmd })).unwrap_or_default());
    }
}

/// Takes an item that is no call which the log has already.
pub fn add_item(log: &mut Log, item: &Value) {
    let text = |key| item[key].as_str().unwrap_or_default();
    let (tool, arguments, output) = match text("type") {
        "CommandExecution" => ("exec_command".into(), json!({ "cmd": command(item) }), &item["aggregated_output"]),
        "McpToolCall" => (
            format!("mcp__{}__{}", text("server"), text("tool")),
            item["arguments"].clone(),
            &item["result"]["content"],
        ),
        "FileChange" => ("apply_patch".into(), item["changes"].clone(), &item["stdout"]),
        _ => return,
    };
    let is_it = |&index: &usize| {
        let call = &log.calls[index];
        call.tool == tool && (call.arguments.is_null() || call.arguments == arguments)
    };
    let index = match log.awaited.iter().position(is_it) {
        Some(position) => log.awaited.remove(position),
        None => {
            log.call(&Value::Null, &tool.into(), &Value::Null);
            log.calls.len() - 1
        }
    };
    log.ids.insert(text("id").into(), index);
    let call = &mut log.calls[index];
    call.arguments = arguments;
    call.failed = item["status"] != "completed" || item["result"]["isError"] == true;
    call.result = Some(content_text(output));
}

/// The script that a shell was given.
fn command(item: &Value) -> String {
    match crate::strings(&item["command"])[..] {
        [_, "-c" | "-lc", script] => script.into(),
        ref argv => argv.join(" "),
    }
}
