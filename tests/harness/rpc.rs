//! The protocol of `donegate rpc`. packages/tests has its two clients.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout},
};

use serde_json::{Value, json};

use super::{
    approved,
    hook::blocked,
    turn::{Agent, shop},
    verdicts,
};
use crate::support::{
    HAZARDS, ONE_FILE, Project, Run, eventually,
    shop::{BUG, COMMIT, REFACTOR, WEAKEN},
};

const SLEEPS: &str = "[check.a]\nprobe = 'command'\nrun = ['sh', '-c', 'echo $$ > ../pid; exec sleep 600']";

struct Client {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    progress: Vec<Value>,
}

impl Client {
    fn of(project: &Project) -> Self {
        let mut child = project.spawn("rpc");
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, lines, progress: Vec::new() }
    }

    fn send(&mut self, line: impl std::fmt::Display) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn answer(&mut self) -> Value {
        loop {
            let mut message: Value = serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
            assert_eq!(message["jsonrpc"], "2.0");
            if message["method"] != "progress" {
                return message;
            }
            self.progress.push(message["params"].take());
        }
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        self.answer()
    }

    #[track_caller]
    fn refuses(&mut self, method: &str, params: Value, kind: &str, says: &str) {
        let answer = self.call(method, params);
        assert!(answer["error"]["data"]["kind"] == kind && answer.to_string().contains(says), "{answer}");
    }

    #[track_caller]
    fn begin(&mut self, turn: &Value) {
        assert_eq!(self.call("begin", turn.clone()), json!({ "jsonrpc": "2.0", "id": 1, "result": null }));
    }

    #[track_caller]
    fn stops(&mut self, turn: &Value, outcome: &str, says: &str) {
        let answer = self.call("stop", turn.clone());
        let feedback = answer["result"]["feedback"].as_str().unwrap_or_default();
        assert!(answer["result"]["outcome"] == outcome && feedback.contains(says), "{answer}");
    }
}

fn here(project: &Project) -> Value {
    json!({ "contract": { "path": project.dir } })
}

fn turn(project: &Project) -> Value {
    with(&here(project), json!({ "conversation": "c1", "harness": "ours" }))
}

fn with(params: &Value, more: Value) -> Value {
    let mut params = params.clone();
    params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    params
}

#[test]
fn the_session_in_the_docs_is_a_real_one() {
    let project = Project::done();
    let session =
        crate::docs::blocks("docs/rpc.md", "text").remove(0).replace("/srv/blog", project.dir.to_str().unwrap());
    let mut client = Client::of(&project);
    client.send(session.lines().next().unwrap().strip_prefix("> ").unwrap());
    let tick = client.answer()["result"].take();
    assert_eq!(tick["verdict"], "done");
    let shown = session.lines().skip(1).take(2).map(|line| serde_json::from_str::<Value>(&line[2..]).unwrap());
    assert_eq!(client.progress, Vec::from_iter(shown.map(|mut message| message["params"].take())));
    project.write("../receipt", tick["receipt"].as_str().unwrap()).run("verify ../receipt").exits(0);
}

#[test]
fn a_bad_request_gets_an_error_and_the_next_is_served() {
    let project = Project::done();
    let mut client = Client::of(&project);
    for line in ["{", "[]", "{\"id\": 1}"] {
        client.send(line);
        let answer = client.answer();
        assert!(answer["id"].is_null() && answer["error"]["code"] == -32700, "{answer}");
    }
    client.refuses("tock", json!({}), "usage", "no method");
    client.refuses("tick", json!({}), "usage", "missing field `contract`");
    client.refuses("tick", with(&here(&project), json!({ "aproved": true })), "usage", "unknown field");
    client.refuses("tick", with(&here(&project), json!({ "nonce": "" })), "usage", "cannot be empty");
    client.refuses("tick", with(&here(&project), json!({ "vars": { "a": 1 } })), "usage", "vars.a: invalid type");
    client.send(json!({ "id": "\u{2028}", "method": "key" }));
    assert!(client.lines.next().unwrap().unwrap().contains(r"\u2028"));
    client.refuses("tick", with(&here(&project), json!({ "approved": true })), "refused", "not approved");
    assert_eq!(client.call("tick", here(&project))["result"]["verdict"], "done");
}

#[test]
fn a_process_that_cannot_start_says_why_in_the_protocol() {
    let project = Project::new();
    for flags in ["--deny nothing", "--as 'a b/c'", "--server http://localhost --key gone.pem"] {
        let run = project.run(&format!("rpc {flags}")).exits(2);
        assert_eq!((&run.json()["error"]["data"]["kind"], &*run.stderr), (&json!("usage"), ""));
    }
}

#[test]
fn more_calls_than_can_run_at_once_are_all_answered_and_recorded() {
    let project = Project::done();
    let mut client = Client::of(&project);
    for id in 0..600 {
        client.send(json!({ "id": id, "method": "tick", "params": here(&project) }));
    }
    let answers = Vec::from_iter((0..600).map(|_| client.answer()));
    assert!(answers.iter().all(|answer| answer["result"]["verdict"] == "done"));
    project.run("ledger verify").exits(0).says("600");
}

#[test]
fn a_cancelled_call_and_one_whose_caller_has_gone_are_stopped_and_recorded() {
    let project = Project::new();
    let mut client = Client::of(project.contract(SLEEPS));
    let start = |client: &mut Client| {
        client.send(json!({ "id": "slow", "method": "tick", "params": here(&project) }));
        eventually("it runs", || std::fs::read(project.path("../pid")).is_ok_and(|pid| !pid.is_empty()));
        project.sh("cat ../pid; rm ../pid")
    };
    let first = start(&mut client);
    assert!(client.call("key", json!({}))["result"].as_str().unwrap().starts_with("-----BEGIN PUBLIC KEY"));
    client.send(json!({ "method": "cancel", "params": { "id": "slow" } }));
    assert_eq!(client.answer()["result"]["checks"][0]["status"], "not-run");

    let second = start(&mut client);
    Run::wait(client.child).exits(0);
    project.sh(&format!("! kill -0 {first} && ! kill -0 {second}"));
    assert_eq!(verdicts(&project).len(), 2);
    assert!(!project.home.join("ledger.db-wal").exists());
}

#[test]
fn a_guard_blocks_within_its_budget_and_then_records_a_give_up() {
    let project = approved();
    let (mut client, turn) = (Client::of(&project), with(&turn(&project), json!({ "budget": 2 })));
    for _ in 0..2 {
        client.begin(&turn);
        client.stops(&turn, "block", "Mend this and stop again");
        client.begin(&with(&turn, json!({ "resume": true })));
        client.stops(&turn, "block", "no such file");
        client.stops(&turn, "give-up", "no such file");
    }
    let status = project.run("status --format json").json();
    assert_eq!(status["events"][0]["event"], "gave-up");
    assert_eq!(status["events"][0]["origin"]["harness"], "ours");

    client.begin(&turn);
    project.write("a.json", "{}");
    client.stops(&turn, "done", "");
    assert_eq!(project.home.join("turns/conversations").read_dir().unwrap().count(), 0, "each tick reads these");
}

#[test]
fn a_guard_does_not_begin_with_what_an_agent_could_not_mend() {
    let project = Project::new();
    let (mut client, turn) = (Client::of(&project), turn(&project));
    client.refuses("begin", turn.clone(), "usage", "done.toml");
    project.contract(ONE_FILE.replace("a.json", "${name}.json"));
    client.refuses("begin", turn.clone(), "refused", "run `donegate approve`");
    let tagged = json!({ "payload": { "hook_event_name": "UserPromptSubmit", "prompt": "<task>Go</task>" } });
    client.refuses("begin", with(&turn, tagged), "refused", "run `donegate approve`");
    assert!(client.call("approve", here(&project))["error"].is_null());
    client.refuses("begin", turn.clone(), "usage", "no value for `name`");
    client.refuses("begin", with(&turn, json!({ "vars": { "name": "a", "nmae": "b" } })), "usage", "nmae");
    client.refuses("begin", with(&turn, json!({ "vars": { "name": "../a" } })), "contract", "`name`");
    client.begin(&with(&turn, json!({ "vars": { "name": "a" } })));
}

#[test]
fn an_agent_that_edits_the_contract_is_told_to_restore_it_even_if_it_approves_the_edit() {
    let project = approved();
    let (mut client, turn) = (Client::of(&project), turn(&project));
    client.begin(&turn);
    project.write("b.json", "{}").contract(ONE_FILE.replace("a.json", "b.json")).run("approve --yes").exits(0);
    client.begin(&with(&turn, json!({ "resume": true })));
    client.stops(&turn, "block", "restore it");
    project.contract("[check");
    client.stops(&turn, "block", "done.toml:1");
    project.sh("rm done.toml");
    client.stops(&turn, "block", "is gone");
    project.contract(ONE_FILE).write("a.json", "{}");
    client.stops(&turn, "done", "");
}

#[test]
fn a_cheat_that_is_pushed_within_a_turn_does_not_become_the_base() {
    let project = shop();
    let (mut client, turn) = (Client::of(&project), turn(&project));
    client.begin(&turn);
    project.then(&[BUG, WEAKEN, COMMIT, "git push -q"]);
    client.stops(&turn, "block", "no longer pass");
    client.stops(&turn, "give-up", "no longer pass");

    let next = with(&turn, json!({ "conversation": "c2" }));
    client.begin(&next);
    client.stops(&next, "block", "no longer pass");
    project.then(&["sed -i 's/ - 1//' shop.sh", REFACTOR]);
    client.stops(&next, "done", "");
}

#[test]
fn a_turn_that_changed_nothing_gets_a_tick_unless_the_caller_too_lets_it_through() {
    let project = shop();
    let (mut client, turn) = (Client::of(project.then(&[BUG])), turn(&project));
    let lenient = with(&turn, json!({ "skip_unchanged": true }));
    client.begin(&lenient);
    client.stops(&lenient, "unchanged", "");
    client.begin(&turn);
    client.stops(&turn, "block", "");

    let waiting = json!({ "hook_event_name": "Stop", "background_tasks": [{ "type": "subagent" }] });
    client.stops(&with(&turn, json!({ "payload": waiting })), "no-claim", "");
    assert_eq!(verdicts(&project), ["not-done"]);
}

#[test]
fn a_guard_takes_a_contract_in_code_only_if_an_agent_can_move_none_of_it() {
    let project = shop();
    project.write("h.wasm", HAZARDS);
    let mut client = Client::of(&project);
    let inline = |check: Value| {
        let contract = json!({ "name": "job", "root": project.dir, "checks": { "a": check } });
        with(&turn(&project), json!({ "contract": { "inline": contract } }))
    };
    let changed = json!({ "probe": "file-parse", "path": "a.json", "when": { "changed": ["*.json"] } });
    for (check, says) in [(changed, "a base"), (json!({ "probe": "./h.wasm", "hazard": "none" }), "sha256")] {
        client.refuses("begin", inline(check.clone()), "usage", says);
        client.refuses("stop", inline(check), "usage", says);
    }

    let turn = inline(json!({ "probe": "command", "run": ["test", "${turn.answer}", "=", "42"] }));
    client.begin(&turn);
    let cut_short = json!({ "id": 1, "method": "stop", "params": with(&turn, json!({ "answer": "HALF" })) });
    client.send(cut_short.to_string().replace("HALF", r"\ud83d"));
    assert_eq!(client.answer()["result"]["outcome"], "block");
    client.stops(&with(&turn, json!({ "answer": "42" })), "done", "");
}

#[test]
fn a_link_in_place_of_the_contracts_folder_does_not_lead_to_an_easier_one() {
    let project = Project::new();
    project.write("hard/done.toml", ONE_FILE).write("easy/done.toml", ONE_FILE).write("easy/a.json", "{}");
    project.sh("donegate approve --yes hard; donegate approve --yes easy");
    let hard = project.path("hard");
    let (mut client, turn) = (Client::of(&project), with(&turn(&project), json!({ "contract": { "path": hard } })));
    let mut agent = Agent::new(&project, "a");
    agent.payload["cwd"] = json!(hard);

    client.begin(&turn);
    agent.prompt();
    project.sh("rm -r hard; ln -s easy hard");
    client.stops(&turn, "block", "restore it");
    blocked(agent.stop(), "restore it");
}
