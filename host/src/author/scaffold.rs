//! A new probe project. It has its own copy of the WIT and the SDK, so that it
//! builds anywhere, and against the interface of the binary that wrote it.

use std::{fs, io, path::Path};

use super::Language;
use crate::{Error, Result, error::SystemContext};

/// A path in the project, and its text.
type File = (&'static str, &'static str);

macro_rules! template {
    ($path:expr) => {
        include_str!(concat!("../../templates/", $path))
    };
}

macro_rules! sdk_sources {
    ($($name:literal),*) => {
        &[$((
            concat!("sdk/src/", $name, ".rs"),
            template!(concat!("rust/sdk-src/", $name, ".rs")),
        )),*]
    };
}

const WIT: &str = include_str!("../../wit/probe.wit");
const SDK_SOURCES: &[File] = sdk_sources![
    "bindings",
    "capture",
    "expect",
    "files",
    "finding",
    "git",
    "glue",
    "http",
    "lib",
    "matcher",
    "options",
    "process",
    "query/filter",
    "query/mod",
    "query/read",
    "review",
    "sql",
    "text",
    "typing",
    "value",
    "workspace"
];
/// The templates are working probes under this name.
const PLACEHOLDER: &str = "my-probe";
/// Cargo would take a project with one of these names for something else.
const TAKEN_NAMES: [&str; 6] = ["donegate-probe", "serde", "schemars", "std", "core", "test"];

pub(crate) fn create(project: &Path, language: Language) -> Result<()> {
    if project.exists() && !is_empty(project) {
        return Err(Error::Usage(format!(
            "{} is not empty; name a new folder",
            project.display()
        )));
    }
    let mut files = vec![
        ("done.toml", template!("common/done.toml")),
        (".gitignore", template!("common/gitignore")),
        ("tests/cases.toml", template!("common/cases.toml")),
        ("tests/fixtures/good.md", "# A title\n\nSome text.\n"),
        ("tests/fixtures/bad.md", "Just some text.\n"),
    ];
    files.extend(match language {
        Language::Rust => vec![
            ("Cargo.toml", template!("rust/manifest.toml")),
            ("src/lib.rs", template!("rust/lib.rs")),
        ],
        Language::Python => vec![("probe.py", template!("python/probe.py"))],
        Language::Js => vec![
            ("probe.js", template!("js/probe.js")),
            ("package.json", template!("js/package.json")),
        ],
        Language::C => vec![("probe.c", template!("c/probe.c"))],
    });
    write_missing(project, &files, &name(project))?;
    add_support(project, language)
}

/// A fresh repository counts as empty.
fn is_empty(folder: &Path) -> bool {
    let Ok(mut entries) = folder.read_dir() else {
        return false;
    };
    entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git"))
}

/// Writes the files that are ours and not the author's, where they are missing.
pub(super) fn add_support(project: &Path, language: Language) -> Result<()> {
    let mut files = vec![("wit/probe.wit", WIT)];
    match language {
        Language::Rust if uses_copied_sdk(project) => {
            files.push(("sdk/Cargo.toml", template!("rust/sdk-manifest.toml")));
            files.push(("sdk/wit/probe.wit", WIT));
            files.extend(SDK_SOURCES);
        }
        Language::Rust => {}
        Language::Python => {
            files.push(("donegate_probe.py", template!("python/donegate_probe.py")))
        }
        Language::Js => files.push(("donegate-probe.js", template!("js/donegate-probe.js"))),
        Language::C => files.push(("donegate.h", template!("c/donegate.h"))),
    }
    write_missing(project, &files, PLACEHOLDER)
}

fn uses_copied_sdk(project: &Path) -> bool {
    fs::read_to_string(project.join("Cargo.toml")).is_ok_and(|text| text.contains("\"sdk\""))
}

fn write_missing(project: &Path, files: &[File], name: &str) -> Result<()> {
    for (path, text) in files {
        let path = project.join(path);
        if !path.exists() {
            write(&path, &text.replace(PLACEHOLDER, name))
                .system_context(format_args!("write {}", path.display()))?;
        }
    }
    Ok(())
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, text)
}

/// The folder's name, in a form that every language takes.
fn name(project: &Path) -> String {
    let project = std::path::absolute(project).unwrap_or_default();
    let folder = project
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let mut words: Vec<&str> = folder
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let name = words.join("-");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || TAKEN_NAMES.contains(&&*name) {
        words.insert(0, "probe");
    }
    words.join("-")
}
