//! Rust, with cargo.

use std::{env, path::PathBuf};

use serde::Deserialize;

use super::{Built, Project};
use crate::{Error, Result};

const INSTALL: &str = "Install Rust from https://rustup.rs";
const TARGETS: [&str; 2] = ["wasm32-wasip2", "wasm32-unknown-unknown"];
const NO_FILES: &str = "on wasm32-unknown-unknown, `std::fs` sees no file and `Path::exists` is always false; \
    use `donegate_probe::files`, or run `rustup target add wasm32-wasip2`";

/// Of cargo's messages, the one for a crate that it has built.
#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

pub(super) fn build(project: &Project) -> Result<Built> {
    let cargo = project.tool("cargo", INSTALL)?;
    let target = installed_target(project)?;
    let messages = project.run(
        &cargo,
        &[
            "build",
            "--release",
            "--lib",
            "--message-format=json-render-diagnostics",
            "--target",
            target,
        ],
    )?;
    let artifacts: Vec<Artifact> = messages
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    let mut files = artifacts.iter().flat_map(|artifact| &artifact.filenames);
    let wasm = files.rfind(|file| file.extension().is_some_and(|kind| kind == "wasm"));
    let advice = "add `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml";
    let wasm = wasm.ok_or_else(|| Error::Usage(format!("cargo built no .wasm; {advice}")))?;
    let local = artifacts
        .iter()
        .filter(|artifact| artifact.package_id.starts_with("path+"))
        .filter_map(|artifact| artifact.manifest_path.parent());
    Ok(Built {
        wasm: wasm.clone(),
        inputs: local.map(Into::into).collect(),
        warning: (target != TARGETS[0]).then_some(NO_FILES),
    })
}

fn installed_target(project: &Project) -> Result<&'static str> {
    let rustc = match env::var_os("RUSTC") {
        Some(rustc) => rustc.into(),
        None => project.tool("rustc", INSTALL)?,
    };
    let installed = TARGETS.into_iter().find(|target| {
        project.names_a_path(&rustc, &["--print", "target-libdir", "--target", target])
    });
    installed.ok_or_else(|| {
        Error::Usage(
            "Rust has no WebAssembly target here. Run `rustup target add wasm32-wasip2`".into(),
        )
    })
}
