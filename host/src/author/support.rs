//! The files of a probe project that are ours: the WIT, and the language's helper. A project has
//! its own copy, so that it builds anywhere, and the same way after an upgrade.

use std::{fs, path::Path};

use super::Language;
use crate::{Result, system::file};

/// A path in the project, and its text.
pub(super) type File = (&'static str, &'static str);

macro_rules! template {
    ($path:expr) => {
        include_str!(concat!("../../templates/", $path))
    };
}
pub(super) use template;

/// Templates in one folder, and the folder of the project that they go to.
macro_rules! templates {
    ($from:literal => $to:literal: $($name:literal),*) => {
        [$((concat!($to, $name), template!(concat!($from, $name)))),*]
    };
}

const WIT: File = ("wit/probe.wit", include_str!("../../wit/probe.wit"));
const RUST: &[File] = &templates!["rust/sdk-src/" => "sdk/src/":
    "lib.rs", "bindings.rs", "capture.rs", "expect.rs", "expect/records.rs", "expect/tally.rs",
    "fake/calls.rs", "fake/files.rs",
    "fake/mod.rs", "files.rs", "finding.rs", "git.rs", "glue.rs", "http.rs", "matcher.rs",
    "options.rs", "process.rs", "query/filter.rs", "query/mod.rs", "query/read.rs",
    "query/records.rs", "review.rs",
    "sql.rs", "text.rs", "typing.rs", "value.rs", "workspace.rs"
];
const RUST_CRATE: &[File] = &[
    ("sdk/Cargo.toml", template!("rust/sdk-manifest.toml")),
    ("sdk/wit/probe.wit", WIT.1),
];
const PYTHON: &[File] = &templates!["python/" => "":
    "donegate_probe.py", "donegate_fake.py", "donegate_library.py", "donegate_urllib.py"
];
const JS: &[File] = &templates!["js/" => "":
    "donegate-probe.js", "donegate-fake.js", "donegate-fetch.js", "donegate-host.js"
];
const GO: &[File] = &templates!["go/donegate/" => "donegate/":
    "probe.go", "abi.go", "call.go", "files.go", "git.go", "http.go", "imports.s", "process.go",
    "schema.go", "sql.go", "transport.go", "workspace.go"
];
const C: &[File] = &templates!["c/" => "": "donegate.h"];

/// The first file stands for them all.
fn helper(project: &Path, language: Language) -> Vec<File> {
    match language {
        Language::Rust if uses_copied_sdk(project) => [RUST, RUST_CRATE].concat(),
        Language::Rust => Vec::new(),
        Language::Python => PYTHON.into(),
        Language::Js | Language::Ts => JS.into(),
        Language::Go => GO.into(),
        Language::C => C.into(),
    }
}

fn uses_copied_sdk(project: &Path) -> bool {
    fs::read_to_string(project.join("Cargo.toml")).is_ok_and(|text| text.contains("\"sdk\""))
}

/// Gives a project that has no helper this release's, with its WIT. A helper of another release
/// is left as it is.
pub(super) fn add(project: &Path, language: Language) -> Result<()> {
    let mut files = helper(project, language);
    let is_new = files
        .first()
        .is_some_and(|(name, _)| !project.join(name).exists());
    let is_outdated = !is_new && files.first().is_some_and(|main| !is_current(project, main));
    if is_outdated {
        files.clear();
    }
    files.push(WIT);
    for (name, text) in files {
        let path = project.join(name);
        if is_new || !path.exists() {
            file::save(&path, text)?;
        }
    }
    Ok(())
}

/// Advice, if the project's helper is not this release's.
pub(crate) fn why_outdated(project: &Path) -> Option<String> {
    let files = helper(project, Language::of(project).ok()?);
    let (differing, _) = files.iter().find(|file| !is_current(project, file))?;
    Some(format!(
        "{differing} is not this release's; to update the helper and the WIT, \
         delete {} and build again",
        files[0].0
    ))
}

fn is_current(project: &Path, (name, text): &File) -> bool {
    // Git may have changed the line ends.
    fs::read_to_string(project.join(name)).is_ok_and(|theirs| theirs.lines().eq(text.lines()))
}
