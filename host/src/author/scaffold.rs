//! A new probe project. It has its own copy of the WIT and the SDK, so that it
//! builds anywhere, and against the interface of the binary that wrote it.

use std::{fs, path::Path};

use super::Language;
use crate::{Error, Result, error::SystemContext};

type Files = Vec<(&'static str, &'static str)>;

macro_rules! template {
    ($path:expr) => {
        include_str!(concat!("../../templates/", $path))
    };
}

macro_rules! sdk_sources {
    ($($name:literal)*) => { [$((concat!("sdk/src/", $name, ".rs"), template!(concat!("rust/sdk-src/", $name, ".rs")))),*] };
}

const WIT: &str = include_str!("../../wit/probe.wit");
/// The templates are working probes under this name.
const PLACEHOLDER: &str = "my-probe";

pub(crate) fn create(project: &Path, language: Language) -> Result<()> {
    if project.exists()
        && !project.read_dir().is_ok_and(|mut entries| {
            entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git"))
        })
    {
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
        Language::Rust => {
            vec![
                ("Cargo.toml", template!("rust/manifest.toml")),
                ("src/lib.rs", template!("rust/lib.rs")),
            ]
        }
        Language::Python => vec![("probe.py", template!("python/probe.py"))],
        Language::Js => vec![
            ("probe.js", template!("js/probe.js")),
            ("package.json", template!("js/package.json")),
        ],
        Language::C => vec![("probe.c", template!("c/probe.c"))],
    });
    write_missing(project, files, &name(project))?;
    add_support(project, language)
}

/// Writes the files that are ours and not the author's, where they are missing.
pub(super) fn add_support(project: &Path, language: Language) -> Result<()> {
    let mut files = vec![("wit/probe.wit", WIT)];
    match language {
        Language::Rust
            if fs::read_to_string(project.join("Cargo.toml"))
                .is_ok_and(|manifest| manifest.contains("\"sdk\"")) =>
        {
            files.extend([
                ("sdk/Cargo.toml", template!("rust/sdk-manifest.toml")),
                ("sdk/wit/probe.wit", WIT),
            ]);
            files.extend(sdk_sources!("bindings" "expect" "files" "finding" "git" "glue" "http" "lib" "matcher" "options" "process" "sql" "text"));
        }
        Language::Rust => {}
        Language::Python => {
            files.push(("donegate_probe.py", template!("python/donegate_probe.py")))
        }
        Language::Js => files.push(("donegate-probe.js", template!("js/donegate-probe.js"))),
        Language::C => files.push(("donegate.h", template!("c/donegate.h"))),
    }
    write_missing(project, files, PLACEHOLDER)
}

fn write_missing(project: &Path, files: Files, name: &str) -> Result<()> {
    for (path, text) in files
        .into_iter()
        .map(|(path, text)| (project.join(path), text))
        .filter(|(path, _)| !path.exists())
    {
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(project))
                .and_then(|()| fs::write(&path, text.replace(PLACEHOLDER, name)))
        };
        write().system_context(format_args!("write {}", path.display()))?;
    }
    Ok(())
}

/// The folder's name, in a form that every language takes.
fn name(project: &Path) -> String {
    let folder = std::path::absolute(project)
        .unwrap_or_default()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let name = folder
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    match name.starts_with(|c: char| c.is_ascii_alphabetic())
        && !["donegate-probe", "serde", "schemars", "std", "core", "test"].contains(&name.as_str())
    {
        true => name,
        false => format!("probe-{name}").trim_end_matches('-').into(),
    }
}
