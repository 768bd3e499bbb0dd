//! Writing probes, and testing them.

mod cases;
mod commands;
mod languages;
mod ordinary;
mod released;

use crate::support::{Project, Run, checkout};

/// With the toolchains and the package caches of whoever runs the tests.
#[must_use = "say how it must exit"]
fn tooled(project: &Project, script: &str) -> Run {
    let mut command = project.command("sh");
    let binary = std::path::Path::new(crate::support::BINARY).parent().unwrap();
    let rust = std::env::var("DONEGATE_GUEST_RUST").map(|rust| format!("{rust}/bin:")).unwrap_or_default();
    command
        .args(["-ec", script])
        .envs(std::env::vars())
        .env("PATH", format!("{}:{rust}{}", binary.display(), std::env::var("PATH").unwrap()))
        .env("DONEGATE_HOME", &project.home)
        .env("CARGO_TARGET_DIR", env!("CARGO_TARGET_TMPDIR"))
        .env_remove("RUSTC");
    Run::of(&mut command)
}

fn build(project: &Project, folder: &str) {
    tooled(project, &format!("donegate probe build {folder}")).exits(0).says("sha256");
}

/// Copies an example probe to `example`, without what a build in the checkout has left.
fn copy_example(project: &Project, name: &str) {
    project.sh(&format!(
        "cp -R '{}/examples/probes/{name}' example; cd example; rm -rf build sdk wit donegate* .venv node_modules",
        checkout().display()
    ));
}
