//! Public conformance suites, from a folder of `FORMAT/accept/*` and `FORMAT/reject/*`.

use std::path::{Path, PathBuf};

use crate::support::Project;

const ACCEPT: (&str, &str) = ("accept", "pass");
const REJECT: (&str, &str) = ("reject", "fail");

/// The folders that each format must have, with the status of the files in them.
const SUITES: [(&str, &[(&str, &str)]); 6] = [
    ("json", &[ACCEPT, REJECT]),
    ("toml", &[ACCEPT, REJECT]),
    ("yaml", &[ACCEPT, REJECT]),
    ("xml", &[ACCEPT, REJECT]),
    ("csv", &[ACCEPT]),
    ("svg", &[ACCEPT]),
];

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty(), "{} is empty", folder.display());
    files
}

#[test]
#[ignore = "needs DONEGATE_CORPORA, a folder of conformance suites"]
fn every_file_gets_its_listed_answer() {
    let corpora = std::path::absolute(std::env::var("DONEGATE_CORPORA").unwrap()).unwrap();
    for (format, folders) in SUITES {
        let (probe, options) = match format {
            "svg" => ("svg-parse", String::new()),
            "json" => ("file-parse", ", format = 'json', min_bytes = 0, duplicate_keys = 'allow'".into()),
            _ => ("file-parse", format!(", format = '{format}', min_bytes = 0")),
        };
        let mut cases = Vec::new();
        for (folder, status) in folders {
            let files = files_in(&corpora.join(format).join(folder));
            cases.extend(files.iter().map(|path| (format!("path = {path:?}{options}"), *status)));
        }
        Project::new().cases(probe, &cases);
        println!("{format}: all {}", cases.len());
    }
}
