//! Tools for people who write probes and contracts.

pub(crate) mod build;
pub(crate) mod cases;
pub(crate) mod init;
pub(crate) mod scaffold;
pub(crate) mod schema;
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
    C,
}

impl Language {
    fn of(project: &Path) -> Result<Self> {
        let marks = [
            ("Cargo.toml", Self::Rust),
            ("probe.py", Self::Python),
            ("probe.js", Self::Js),
            ("probe.c", Self::C),
        ];
        let found = marks
            .into_iter()
            .find(|(file, _)| project.join(file).exists())
            .map(|(_, language)| language);
        found.ok_or_else(|| {
            Error::Usage(format!(
                "{} has no Cargo.toml, probe.py, probe.js or probe.c; \
                 `donegate probe new` starts a probe",
                project.display()
            ))
        })
    }
}
