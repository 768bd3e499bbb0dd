//! Tools for people who write probes and contracts.

pub(crate) mod build;
pub(crate) mod cases;
pub(crate) mod init;
pub(crate) mod lock;
pub(crate) mod scaffold;
pub(crate) mod schema;
pub(crate) mod support;
pub(crate) mod trial;

use std::path::Path;

use crate::{Error, Result};

/// What `probe build` writes, in the project's folder.
pub(crate) const COMPONENT: &str = "probe.wasm";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Language {
    Rust,
    Python,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "typescript")]
    Ts,
    #[value(alias = "golang")]
    Go,
    C,
}

impl Language {
    /// The first of these files that a project has gives its language.
    const MARKS: [(&str, Self); 6] = [
        ("Cargo.toml", Self::Rust),
        ("probe.py", Self::Python),
        ("probe.js", Self::Js),
        ("probe.c", Self::C),
        ("probe.ts", Self::Ts),
        ("go.mod", Self::Go),
    ];

    fn of(project: &Path) -> Result<Self> {
        let mut marks = Self::MARKS.into_iter();
        let found = marks.find(|(file, _)| project.join(file).exists());
        found.map(|(_, language)| language).ok_or_else(|| {
            Error::Usage(format!(
                "{} has no Cargo.toml, probe.py, probe.js, probe.ts, go.mod or probe.c; \
                 `donegate probe new` starts a probe",
                project.display()
            ))
        })
    }
}
