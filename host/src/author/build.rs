//! Building a probe with its language's own toolchain.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};

use super::{COMPONENT, Language, scaffold};
use crate::{Error, Result, error::SystemContext, system::file};

const INSTALL_CLANG: &str = "On Debian or Ubuntu: \
    `apt install clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32`. \
    Elsewhere, unpack wasi-sdk and set WASI_SDK_PATH to it";
const INSTALL_JCO: &str =
    "Run `npm install --global @bytecodealliance/jco@1.42 @bytecodealliance/componentize-js`";
const RUST_TARGETS: [&str; 2] = ["wasm32-wasip2", "wasm32-unknown-unknown"];

/// Writes the project's `probe.wasm`, and gives its path.
pub(crate) fn build(project: &Path) -> Result<PathBuf> {
    let language = Language::of(project)?;
    let project = Project(
        project
            .canonicalize()
            .system_context(format_args!("open {}", project.display()))?,
    );
    scaffold::add_support(&project.0, language)?;
    fs::create_dir_all(project.0.join("build")).system_context("make the build folder")?;
    let built = project.0.join(match language {
        Language::Rust => project.rust()?,
        Language::Python => project.python()?,
        Language::Js => project.js()?,
        Language::C => project.c()?,
    });
    let mut bytes = fs::read(&built).system_context(format_args!("read {}", built.display()))?;
    if bytes.starts_with(b"\0asm\x01\0\0\0") {
        bytes = wrap(&bytes).map_err(|error| {
            Error::Usage(format!(
                "{} cannot be made a component: {error:#}",
                built.display()
            ))
        })?;
    }
    let component = project.0.join(COMPONENT);
    file::replace(&component, &bytes)
        .system_context(format_args!("write {}", component.display()))?;
    Ok(component)
}

/// From a core module to a component. The adapter is left out unless libc needs it.
fn wrap(module: &[u8]) -> anyhow::Result<Vec<u8>> {
    let encoder = wit_component::ComponentEncoder::default()
        .validate(true)
        .module(module)?;
    encoder
        .adapter(
            WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME,
            WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
        )?
        .encode()
}

struct Project(PathBuf);

impl Project {
    fn rust(&self) -> Result<PathBuf> {
        let install = "Install Rust from https://rustup.rs";
        let cargo = self.tool("cargo", install)?;
        let rustc = match env::var_os("RUSTC") {
            Some(rustc) => rustc.into(),
            None => self.tool("rustc", install)?,
        };
        let installed = RUST_TARGETS.into_iter().find(|target| {
            self.names_a_path(&rustc, &["--print", "target-libdir", "--target", target])
        });
        let Some(target) = installed else {
            return Err(Error::Usage(
                "Rust has no WebAssembly target here. Run `rustup target add wasm32-wasip2`".into(),
            ));
        };
        let messages = self.run(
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
        let messages = messages
            .lines()
            .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        let files = messages.flat_map(|message| {
            serde_json::from_value::<Vec<PathBuf>>(message["filenames"].clone()).unwrap_or_default()
        });
        let last = files.rev().find(|file| {
            file.extension()
                .is_some_and(|extension| extension == "wasm")
        });
        let advice = "add `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml";
        last.ok_or_else(|| Error::Usage(format!("cargo built no .wasm; {advice}")))
    }

    fn python(&self) -> Result<PathBuf> {
        let tool = self.tool(
            "componentize-py",
            "Run `pip install 'componentize-py==0.25.*'`",
        )?;
        let world = ["--quiet", "--wit-path", "wit", "--world", "probe"];
        // For editors and type checkers. The component has its own copy.
        let _ = fs::remove_dir_all(self.0.join("build/bindings"));
        self.run(
            &tool,
            &[&world[..], &["bindings", "build/bindings"]].concat(),
        )?;
        self.run(
            &tool,
            &[
                &world[..],
                &["componentize", "probe", "--output", "build/probe.wasm"],
            ]
            .concat(),
        )?;
        Ok("build/probe.wasm".into())
    }

    fn js(&self) -> Result<PathBuf> {
        let tool = self.tool("jco", INSTALL_JCO)?;
        // Otherwise the bundler warns of each host import.
        fs::write(
            self.0.join("build/bundle.config.mjs"),
            "export default { external: [/^donegate:/] };\n",
        )
        .system_context("write the bundler's settings")?;
        self.run(
            &tool,
            &["guest-types", "wit", "--quiet", "--out-dir", "build/types"],
        )?;
        self.run(
            &tool,
            &[
                "componentize",
                "probe.js",
                "--bundle",
                "--bundle-config",
                "build/bundle.config.mjs",
                "--wit",
                "wit",
                "--world-name",
                "probe",
                "--disable",
                "fetch-event",
                "--out",
                "build/probe.wasm",
            ],
        )?;
        Ok("build/probe.wasm".into())
    }

    fn c(&self) -> Result<PathBuf> {
        let bindgen = self.tool("wit-bindgen", "Run `cargo install wit-bindgen-cli@0.61.1`")?;
        let sdk = env::var_os("WASI_SDK_PATH").map(|sdk| Path::new(&sdk).join("bin/clang"));
        let names = ["clang".into()]
            .into_iter()
            .chain((16..=23).rev().map(|version| format!("clang-{version}")));
        // A clang can be there without the runtime for this target.
        let mut compilers = sdk
            .into_iter()
            .chain(names.filter_map(|name| self.tool(&name, "").ok()));
        let clang = compilers.find(|clang| {
            self.names_a_path(clang, &["--target=wasm32-wasi", "-print-libgcc-file-name"])
        });
        let clang = clang.ok_or_else(|| {
            Error::Usage(format!(
                "there is no clang for WebAssembly here. {INSTALL_CLANG}"
            ))
        })?;

        self.run(
            &bindgen,
            &["c", "wit", "--world", "probe", "--out-dir", "build"],
        )?;
        let own = fs::read_dir(&self.0)
            .system_context("list the project")?
            .flatten()
            .map(|entry| format!("./{}", entry.file_name().to_string_lossy()));
        let mut sources: Vec<String> = own.filter(|name| name.ends_with(".c")).collect();
        sources.sort();
        let mut arguments = vec![
            "--target=wasm32-wasi",
            "-mexec-model=reactor",
            "-O2",
            "-Wall",
            "-Wl,--strip-debug",
            "-Ibuild",
            "-o",
            "build/probe.wasm",
        ];
        arguments.extend(
            ["build/probe.c", "build/probe_component_type.o"]
                .into_iter()
                .chain(sources.iter().map(String::as_str)),
        );
        self.run(&clang, &arguments)?;
        Ok("build/probe.wasm".into())
    }

    /// Looks in the project's own tool folders, and then on PATH.
    fn tool(&self, name: &str, install: &str) -> Result<PathBuf> {
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = ["node_modules/.bin", ".venv/bin"]
            .map(|folder| self.0.join(folder))
            .into_iter()
            .chain(env::split_paths(&path));
        let found = folders
            .map(|folder| folder.join(name))
            .find(|tool| tool.is_file())
            .and_then(|tool| std::path::absolute(tool).ok());
        found.ok_or_else(|| Error::Usage(format!("`{name}` is not on PATH. {install}")))
    }

    fn names_a_path(&self, tool: &Path, arguments: &[&str]) -> bool {
        let output = Command::new(tool)
            .args(arguments)
            .current_dir(&self.0)
            .output();
        output
            .is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).exists())
    }

    /// The tool's complaints go straight to the author.
    fn run(&self, tool: &Path, arguments: &[&str]) -> Result<String> {
        let output = Command::new(tool)
            .args(arguments)
            .current_dir(&self.0)
            .stderr(Stdio::inherit())
            .output()
            .system_context(format_args!("run {}", tool.display()))?;
        if !output.status.success() {
            return Err(Error::Refused(format!(
                "{} failed ({}); its messages are above",
                tool.display(),
                output.status
            )));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}
