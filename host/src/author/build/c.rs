//! C, with clang and wit-bindgen.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use super::{Built, OUTPUT, Project};
use crate::{Error, Result, error::SystemContext};

const INSTALL_CLANG: &str = "On Debian or Ubuntu: \
    `apt install clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32`. \
    Elsewhere, unpack wasi-sdk and set WASI_SDK_PATH to it";

pub(super) fn build(project: &Project) -> Result<Built> {
    let bindgen = project.tool("wit-bindgen", "Run `cargo install wit-bindgen-cli@0.61.1`")?;
    let clang = find_clang(project)?;
    project.run(
        &bindgen,
        &["c", "wit", "--world", "probe", "--out-dir", "build"],
    )?;
    let sources = sources(project)?;
    let mut arguments = vec![
        "--target=wasm32-wasi",
        "-mexec-model=reactor",
        "-O2",
        "-Wall",
        "-Wl,--strip-debug",
        "-Ibuild",
        "-o",
        OUTPUT,
    ];
    arguments.extend(["build/probe.c", "build/probe_component_type.o"]);
    arguments.extend(sources.iter().map(String::as_str));
    project.run(&clang, &arguments)?;
    // It prints rules for make, which name each header.
    let mut arguments = vec!["--target=wasm32-wasi", "-Ibuild", "-MM"];
    arguments.extend(sources.iter().map(String::as_str));
    let words = shlex::split(&project.run(&clang, &arguments)?).unwrap_or_default();
    Ok(Built {
        inputs: words.into_iter().map(Into::into).collect(),
        ..Built::default()
    })
}

/// That of wasi-sdk, or else the first on PATH that can build for WebAssembly.
fn find_clang(project: &Project) -> Result<PathBuf> {
    let sdk = env::var_os("WASI_SDK_PATH").map(|sdk| Path::new(&sdk).join("bin/clang"));
    let names = ["clang".into()]
        .into_iter()
        .chain((16..=23).rev().map(|version| format!("clang-{version}")));
    // A clang can be there without the runtime for this target.
    let mut compilers = sdk
        .into_iter()
        .chain(names.filter_map(|name| project.tool(&name, "").ok()));
    let clang = compilers.find(|clang| {
        project.names_a_path(clang, &["--target=wasm32-wasi", "-print-libgcc-file-name"])
    });
    clang.ok_or_else(|| {
        Error::Usage(format!(
            "there is no clang for WebAssembly here. {INSTALL_CLANG}"
        ))
    })
}

/// The C files at the top of the project, in order.
fn sources(project: &Project) -> Result<Vec<String>> {
    let mut sources: Vec<String> = fs::read_dir(project.folder())
        .system_context("list the project")?
        .flatten()
        .map(|entry| format!("./{}", entry.file_name().to_string_lossy()))
        .filter(|name| name.ends_with(".c"))
        .collect();
    sources.sort();
    Ok(sources)
}
