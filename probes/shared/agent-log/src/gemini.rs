//! Gemini CLI: `toolCalls` in records that repeat, of which the last one counts.

use serde_json::Value;

use crate::{Log, content_text, items};

pub fn read(log: &mut Log, record: &Value) -> bool {
    if record["projectHash"].is_string() {
        let is_name = |id: &&str| !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        log.session = record["sessionId"].as_str().filter(is_name).map(Into::into);
    }
    if record["type"] != "gemini" {
        return record["type"] == "user" && !record["content"].is_null();
    }
    log.say(&record["content"]);
    for entry in items(&record["toolCalls"]) {
        let parts = items(&entry["result"]);
        let responses = || parts.iter().map(|part| &part["functionResponse"]["response"]);
        let output: String = responses().map(|response| content_text(&response["output"])).collect();
        let call = log.call(&entry["id"], &entry["name"], &entry["args"]);
        // A command that exits 3 still has the status `success`.
        call.failed = entry["status"] != "success"
            || responses().any(|response| !response["error"].is_null())
            || call.tool == "run_shell_command" && ended_badly(&output);
        let own_text = output.trim_start_matches("<untrusted_context>\n");
        // The log never says how such a command ends.
        let is_running = ["Command moved to background", "Command is running in background"]
            .iter()
            .any(|start| own_text.starts_with(start));
        call.result =
            (!parts.is_empty() && !is_running).then(|| own_text.strip_prefix("Output: ").unwrap_or(own_text).into());
    }
    true
}

/// Reads the trailer that the harness puts below the command's own output.
fn ended_badly(output: &str) -> bool {
    let fields = output
        .lines()
        .rev()
        .filter(|line| !line.is_empty() && !line.starts_with("</"))
        .map_while(|line| line.split_once(": "));
    let names = ["Exit Code", "Signal", "Error", "Background PIDs", "Process Group PGID"];
    let mut trailer = fields.take_while(|(name, _)| names.contains(name));
    output.contains("Command was cancelled")
        || output.contains("Command was automatically cancelled")
        || trailer
            .any(|(name, value)| matches!(name, "Exit Code" | "Signal") && !matches!(value.trim(), "0" | "(none)"))
}
