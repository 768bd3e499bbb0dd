//! `cargo xtask probes` rebuilds the committed components, byte for byte the
//! same on any machine. With `--check`, it compares instead of writing.

mod sources;

use std::{
    env,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

const RUST: &str = "1.96.0";
const TARGET: &str = "wasm32-unknown-unknown";
const BUILTINS: [&str; 11] = [
    "command",
    "db-length",
    "file-parse",
    "git-remote",
    "http-head",
    "quotes",
    "red-green",
    "svg-parse",
    "tests",
    "text-search",
    "tool-log",
];

fn main() -> Result<()> {
    let check = match env::args().skip(1).collect::<Vec<_>>().join(" ").as_str() {
        "probes" => false,
        "probes --check" => true,
        _ => bail!("usage: cargo xtask probes [--check]"),
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    let built = build(&root)?;

    let mut manifest = format!(
        "# Written by `cargo xtask probes`.\nrust = \"{RUST}\"\nsources = \"{}\"\n\n[sha256]\n",
        sources::digest(&root)?
    );
    let mut outputs = vec![("tests/guests/hazards.wasm".to_owned(), component(&built, "hazards")?)];
    for name in BUILTINS {
        let bytes = component(&built, name)?;
        writeln!(manifest, "{name} = \"{}\"", hex::encode(Sha256::digest(&bytes)))?;
        outputs.push((format!("host/builtin/{name}.wasm"), bytes));
    }
    outputs.push(("host/builtin/manifest.toml".into(), manifest.into_bytes()));

    for (path, bytes) in outputs {
        if fs::read(root.join(&path)).is_ok_and(|committed| committed == bytes) {
            continue;
        }
        ensure!(!check, "{path} is not what its source builds to; run `cargo xtask probes`");
        println!("{path}: {} KiB", bytes.len() / 1024);
        fs::write(root.join(path), bytes)?;
    }
    Ok(())
}

/// The pinned toolchain's folder: `$DONEGATE_GUEST_RUST`, else rustup's.
fn toolchain() -> Result<PathBuf> {
    let install = format!(
        "install it with `rustup toolchain install {RUST} --target {TARGET}`, or set DONEGATE_GUEST_RUST to its folder"
    );
    let folder = match env::var_os("DONEGATE_GUEST_RUST") {
        Some(folder) => folder.into(),
        None => PathBuf::from(
            output(Command::new("rustup").args(["run", RUST, "rustc", "--print", "sysroot"]))
                .context(install.clone())?,
        ),
    };
    let version = output(Command::new(folder.join("bin/rustc")).arg("--version"))?;
    ensure!(version.starts_with(&format!("rustc {RUST} ")), "probes need Rust {RUST}, not {version}; {install}");
    Ok(folder)
}

fn build(root: &Path) -> Result<PathBuf> {
    let toolchain = toolchain()?;
    let target = root.join("target/guests");
    let cargo_home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")))
        .context("no CARGO_HOME")?;
    // `file-parse` has the backend, and says why.
    let mut flags = vec!["--cfg=getrandom_backend=\"custom\"".to_owned()];
    // For the `heap` crate.
    flags.push(format!("-Clink-arg=--initial-heap={}", 128 << 10));
    // Panic messages hold source paths, which differ from machine to machine.
    flags.push(format!("--remap-path-prefix={}=.", root.display()));
    for registry in fs::read_dir(cargo_home.join("registry/src"))? {
        flags.push(format!("--remap-path-prefix={}=crates", registry?.path().display()));
    }
    // With the `rust-src` component installed, paths into the standard library are local too.
    let version = output(Command::new(toolchain.join("bin/rustc")).arg("-vV"))?;
    let commit =
        version.lines().find_map(|line| line.strip_prefix("commit-hash: ")).context("rustc names no commit")?;
    flags.push(format!("--remap-path-prefix={}/lib/rustlib/src/rust=/rustc/{commit}", toolchain.display()));
    let status = Command::new(toolchain.join("bin/cargo"))
        .args([
            "build",
            "--release",
            "--locked",
            "--workspace",
            "--exclude",
            "xtask",
            "--target",
            TARGET,
            "--target-dir",
        ])
        .arg(&target)
        .current_dir(root.join("probes"))
        .env("RUSTC", toolchain.join("bin/rustc"))
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1F"))
        .status()?;
    ensure!(status.success(), "the probes did not build");
    Ok(target.join(TARGET).join("release"))
}

fn component(built: &Path, name: &str) -> Result<Vec<u8>> {
    let module = fs::read(built.join(name.replace('-', "_")).with_extension("wasm"))?;
    wit_component::ComponentEncoder::default().validate(true).module(&module)?.encode()
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().into())
}
