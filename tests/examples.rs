//! Each example goes from not done to done. Its script stops at the first exit code that it does not expect.

use crate::support::{BINARY, Project, Run, checkout};

fn script(name: &str) -> Run {
    let project = Project::new();
    let run = Run::of(
        project.command(checkout().join(format!("examples/{name}/run.sh"))).env("DONEGATE_EXAMPLE_HOME", &project.home),
    );
    run.exits(0).says(&format!("\nnot-done: {name}")).says(&format!("\ndone: {name}"))
}

#[test]
fn close_a_fix() {
    script("close-a-fix").says("verified by verifier, REPRO");
}

#[test]
fn research_digest() {
    script("research-digest").says("nearest passage");
}

#[test]
fn skill_contract() {
    script("skill-contract").says("never fetched");
}

#[test]
fn monorepo() {
    script("monorepo").says("expected 6, got 5").says("11 skipped").says("no tasks").says("replayed: monorepo is done");
}

#[test]
#[ignore = "needs python3 and PostgreSQL"]
fn deploy() {
    script("deploy").says("no failure for good").says("\"starting\"").says("replayed: deploy is done");
    assert!(include_str!("../examples/deploy/project/done.toml").lines().count() < 50);
}

#[test]
#[ignore = "needs sqlite3"]
fn self_check() {
    script("self-check").says("stale");
}

#[test]
#[ignore = "needs python3"]
fn release() {
    script("release").says("verified: release is done");
}

#[test]
#[ignore = "needs `cargo build --examples`"]
fn week() {
    let project = crate::pages::week();
    let stats = project.run("stats --since 8d --format json").json();
    for count in ["done", "not_done", "blocked", "gave_up", "refused", "cheats"] {
        assert!(stats[count].as_u64().unwrap() > 3, "{count}: {stats}");
    }
    project.run("ledger verify").exits(0);
}

#[test]
#[ignore = "needs `cargo build --examples`"]
fn the_examples_in_rust() {
    let run = |name| {
        Run::of(&mut Project::cold().command(std::path::Path::new(BINARY).with_file_name("examples").join(name)))
            .exits(0)
    };
    run("publish").says("404").says("cut short").says("git push").says("\ndone: publish-post").says("verified");
    run("agent-loop").says("is not-done").says("done, and verified");
}
