//! Contracts in a project that a stop at its top would not run.

use std::{collections::BTreeSet, path::Path};

use ignore::WalkBuilder;

use super::Note;
use crate::{Contract, ContractPath, Gate, contract::FILE_NAME, text::pattern::join};

/// One that is approved was meant to be enforced. Any other may be an example.
pub(super) fn uncovered(gate: &Gate, project: &Path, governing: &[ContractPath]) -> Vec<Note> {
    let mut covered = BTreeSet::from_iter(governing.iter().map(ToString::to_string));
    for contract in governing
        .iter()
        .filter_map(|path| Contract::load(path).ok())
    {
        let root = contract.root().to_string_lossy();
        covered.extend(contract.other_files().keys().map(|name| join(&root, name)));
    }
    let files = WalkBuilder::new(project)
        .filter_entry(|entry| {
            entry.file_name() != "node_modules" && !entry.path().join(".git").exists()
        })
        .build();
    let found = files
        .flatten()
        .filter(|entry| entry.file_name() == FILE_NAME);
    let mut paths =
        BTreeSet::from_iter(found.filter_map(|entry| Contract::locate(entry.path()).ok()));
    paths.retain(|path| !covered.contains(&**path));
    paths.iter().map(|path| note(gate, path, project)).collect()
}

fn note(gate: &Gate, path: &ContractPath, project: &Path) -> Note {
    let message = format!(
        "nothing covers {path}, so an agent that stops in {} is not held to it; \
         add its folder to `members` in a {FILE_NAME} there",
        project.display()
    );
    if gate.has_approval(path) {
        Note::Bad(message)
    } else {
        Note::Beware(message)
    }
}
