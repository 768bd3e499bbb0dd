//! What a contract can say beyond single checks.

mod capture;
mod compose;
mod derived;
mod each;
mod when;

use serde_json::Value;

use crate::support::{Project, Run, comes_to};

/// Each result as `name status`.
pub fn statuses(tick: &Value) -> Vec<String> {
    let checks = tick["checks"].as_array().unwrap().iter();
    checks.map(|check| format!("{} {}", check["name"].as_str().unwrap(), check["status"].as_str().unwrap())).collect()
}

/// The result of this name must come to this, as in `cases`.
#[track_caller]
pub fn has(tick: &Value, name: &str, wanted: &str) {
    let check = tick["checks"].as_array().unwrap().iter().find(|check| check["name"] == name);
    assert!(check.is_some_and(|check| comes_to(check, wanted)), "wanted {name} to be {wanted} in {tick:#}");
}

/// Runs a tick, and replays its bundle on another machine.
#[must_use = "say how it must exit"]
pub fn replayed(project: &Project, flags: &str) -> Run {
    let run = project.run(&format!("check {flags} --bundle ../bundle"));
    assert_ne!(run.code, Some(2), "{}", run.stderr);
    crate::bundle::replay_elsewhere(&project.read("../bundle"), &project.sh("donegate key show")).says("replayed")
}

/// Signs the last bundle anew with the true key, after an edit to its results and its verdict.
#[must_use = "say how it must exit"]
fn forged(project: &Project, edit: impl FnOnce(&mut Vec<Value>, &mut Value)) -> Run {
    let mut bundle: Value = serde_json::from_str(&project.read("../bundle")).unwrap();
    let envelopes: Vec<String> = serde_json::from_value(bundle["receipt"].take()).unwrap();
    bundle["receipt"] = project.forge_all(&envelopes, edit).into();
    project.write("../forged", bundle.to_string()).run("replay ../forged")
}
