//! Telling what a command writes from what it is judged on.
//!
//! The system does not say who wrote a file. So a file counts as output if it first appeared
//! during an earlier tick, or if git does not track it and it has the name of one.

use std::{collections::BTreeSet, fs, path::PathBuf};

use crate::{
    capability::{World, git::Repository},
    record::Digest,
    system::file,
    text,
};

const FOLDERS: [&str; 9] = [
    "build",
    "coverage",
    "dist",
    "htmlcov",
    "logs",
    "out",
    "reports",
    "target",
    "test-results",
];
const EXTENSIONS: [&str; 9] = [
    "coverage",
    "eslintcache",
    "lcov",
    "log",
    "out",
    "sarif",
    "tap",
    "trx",
    "tsbuildinfo",
];
/// One of these words, in the name of a file with one of these extensions.
const WORDS: [&str; 11] = [
    "cov", "coverage", "junit", "lcov", "log", "out", "output", "report", "reports", "result",
    "results",
];
const DATA: [&str; 7] = ["csv", "html", "info", "json", "jsonl", "txt", "xml"];
const MAX_REMEMBERED: usize = 100_000;

pub(crate) struct Outputs {
    /// In the state folder, out of a probe's reach.
    note: PathBuf,
    appeared: BTreeSet<String>,
    tracked: BTreeSet<String>,
}

impl Outputs {
    pub async fn recall(world: &World) -> Self {
        let root = world.root.path();
        let name = Digest::of(root.as_os_str().as_encoded_bytes());
        let note = world.access.state.notes().join(format!("outputs-{name}"));
        let appeared = fs::read(&note)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        let tracked = match Repository::find(root) {
            Some(repository) => {
                let files = repository.tracked().await.unwrap_or_default();
                repository.paths_from(root, &files).collect()
            }
            None => BTreeSet::new(),
        };
        Self {
            note,
            appeared: appeared.unwrap_or_default(),
            tracked,
        }
    }

    pub fn contains(&self, path: &str) -> bool {
        self.appeared.contains(path) || has_name_of_output(path) && !self.tracked.contains(path)
    }

    /// For later ticks. The note is a cache, so failing to keep it is no error.
    pub fn remember(&self, appeared: &BTreeSet<String>) {
        let all: Vec<_> = appeared
            .union(&self.appeared)
            .take(MAX_REMEMBERED)
            .collect();
        if let Err(error) = file::overwrite_private(&self.note, text::json(&all).as_bytes()) {
            tracing::debug!(%error, "the outputs were not noted");
        }
    }
}

fn has_name_of_output(path: &str) -> bool {
    let path = path.to_lowercase();
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, "txt"));
    let mut words = stem.split(|c: char| !c.is_alphabetic());
    // Deeper down, `build` and `out` are as often the names of packages.
    FOLDERS.contains(&folder.split('/').next().unwrap_or_default())
        || EXTENSIONS.contains(&extension)
        || DATA.contains(&extension) && words.any(|word| WORDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::has_name_of_output;

    #[test]
    fn reports_have_such_names_and_sources_do_not() {
        for path in [
            "report.xml",
            "a/junit-1.xml",
            ".coverage",
            "build.log",
            "dist/a.js",
            "out",
        ] {
            assert!(has_name_of_output(path), "{path}");
        }
        for path in [
            "src/report.py",
            "pom.xml",
            "src/build/mod.rs",
            "layout.html",
            "data.json",
        ] {
            assert!(!has_name_of_output(path), "{path}");
        }
    }
}
