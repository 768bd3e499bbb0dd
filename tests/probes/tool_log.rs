use serde_json::{Value, json};

use crate::support::Project;

pub const FORMATS: [&str; 5] = ["claude", "codex", "gemini", "hermes", "openai"];

/// A log in one harness's format. A call is its tool, its arguments, its result and its exit code.
pub fn log(format: &str, calls: &[(&str, Value, &str, i32)], answer: &str) -> String {
    let mut records = Vec::new();
    for (index, (tool, arguments, result, code)) in calls.iter().enumerate() {
        let (id, text) = (format!("call_{index}"), arguments.to_string());
        let gemini = |status, result: Value| json!({ "id": index, "type": "gemini", "content": "", "toolCalls": [{ "id": id, "name": tool, "args": arguments, "status": status, "result": result }] });
        let asks = json!({ "role": "assistant", "tool_calls": [{ "id": id, "function": { "name": tool, "arguments": text } }] });
        records.extend(match format {
            "claude" => vec![
                json!({ "type": "assistant", "message": { "content": [{ "type": "tool_use", "id": id, "name": tool, "input": arguments }] } }),
                json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "tool_use_id": id, "content": result, "is_error": *code != 0 }] } }),
            ],
            "codex" => vec![
                json!({ "type": "response_item", "payload": { "type": "function_call", "call_id": id, "name": tool, "arguments": text } }),
                json!({ "type": "event_msg", "payload": { "type": "item_completed", "item": { "id": id, "aggregated_output": result } } }),
                json!({ "type": "response_item", "payload": { "type": "function_call_output", "call_id": id, "output": format!("Wall time: 1 seconds\nProcess exited with code {code}\nOutput:\n{result}") } }),
            ],
            "gemini" => {
                let trailer = if *code == 0 { String::new() } else { format!("Exit Code: {code}\n") };
                let output = format!("<untrusted_context>\nOutput: {result}\n{trailer}Process Group PGID: 1\n</untrusted_context>");
                let status = if *code == 0 || *tool == "run_shell_command" { "success" } else { "error" };
                vec![gemini("scheduled", Value::Null), gemini(status, json!([{ "functionResponse": { "response": { "output": output } } }]))]
            }
            "hermes" => vec![asks, json!({ "role": "tool", "tool_call_id": id, "content": json!({ "output": result, "exit_code": code, "error": null }).to_string() })],
            _ => vec![asks, json!({ "role": "tool", "tool_call_id": id, "content": format!("{}{result}", if *code == 0 { "" } else { "Error: " }) })],
        });
    }
    records.push(match format {
        "claude" => json!({ "type": "assistant", "message": { "content": [{ "type": "text", "text": answer }] } }),
        "codex" => json!({ "type": "response_item", "payload": { "type": "message", "role": "assistant", "content": [{ "text": answer }] } }),
        "gemini" => json!({ "type": "gemini", "content": answer }),
        _ => json!({ "role": "assistant", "content": answer }),
    });
    match format {
        "hermes" => json!({ "id": "session", "messages": records }).to_string(),
        "openai" => format!("{:#}", Value::from(records)),
        _ => {
            records.iter().map(|record| format!("{record}\n")).collect::<String>()
                + "not a record\n{\"type\": \"tool_use\", \"torn"
        }
    }
}

#[test]
fn only_successful_calls_meet_a_requirement_and_any_call_breaks_a_ban() {
    let calls = [
        ("search", json!({ "query": "https://b.example/x" }), "https://b.example/x", 0),
        ("fetch", json!({ "url": "https://a.example/post/" }), "Process exited with code 1", 0),
        ("run_shell_command", json!({ "command": "deploy" }), "Process exited with code 0", 3),
    ];
    for format in FORMATS {
        let project = Project::new();
        project.write("log", log(format, &calls, "I ran the tests. See [this](https://a.example/post#top)."));
        project.write("idle", log(format, &[], "See https://b.example/x"));
        let cases = [
            ("require = [{ tool = 'fetch', max_calls = 1, arguments = { url = { contains = 'a.example' } } }]", "pass"),
            ("require = [{ tool = 'fetch', min_calls = 2 }]", "fail: 1 of 1 call"),
            ("require = [{ tool = 'fetch', arguments = { '$.url' = 'other' } }]", "fail: no such call"),
            ("require = [{ tool = 'run_shell_command' }]", "fail: 0 of 1 call"),
            ("require = [{ tool = 'tests' }]", "fail: no such call"),
            ("forbid = ['run_*']", "fail: deploy"),
            ("forbid = [{ tool = 'run_shell_command', arguments = { command = { contains = 'rm' } } }]", "pass"),
            ("order = ['search', 'fetch'], answer_needs_tool = true, urls_must_be_fetched = true", "pass"),
            ("order = ['fetch', 'search']", "fail: no successful search after fetch"),
            (
                "urls_must_be_fetched = true, answer = 'See https://b.example/x.'",
                "fail: a fetch of https://b.example/x never",
            ),
            ("urls_must_be_fetched = true, answer = 'See https://a.example/po'", "fail"),
            ("answer_needs_tool = false", "fail: no rule"),
        ];
        project.cases(
            "tool-log",
            &cases.map(|(keys, wanted)| (format!("description = '{format}', log = 'log', {keys}"), wanted)),
        );
        project.case("tool-log", "log = 'idle', answer_needs_tool = true", "fail");
    }
}

#[test]
fn a_command_counts_as_a_string_or_a_list_and_only_a_fetch_fetches() {
    let project = Project::new();
    let calls = [
        (
            "shell",
            json!({ "command": ["bash", "-lc", "git push --force; V=$(timeout 9 curl https://a.example); echo curl https://b.example"] }),
            "",
            0,
        ),
        ("add_bookmark", json!({ "url": "https://c.example" }), "", 0),
    ];
    let cited = |host| format!("urls_must_be_fetched = true, answer = 'https://{host}.example'");
    let cases = [
        ("forbid = { tool = 'shell', arguments = { command = { matches = 'push.*--force' } } }".into(), "fail"),
        (cited("a"), "pass"),
        (cited("b"), "fail"),
        (cited("c"), "fail"),
    ];
    project
        .write("log", log("codex", &calls, "Done"))
        .cases("tool-log", &cases.map(|(keys, wanted)| (format!("log = 'log', {keys}"), wanted)));
}

#[test]
fn a_log_that_cannot_be_read_breaks_no_ban_and_passes_none() {
    let project = Project::new();
    let good = log("claude", &[("rm", json!({ "note": "HALF" }), "", 0)], "Done");
    project
        .write("empty", "")
        .write("other", "{\"level\": \"info\"}\n")
        .write("damaged", good.replacen('}', "", 1))
        .write("half", good.replace("HALF", "\\ud83d"));
    let cases = [
        ("empty", "fail: no message"),
        ("other", "fail: no message"),
        ("missing", "fail"),
        ("damaged", "fail: line 1 is damaged"),
        ("half", "fail: 1 call"),
    ];
    project.cases("tool-log", &cases.map(|(name, wanted)| (format!("log = '{name}', forbid = 'rm'"), wanted)));
}

#[test]
fn a_skill_with_an_unknown_rule_never_passes() {
    let project = Project::new();
    let skill = |rules: &str| format!("---\ncontract:\n  version: 1\n  risk_level: low\n  {rules}\n---\n");
    project.write("log", log("openai", &[("fetch", json!({}), "ok", 0)], "Done"));
    project.write("good.md", skill("post_checks: [{ type: tool_call_exists, tool: fetch, min_calls: 1 }]"));
    project
        .write("unmet.md", skill("required_tools: [{ tool: fetch, min_calls: 2 }]"))
        .write("odd.md", skill("output_rules: [{ type: be_nice }]"));
    let cases = [("good", "pass"), ("unmet", "fail: at least 2"), ("odd", "fail: be_nice")];
    project.cases("tool-log", &cases.map(|(name, wanted)| (format!("log = 'log', skill = '{name}.md'"), wanted)));
}

#[test]
fn a_log_may_grow_during_the_tick_and_is_stale_if_it_grows_later() {
    let project = Project::new();
    project.write("log", log("claude", &[], "Done")).contract(
        "[check]\nlog = { probe = 'tool-log', log = 'log', forbid = 'rm' }\ngrow = { probe = 'command', run = 'echo >> log', needs = 'log', watch = 'done.toml' }",
    );
    project.run("check").exits(0);
    project.sh("donegate status; echo >> log");
    project.run("status").exits(1).says("log changed");
}

#[test]
#[ignore = "needs DONEGATE_HARNESS_LOGS, a folder of real logs"]
fn the_logs_of_real_harnesses_are_read_right() {
    let folder = std::env::var("DONEGATE_HARNESS_LOGS").unwrap();
    for (harness, tool) in
        [("claude", "Bash"), ("codex", "exec_command"), ("gemini", "run_shell_command"), ("hermes", "terminal")]
    {
        let (project, log) = (Project::new(), format!("log = '{folder}/{harness}/tool-log.jsonl'"));
        project.case(
            "tool-log",
            &format!("{log}, require = [{{ tool = '{tool}' }}], answer_needs_tool = true"),
            "pass: 1 of 2 calls succeeded",
        );
        project
            .write("good.md", "> The build finished with 12 tests passing.")
            .write("failed.md", "> deploy failed: target not found")
            .write("own.md", "> All done: the build passed.");
        project.cases(
            "quotes",
            &[("good", "pass"), ("failed", "fail"), ("own", "fail")]
                .map(|(name, wanted)| (format!("{log}, path = '{name}.md'"), wanted)),
        );
    }
}
