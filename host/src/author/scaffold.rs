//! A new probe project.

use std::path::Path;

use super::{
    Language,
    support::{self, File, template},
};
use crate::{Error, Result, system::file};

const COMMON: &[File] = &[
    ("done.toml", template!("common/done.toml")),
    (".gitignore", template!("common/gitignore")),
    ("tests/cases.toml", template!("common/cases.toml")),
    ("tests/fixtures/good.md", "# A title\n\nSome text.\n"),
    ("tests/fixtures/bad.md", "Just some text.\n"),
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
    let name = name(project);
    for (path, text) in COMMON.iter().chain(sources(language)) {
        file::save(&project.join(path), text.replace(PLACEHOLDER, &name))?;
    }
    support::add(project, language)
}

fn sources(language: Language) -> &'static [File] {
    match language {
        Language::Rust => &[
            ("Cargo.toml", template!("rust/manifest.toml")),
            ("src/lib.rs", template!("rust/lib.rs")),
        ],
        Language::Python => &[
            ("probe.py", template!("python/probe.py")),
            ("tests/test_probe.py", template!("python/test_probe.py")),
        ],
        Language::Js => &[
            ("probe.js", template!("js/probe.js")),
            ("package.json", template!("js/package.json")),
            ("tests/probe.test.js", template!("js/probe.test.js")),
        ],
        Language::Ts => &[
            ("probe.ts", template!("ts/probe.ts")),
            ("package.json", template!("js/package.json")),
            ("tsconfig.json", template!("ts/tsconfig.json")),
        ],
        Language::Go => &[
            ("go.mod", template!("go/manifest.mod")),
            ("probe.go", template!("go/probe.go")),
        ],
        Language::C => &[("probe.c", template!("c/probe.c"))],
    }
}

/// A fresh repository counts as empty.
fn is_empty(folder: &Path) -> bool {
    let Ok(mut entries) = folder.read_dir() else {
        return false;
    };
    entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git"))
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
