//! The pages of `donegate ui`, and of `/ui` under `serve`.

mod access;
mod browser;

use crate::{
    harness::serve::Server,
    support::{BINARY, HAZARDS, Project, Run, client::ask},
};

/// Markup, an attribute's end, a script's address, and a line that is reordered.
const HOSTILE: &str = "</title><script>x()</script>\"'><img src=x onerror=x()> javascript:x() \u{202E}&amp;";

fn ui(project: &Project) -> Server {
    Server::of(&mut project.donegate("ui"))
}

/// The status and the text of one of its pages.
fn get(server: &Server, path: &str) -> (u16, String) {
    let answer = ask(&server.address, &format!("GET {path}"), "", "").unwrap();
    (answer.status, answer.body)
}

/// With the example's ledger.
pub fn week() -> Project {
    let project = Project::new();
    let example = std::path::Path::new(BINARY).with_file_name("examples").join("week");
    let compiled = Project::new();
    Run::of(project.command(example).arg(&project.home).env("DONEGATE_EXAMPLE_HOME", &compiled.home)).exits(0);
    project
}

/// A conversation that gives up, with hostile text wherever a probe, an agent or a repository has a say.
fn hostile() -> Project {
    let project = Project::new();
    let quoted = serde_json::json!(HOSTILE.replace('\u{202E}', ""));
    project.write("h.wasm", HAZARDS).write("ok.txt", "").contract(format!(
        "name = {quoted}\nvars = {{ v = {quoted} }}
        [check.{quoted}]\nprobe = './h.wasm'\nhazard = 'markup'\nallow = {{ read = 'ok.txt' }}
        [check.output]\nprobe = 'command'\ndescription = {quoted}\nrun = ['sh', 'say.sh', '${{v}}']"
    ));
    project.write("say.sh", format!("cat <<'END'\n{HOSTILE}\n{}\nEND\nexit 1", "wide".repeat(300)));
    project.sh("git init -q -b '<b>\"x'; git commit -qm a --allow-empty; git remote add origin '/<img src=x>/\"a'");
    project.run("approve --yes").exits(0);
    let agent = crate::harness::turn::Agent::new(&project, &format!("../{HOSTILE}#?"));
    agent.send("--budget 1", serde_json::json!({})).exits(0);
    agent.send("--budget 1", serde_json::json!({})).says("NOT done");
    project
}
