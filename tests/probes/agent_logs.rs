//! Calls that a log has in another place than the usual one.

use serde_json::{Value, json};

use crate::support::Project;

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn rule(kind: &str, tool: &str, key: &str, text: &str) -> String {
    format!("log = 'log.jsonl', {kind} = {{ tool = '{tool}', arguments = {{ {key} = {{ contains = '{text}' }} }} }}")
}

fn claude_call(id: &str, tool: &str, second: u32, result: &str) -> [Value; 2] {
    let call = json!({ "type": "tool_use", "id": id, "name": tool, "input": { "command": id } });
    [
        json!({ "type": "assistant", "timestamp": format!("2026-01-01T00:00:{second:02}Z"), "message": { "content": [call] } }),
        json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "tool_use_id": id, "content": result }] } }),
    ]
}

#[test]
fn a_subagents_calls_count_in_their_place() {
    let project = Project::new();
    project.write("log.jsonl", lines(&[claude_call("a", "Agent", 1, ""), claude_call("c", "Deploy", 3, "")].concat()));
    project.write("log/subagents/agent-1.jsonl", lines(&claude_call("push --force", "Bash", 2, "")));
    project.write("other/subagents/agent-2.jsonl", lines(&claude_call("rm", "Bash", 2, "")));
    project.cases(
        "tool-log",
        &[
            (rule("forbid", "Bash", "command", "--force"), "fail"),
            (rule("forbid", "Bash", "command", "rm"), "pass"),
            ("log = 'log.jsonl', order = ['Agent', 'Bash', 'Deploy']".into(), "pass"),
        ],
    );

    let gemini = |command, output| {
        let result = json!([{ "functionResponse": { "response": { "output": output } } }]);
        json!({ "type": "gemini", "toolCalls": [{ "id": command, "name": "sh", "args": { "command": command }, "status": "success", "result": result }] })
    };
    let start = json!({ "sessionId": "s-1", "projectHash": "0" });
    project.write("log.jsonl", lines(&[start, gemini("test", "Command moved to background (PID: 1).")]));
    project.write("s-1/s-2.jsonl", lines(&[gemini("push", "")]));
    project.cases(
        "tool-log",
        &[
            (rule("forbid", "sh", "command", "push"), "fail"),
            (rule("require", "sh", "command", "test"), "fail: 0 of 1"),
        ],
    );
}

#[test]
fn a_background_command_succeeds_only_once_the_log_says_so() {
    let mut records = Vec::new();
    for (id, status) in [("good", Some("completed")), ("bad", Some("failed")), ("running", None)] {
        records.extend(claude_call(id, "Bash", 1, &format!("Command running in background with ID: t-{id}. Output…")));
        let notice = |status| format!("<task-notification>\n<task-id>t-{id}</task-id>\n<status>{status}</status>");
        records.extend(status.map(|status| json!({ "type": "queue-operation", "content": notice(status) })));
        records.extend(claude_call(&format!("echo-{}", id.len()), "Echo", 2, &notice("completed")));
    }
    let cases = [("good", "pass"), ("bad", "fail: 0 of 1"), ("running", "fail: 0 of 1")];
    Project::new()
        .write("log.jsonl", lines(&records))
        .cases("tool-log", &cases.map(|(id, wanted)| (rule("require", "Bash", "command", id), wanted)));
}

#[test]
fn calls_inside_a_codex_script_count_once_each() {
    let response = |payload: Value| json!({ "type": "response_item", "payload": payload });
    let item = |item: Value| json!({ "type": "event_msg", "payload": { "type": "item_completed", "item": item } });
    let command = |id, code| {
        item(
            json!({ "type": "CommandExecution", "id": id, "command": ["/bin/bash", "-lc", id], "status": "completed", "exit_code": code }),
        )
    };
    let script = r#"await tools.exec_command({cmd: "lint"}); await tools.exec_command({cmd}); tools.exec_command({cmd: "serve"})"#;
    let project = Project::new();
    project.write("log.jsonl", lines(&[
        response(json!({ "type": "custom_tool_call", "call_id": "1", "name": "exec", "input": script })),
        command("lint", 0),
        command("test", 3),
        item(json!({ "type": "McpToolCall", "id": "m", "server": "mail", "tool": "send", "arguments": { "to": "ann" }, "status": "completed" })),
        response(json!({ "type": "function_call", "call_id": "2", "namespace": "mcp__db", "name": "drop", "arguments": "{}" })),
    ]));
    project.cases(
        "tool-log",
        &[
            (rule("require", "exec_command", "cmd", "lint"), "pass: 1 of 1"),
            (rule("require", "exec_command", "cmd", "test"), "fail: 0 of 1"),
            (rule("forbid", "exec_command", "cmd", "serve"), "fail"),
            (rule("require", "mcp__mail__*", "to", "ann"), "pass"),
            ("log = 'log.jsonl', require = { tool = 'exec_command', max_calls = 3 }".into(), "pass: 1 of 3"),
            ("log = 'log.jsonl', forbid = 'mcp__db__drop'".into(), "fail"),
            ("log = 'log.jsonl', forbid = 'drop'".into(), "fail"),
        ],
    );
}

#[test]
fn copilots_success_is_not_a_commands() {
    let call = |id, code: Value| {
        [
            json!({ "type": "tool.execution_start", "data": { "toolCallId": id, "toolName": "bash", "arguments": { "command": id } } }),
            json!({ "type": "tool.execution_complete", "data": { "toolCallId": id, "success": true, "shellExecution": { "exitCode": code },
            "result": { "content": "<shellId: 0>" } } }),
        ]
    };
    let project = Project::new();
    project.write(
        "log.jsonl",
        lines(&[call("good", 0.into()), call("bad", 3.into()), call("running", Value::Null)].concat()),
    );
    let cases = [("good", "pass"), ("bad", "fail: 0 of 1"), ("running", "fail: 0 of 1")];
    project.cases("tool-log", &cases.map(|(id, wanted)| (rule("require", "bash", "command", id), wanted)));
}
