use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::support::{Daemon, ONE_FILE, Project, Run, checkout};

fn with_an_open_variable() -> Project {
    let project = Project::done();
    project.contract(format!("vars = {{ kind = 'json' }}\n{}", ONE_FILE.replace("a.json", "${name}.${kind}")));
    project
}

#[test]
fn a_caller_runs_only_what_is_approved_and_fills_only_what_is_open() {
    let project = with_an_open_variable();
    let mut server = Daemon(project.spawn("mcp"));
    let (mut input, mut output) =
        (server.0.stdin.take().unwrap(), BufReader::new(server.0.stdout.take().unwrap()).lines());
    let mut call = |method: &str, params: Value| {
        writeln!(input, "{}", json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })).unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    call(
        "initialize",
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } }),
    );
    let mut tick = |vars: Value| call("tools/call", json!({ "name": "run_tick", "arguments": { "vars": vars } }));
    let refused =
        |result: Value, says| assert!(result["isError"] == true && result.to_string().contains(says), "{result}");

    refused(tick(json!({ "name": "a" })), "not approved");
    project.run("approve --yes").exits(0);
    let not_done = tick(json!({ "name": "b" }));
    assert_eq!((&not_done["structuredContent"]["verdict"], &not_done["isError"]), (&json!("not-done"), &json!(false)));
    assert_eq!(tick(json!({ "name": "a" }))["structuredContent"]["verdict"], "done");
    refused(tick(json!({ "name": "done", "kind": "toml" })), "leaves open");
    refused(tick(json!({ "name": "../a" })), "step out");
    project.contract(ONE_FILE);
    refused(tick(json!({})), "changed since it was approved");
}

#[test]
#[ignore = "needs the Python package mcp"]
fn the_official_client_lists_and_calls_the_tools() {
    let project = with_an_open_variable();
    project.run("approve --yes").exits(0);
    for (mode, version) in [("auto", "2026-07-28"), ("legacy", "2025-11-25")] {
        Run::of(project.command("python3").arg(checkout().join("tests/harness/mcp_client.py")).arg(mode))
            .exits(0)
            .says(version);
    }
}
