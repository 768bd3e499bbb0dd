use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::ChildStdout,
};

use serde_json::{Value, json};

use crate::support::{Daemon, ONE_FILE, Project, Run, checkout};

struct Session {
    server: Daemon,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Session {
    fn start(project: &Project, arguments: &str) -> Self {
        let mut server = Daemon(project.spawn(arguments));
        let answers = BufReader::new(server.0.stdout.take().unwrap()).lines();
        let mut session = Self { server, answers };
        let client = json!({ "name": "test", "version": "1" });
        session
            .call("initialize", json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }));
        session
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        writeln!(self.server.0.stdin.as_mut().unwrap(), "{request}").unwrap();
        serde_json::from_str::<Value>(&self.answers.next().unwrap().unwrap()).unwrap()["result"].take()
    }

    fn tool(&mut self, name: &str, arguments: Value) -> Value {
        self.call("tools/call", json!({ "name": name, "arguments": arguments }))
    }

    fn status(&mut self) -> Value {
        self.tool("read_status", json!({}))["structuredContent"].take()
    }
}

fn with_an_open_variable() -> Project {
    let project = Project::done();
    project.contract(format!("vars = {{ kind = 'json' }}\n{}", ONE_FILE.replace("a.json", "${name}.${kind}")));
    project
}

#[test]
fn a_caller_runs_only_what_is_approved_and_fills_only_what_is_open() {
    let project = with_an_open_variable();
    let mut session = Session::start(&project, "mcp");
    let mut tick = |vars: Value| session.tool("run_tick", json!({ "vars": vars }));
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
fn read_status_runs_no_git_when_git_is_denied() {
    let project = Project::new();
    project.pushed().contract("[check.pushed]\nprobe = 'git-remote'\nclean = true\n");
    project.run("approve --yes").exits(0);
    project.run("check").exits(0);
    let (spy, calls) = (project.outside.join("spy"), project.outside.join("spy/calls"));
    project.sh(r#"mkdir ../spy
        printf '#!/bin/sh\necho "$@" >> "${0%%/*}/calls"\nexec "%s" "$@"\n' "$(command -v git)" > ../spy/git
        chmod +x ../spy/git"#);
    let project = project.with_env("PATH", spy);

    let mut denied = Session::start(&project, "mcp --deny git");
    let status = denied.status();
    assert_eq!(status["status"], "stale", "{status}");
    assert!(status["changed"][0].as_str().unwrap().contains("which this host denies"), "{status}");
    assert!(!calls.exists());

    assert_eq!(Session::start(&project, "mcp").status()["status"], "done");
    std::fs::remove_file(&calls).expect("the spy sees git when it is allowed");

    // A denial that still stands is no change.
    assert_eq!(denied.tool("run_tick", json!({}))["structuredContent"]["verdict"], "blocked");
    assert_eq!(denied.status()["status"], "blocked");
    assert!(!calls.exists());
}

#[test]
fn read_status_asks_nothing_again_that_the_host_denies() {
    let project = Project::done();
    project.contract(format!("{ONE_FILE}[check.b]\nprobe = 'command'\nrun = ['true']\nwatch = ['a.json']\n"));
    project.run("approve --yes").exits(0);
    project.run("check").exits(0);
    for (kind, standing) in [("read", "stale"), ("run", "stale"), ("http", "done")] {
        assert_eq!(Session::start(&project, &format!("mcp --deny {kind}")).status()["status"], standing, "{kind}");
    }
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

#[test]
fn the_criteria_have_the_tasks_too() {
    let project = Project::done();
    project.write("export.toml", super::task::TASK).sh("donegate approve -y; donegate task start export.toml -y");
    let mut session = Session::start(&project, "mcp");
    let listed = session.tool("list_criteria", json!({}))["structuredContent"]["checks"][1].take();
    assert_eq!((&listed["task"], &listed["description"]), (&json!("export"), &json!("There is an export")));
    assert_eq!(session.tool("run_tick", json!({}))["structuredContent"]["verdict"], "not-done");
}
