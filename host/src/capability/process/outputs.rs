//! Telling what a command writes from what it is judged on.
//!
//! The system does not say who wrote a file. So this goes by its name, by whether git tracks it,
//! by whether it first appeared during a tick, and by when it changed.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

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

    /// Whether some command may have made the file.
    pub fn contains(&self, path: &str) -> bool {
        let has_name = has_name_of_report(path) || is_in_build_folder(path);
        if self.tracked.contains(path) {
            has_name && self.appeared.contains(path)
        } else {
            has_name || self.appeared.contains(path)
        }
    }

    /// Such output is no other command's input, so it does not matter which one wrote it.
    pub fn is_report(&self, path: &str) -> bool {
        self.contains(path) && has_name_of_report(path)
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

/// Whether a file last changed by that time. For one that is gone, its folder says.
pub(crate) fn changed_by(path: &Path, time: SystemTime) -> bool {
    let entry = path
        .ancestors()
        .find_map(|path| path.symlink_metadata().ok());
    entry.is_some_and(|entry| {
        let changed = Duration::new(entry.ctime().unsigned_abs(), entry.ctime_nsec() as u32);
        SystemTime::UNIX_EPOCH + changed <= time
    })
}

/// Only at the top: deeper down, `build` and `out` are as often the names of packages.
fn is_in_build_folder(path: &str) -> bool {
    path.split_once('/')
        .is_some_and(|(folder, _)| FOLDERS.contains(&folder))
}

fn has_name_of_report(path: &str) -> bool {
    let name = &path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, "txt"));
    let mut words = stem.split(|c: char| !c.is_alphabetic());
    EXTENSIONS.contains(&extension)
        || DATA.contains(&extension) && words.any(|word| WORDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::has_name_of_report;

    #[test]
    fn reports_have_such_names_and_sources_do_not() {
        for path in [
            "report.xml",
            "a/junit-1.xml",
            ".coverage",
            "build.log",
            "out",
        ] {
            assert!(has_name_of_report(path), "{path}");
        }
        for path in [
            "src/report.py",
            "pom.xml",
            "src/build/mod.rs",
            "layout.html",
            "data.json",
        ] {
            assert!(!has_name_of_report(path), "{path}");
        }
    }
}
