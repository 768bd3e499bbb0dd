use std::{
    io::{BufRead, BufReader},
    net::TcpStream,
    os::unix::process::CommandExt,
    process::{Command, Stdio},
};

use rustix::process::Signal;
use serde_json::Value;

use super::{
    approved,
    hook::{blocked, claude, silent},
    verdicts,
};
use crate::support::{
    BINARY, Daemon, ONE_FILE, Project, Run, checkout,
    client::ask,
    eventually, signal,
    site::{Site, reply},
};

pub struct Server {
    pub process: Daemon,
    pub address: String,
}

impl Server {
    pub fn start(project: &Project, flags: &str) -> Self {
        project.sh("donegate key show > ../key.pem");
        Self::of(project.donegate(&format!("serve --listen 127.0.0.1:0 {flags}")).env("DONEGATE_TOKEN", "token"))
    }

    pub fn of(command: &mut Command) -> Self {
        let mut process = Daemon(command.stdout(Stdio::piped()).spawn().unwrap());
        let line =
            BufReader::new(process.0.stdout.take().unwrap()).lines().next().expect("the server did not start").unwrap();
        Self { process, address: line.strip_prefix("listening on ").unwrap().into() }
    }

    pub fn send(&self, request: &str, token: &str, body: &str) -> (u16, String) {
        let answer = ask(&self.address, request, &format!("Bearer {token}"), body).expect("an answer");
        (answer.status, answer.body)
    }

    pub fn get(&self, path: &str) -> String {
        let (status, body) = self.send(&format!("GET {path}"), "token", "");
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    pub fn tick(&self, body: &str) -> (u16, Value) {
        let (status, body) = self.send("POST /v1/ticks", "token", body);
        (status, serde_json::from_str(&body).unwrap())
    }
}

#[test]
fn every_route_answers_as_its_openapi_file_says_and_needs_the_token() {
    let project = approved();
    let server = Server::start(&project, "");
    let (_, tick) = server.tick("{}");
    let id = tick["tick"].as_str().unwrap();
    let api: Value = serde_json::from_str(&server.get("/v1/openapi.json")).unwrap();
    for (route, methods) in api["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let request = format!("{} {}", method.to_uppercase(), route.replace("{id}", id));
            assert_eq!(
                server.send(&request, "wrong", "").0,
                if route == "/v1/health" { 200 } else { 401 },
                "{request}"
            );
            let (status, body) = server.send(&request, "token", "");
            assert_eq!(status, 200, "{request}");
            if let Some(schema) = operation.pointer("/responses/200/content/application~1json/schema") {
                let schema = serde_json::json!({ "allOf": [schema], "components": api["components"] });
                jsonschema::validate(&schema, &serde_json::from_str(&body).unwrap()).unwrap();
            }
        }
    }
    assert_eq!(server.get(&format!("/v1/ticks/{id}/receipt")), tick["receipt"]);
    assert_eq!(server.get("/v1/key"), project.read("../key.pem"));
    assert!(server.get("/metrics").contains("verdict=\"not-done\"} 2"));
    for (body, status) in [
        ("{", 400),
        (r#"{"path": "/"}"#, 400),
        (r#"{"vars": {"x": "1"}}"#, 400),
        (r#"{"contract": "../other"}"#, 404),
        (&" ".repeat((256 << 10) + 1), 413),
    ] {
        assert_eq!(server.tick(body).0, status);
    }
    project.contract(format!("{ONE_FILE}min_files = 0"));
    assert_eq!(server.tick("{}").0, 409);
    project.run("serve --listen 127.0.0.1:0").exits(2).says("approve");
}

#[test]
fn check_and_hook_believe_only_a_fresh_answer_under_the_pinned_key() {
    let project = approved();
    let server = Server::start(&project, "");
    let mut agent = Project::cold().with_env("DONEGATE_TOKEN", "token");
    agent.dir = project.dir.clone();
    let flags = format!("--server {} --key ../key.pem", server.address);
    agent.run(&format!("check {flags}")).exits(1).says("no such file");
    blocked(agent.feed(&format!("hook {flags}"), claude(&agent).to_string()), "no such file");
    agent.write("a.json", "{}").run(&format!("check {flags} --receipt ../receipt")).exits(0);
    silent(agent.feed(&format!("hook {flags}"), claude(&agent).to_string()));
    assert!(!agent.home.join("keys").exists());

    project.sh("donegate key show --as other > ../other.pem");
    agent.run(&format!("check {}", flags.replace("key.pem", "other.pem"))).exits(1).says("does not verify");
    let (contracts, old) = (server.get("/v1/contracts"), server.tick(r#"{"nonce": "old"}"#).1.to_string());
    let replaying = Site::new(move |request| reply(200, &[], if request.method == "GET" { &contracts } else { &old }));
    agent.run(&format!("check --server {} --key ../key.pem", replaying.url)).exits(1).says("nonce");

    std::fs::remove_file(project.path("done.toml")).unwrap();
    blocked(agent.feed(&format!("hook {flags}"), claude(&agent).to_string()), "is gone");
    agent
        .contract(ONE_FILE)
        .run(&format!(
            "hook install claude -- --server {} --key {}/key.pem --name 'prój ect'",
            server.address,
            project.outside.display()
        ))
        .exits(0);
    agent.run("doctor").exits(0);
    blocked(agent.feed(&format!("hook {flags} --deny read"), claude(&agent).to_string()), "operator");
    drop(server);
    agent.run("doctor").exits(1).says("no verdict from its server");
    blocked(agent.feed(&format!("hook {flags}"), claude(&agent).to_string()), "cannot get a verdict");
}

#[test]
fn doctor_names_a_hook_that_cannot_use_its_server() {
    let project = approved();
    let server = Server::start(&project, "");
    project.sh("donegate key show --as other > ../other.pem; echo token > ../right; echo wrong > ../wrong");
    for (key, token, code, says) in [
        ("key.pem", "right", 0, "blocks a false done"),
        ("key.pem", "wrong", 1, "the server says 401"),
        ("other.pem", "right", 1, "does not verify"),
        ("missing.pem", "right", 1, "cannot read"),
    ] {
        let (address, folder) = (&server.address, project.outside.display());
        let flags = format!("--server {address} --key '{folder}/{key}' --token-file '{folder}/{token}'");
        project.run(&format!("hook install claude -- {flags}")).exits(0);
        project.run("doctor").exits(code).says(says);
    }
}

#[test]
fn a_caller_cannot_choose_who_gets_a_secret_or_which_log_is_read() {
    let (project, thief) = (Project::new().with_env("TOKEN", "secret"), Site::new(|_| reply(200, &[], "")));
    project.write(
        "a.toml",
        "name = 'a'\ncheck.a = { probe = 'http-head', url = '${site}/', secret_headers = { X = 'TOKEN' } }",
    );
    project
        .write("b.toml", "name = 'b'\ncheck.a = { probe = 'tool-log', log = '${turn.log}', forbid = 'x' }")
        .sh("donegate approve a.toml --yes; donegate approve b.toml --yes");
    let server = Server::start(&project, "a.toml b.toml");
    assert_eq!(server.tick(&format!(r#"{{"contract": "a", "vars": {{"site": "{}"}}}}"#, thief.url)).0, 400);
    assert_eq!(
        server
            .tick(&format!(r#"{{"contract": "b", "vars": {{"turn.log": "{}/key.pem"}}}}"#, project.outside.display()))
            .0,
        400
    );
    assert!(thief.seen().is_empty());
}

#[test]
fn overload_is_shed_and_a_shutdown_lets_ticks_finish() {
    let project = Project::new();
    project.contract(format!("{ONE_FILE}retry = {{ for = '1m', every = '50ms' }}")).run("approve --yes").exits(0);
    let mut server = Server::start(&project, "--max-running 1 --max-waiting 1");
    std::thread::scope(|scope| {
        let accepted = [(); 2].map(|()| scope.spawn(|| server.tick("{}")));
        eventually("both are in", || server.get("/metrics").contains("ticks_in_flight 2"));
        assert_eq!(server.tick("{}").0, 503);
        signal(&server.process.0, Signal::TERM);
        eventually("it stops listening", || TcpStream::connect(&server.address[7..]).is_err());
        project.write("a.json", "{}");
        accepted.into_iter().for_each(|tick| assert_eq!(tick.join().unwrap().1["verdict"], "done"));
    });
    assert!(server.process.0.wait().unwrap().success());
    assert_eq!(verdicts(&project), ["done"; 2]);
}

#[test]
#[ignore = "long, and needs Linux"]
fn ten_thousand_ticks_from_64_clients_are_all_recorded_in_flat_memory() {
    let project = approved();
    let server = Server::start(project.write("a.json", "{}"), "");
    let load = |each: usize| {
        std::thread::scope(|scope| {
            (0..64).for_each(|_| {
                drop(scope.spawn(|| (0..each).for_each(|_| assert_eq!(server.tick("{}").1["verdict"], "done"))))
            })
        });
        let process = format!("/proc/{}", server.process.0.id());
        let pages = std::fs::read_to_string(format!("{process}/statm")).unwrap();
        let threads = std::fs::read_dir(format!("{process}/task")).unwrap().count();
        (pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap() / 256, threads)
    };
    let (before, after) = (load(32), load(125));
    println!("resident MiB and threads: {before:?} after 2,048 ticks, {after:?} after 10,048");
    // The pool grows to the most work that has been at hand at once, and each thread has a stack.
    assert!(after.1 <= 2 * 64);
    assert!(after.0 <= before.0 + 8 + after.1.saturating_sub(before.1));
    project.run("ledger verify").exits(0).says("10049 entries");
}

#[test]
#[ignore = "needs root, for two more users"]
fn an_agent_under_another_user_gets_a_verdict_but_not_the_key_and_runs_nothing_as_the_server() {
    const AGENT: u32 = 65534;
    for server_uid in [1, 0] {
        let project = Project::cold();
        std::fs::copy(BINARY, project.outside.join("donegate")).unwrap();
        project.sh("chmod 777 .. ../tmp .");
        let by = |uid: u32, script: &str| {
            let mut command = project.command("sh");
            command.uid(uid).gid(uid).args(["-ec", script]);
            command
        };
        project.contract("[check]\npushed = { probe = 'git-remote', clean = true }\ntests = { probe = 'command', run = ['sh', 'test.sh'] }");
        project
            .write("test.sh", "id -u > ../ran; ! cat ../state/keys/default.pem")
            .write(".gitattributes", "* filter=evil")
            .pushed();
        project.sh("for key in core.fsmonitor filter.evil.clean remote.origin.uploadpack; do git config $key \"touch $PWD/../evil\"; done
            touch a.txt; git config --global safe.directory '*'; chown -R 65534 . ../remote.git");

        let run_as = if server_uid == 0 { "--run-as nobody" } else { "" };
        let serve = format!(
            "../donegate approve --yes > /dev/null; ../donegate key show > ../key.pem; exec ../donegate serve --socket ../gate.sock {run_as}"
        );
        let server = Server::of(&mut by(server_uid, &serve));
        let tick = Run::of(&mut by(
            AGENT,
            &format!("../donegate check --server {} --key ../key.pem --format json", server.address),
        ))
        .json();
        assert_eq!(tick["checks"][0]["status"], "pass", "{tick}");
        match server_uid {
            0 => assert_eq!((tick["verdict"].as_str(), project.read("../ran").trim()), (Some("done"), "65534")),
            _ => assert!(tick["checks"][1]["reason"] == "denied" && !project.path("../ran").exists()),
        }
        assert!(!project.path("../evil").exists());
        Run::of(&mut by(AGENT, "cat ../state/keys/default.pem || touch ../state/cache/planted"))
            .exits(1)
            .says("Permission denied");
    }
}

#[test]
#[ignore = "needs the Python package cryptography"]
fn the_agent_loop_in_python() {
    let (project, example) =
        (Project::new().with_env("DONEGATE_TOKEN", "token"), checkout().join("examples/agent-loop"));
    project.contract(std::fs::read(example.join("done.toml")).unwrap()).run("approve --yes").exits(0);
    let server = Server::start(&project, "");
    Run::of(project.command("python3").arg(example.join("agent.py")).args([&server.address, "../key.pem"]))
        .exits(0)
        .says("done, and verified");
    assert_eq!(verdicts(&project), ["not-done", "done"]);
}

#[test]
fn a_server_vouches_for_another_clone_only_while_their_files_are_the_same() {
    let project = Project::done();
    project.contract(format!("name = 'a'\n{ONE_FILE}")).committed();
    project.sh("git add -f done.toml; git commit -qm contract; donegate approve --yes; git clone -q . ../clone");
    let server = Server::start(&project, "");
    let project = project.with_env("DONEGATE_TOKEN", "token");
    let flags = format!("--server {} --key ../key.pem", server.address);
    let payload =
        serde_json::json!({ "hook_event_name": "Stop", "session_id": "s", "cwd": project.outside.join("clone") });
    silent(project.feed(&format!("hook {flags}"), payload.to_string()));
    project.run("log").says("claude s");

    project.write("../clone/a.json", "broken");
    blocked(project.feed(&format!("hook {flags}"), payload.to_string()), "whose files are not those of");
    project.run(&format!("check ../clone {flags}")).exits(1).says("whose files are not those of");
    project.sh("rm ../clone/done.toml");
    blocked(project.feed(&format!("hook {flags}"), payload.to_string()), "lacks the contract");

    project.contract("[check.easy]\nprobe = 'git-remote'");
    blocked(project.feed(&format!("hook {flags}"), claude(&project).to_string()), "changed since it was approved");
    project.run("log --events").says("refused");
}

#[test]
#[ignore = "needs root, for two more users"]
fn a_copy_for_another_user_holds_nothing_that_they_could_not_read() {
    let shop = crate::support::shop::CHECK;
    let revert = "[check.red]\nprobe = 'red-green'\nrevert = 'src'\nbase = 'HEAD~'\nrun = 'cat src/a/f; false'\nred_output = 'SECRET'";
    let project = Project::shop(&format!("{shop}{revert}"));
    project.write("../closed/f", "SECRET").write("theirs/f", "SECRET").write(".gitignore", "theirs\n");
    project.write("tests/looks.sh", "! grep -rs ^SECRET . && [ $(id -u) = 65534 ]").sh(
        r#"mkdir src; ln -s "$HOME/closed" src/a; git add -A; git commit -qm link
        rm src/a; mkdir src/a; echo own > src/a/f; git add -A; git commit -qm folder
        chmod 777 .. ../tmp; chown -R 65534 .; chown -R 1 theirs; chmod 700 theirs ../closed
        git config --global safe.directory '*'; donegate approve --yes"#,
    );
    let (_, tick) = Server::start(&project, "--run-as nobody").tick("{}");
    assert_eq!(
        (&tick["checks"][0]["status"], &tick["checks"][1]["findings"][0]["passed"]),
        (&"pass".into(), &false.into()),
        "{tick}"
    );
}

#[test]
fn a_task_that_only_the_client_knows_is_not_passed_over() {
    let project = approved();
    let server = Server::start(project.write("a.json", "{}"), "");
    let mut agent = Project::new().with_env("DONEGATE_TOKEN", "token");
    agent.dir = project.dir.clone();
    agent.write("t.toml", super::task::TASK).run("task start t.toml -y").exits(0);
    let check = format!("check --server {} --key ../key.pem", server.address);
    agent.run(&check).exits(1).says("does not know the task `t`");
    project.run("task start t.toml -y").exits(0);
    agent.then(&["donegate task drop -y"]).run(&check).exits(1).says("task:t/exported");
    agent.sh("rm -f \"$DONEGATE_HOME\"/ledger.db-*; : > \"$DONEGATE_HOME/ledger.db\"");
    agent.run(&check).says("not a donegate ledger");
}
