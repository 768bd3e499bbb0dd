//! The stop hook, MCP and the server.

pub mod hook;
mod install;
mod mcp;
mod quirks;
mod real;
mod record;
mod rpc;
pub mod serve;
mod serve_faults;
mod task;
pub mod turn;
mod work_tree;

use crate::support::{ONE_FILE, Project};

/// An approved contract that is not done until `a.json` is there.
fn approved() -> Project {
    let project = Project::new();
    project.contract(ONE_FILE).run("approve --yes").exits(0);
    project
}

fn verdicts(project: &Project) -> Vec<String> {
    let ticks = project.run("log --format json").json();
    ticks.as_array().unwrap().iter().rev().map(|tick| tick["verdict"].as_str().unwrap().into()).collect()
}
