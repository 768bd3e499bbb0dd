//! How often in a row one conversation has been blocked. Some harnesses have no
//! cap of their own, and would loop for ever on work that cannot be finished.

use std::{fs, os::unix::fs::MetadataExt, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Settings, Stop};
use crate::{
    record::Digest,
    system::{State, file},
    text,
};

pub(super) struct Budget {
    /// In the state folder, and then a fallback: a broken state folder is one of the things that block.
    files: Vec<PathBuf>,
    occasion: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Spent {
    blocks: u32,
    /// The last block told the agent to report a blocked verdict.
    told_to_report: bool,
    occasion: Option<String>,
}

impl Budget {
    /// Hooks for different contracts keep apart, or one that passes would refill another's budget.
    pub fn open(stop: &Stop, settings: &Settings) -> Self {
        let home = State::default_folder().unwrap_or_default();
        let server = settings
            .server
            .as_ref()
            .map(|server| (&server.address, &server.name));
        let name = Digest::of(format!(
            "{:?}",
            (
                &home,
                &stop.conversation,
                &settings.contract,
                &settings.vars,
                server
            )
        ))
        .to_string();
        let fallback = std::env::temp_dir().join(format!(
            "donegate-hooks-{}",
            rustix::process::geteuid().as_raw()
        ));
        let folders = [
            Some(home.join("hooks")).filter(|_| !home.as_os_str().is_empty()),
            Some(fallback),
        ];
        Self {
            files: folders
                .into_iter()
                .flatten()
                .map(|folder| folder.join(&name))
                .collect(),
            occasion: stop.occasion.clone(),
        }
    }

    /// Whether this stop may be blocked. If the count cannot be kept, it always may.
    pub fn spend(&mut self, limit: u32, is_blocked: bool) -> bool {
        let read = |file: &PathBuf| {
            serde_json::from_slice::<Spent>(&fs::read(file).ok().filter(|_| is_ours(file))?).ok()
        };
        let spent = self
            .files
            .iter()
            .filter_map(read)
            .max_by_key(|spent| spent.blocks)
            .unwrap_or_default();
        if spent.occasion.is_some() && spent.occasion == self.occasion {
            return true;
        }
        if spent.blocks >= limit || is_blocked && spent.told_to_report {
            return false;
        }
        let spent = text::json(&Spent {
            blocks: spent.blocks + 1,
            told_to_report: is_blocked,
            occasion: self.occasion.take(),
        });
        let write = |file: &PathBuf| {
            file.parent()
                .is_some_and(|folder| file::create_private(folder).is_ok())
                && is_ours(file)
                && fs::write(file, &spent).is_ok()
        };
        let _ = self.files.iter().any(write);
        true
    }

    pub fn reset(&self) {
        for file in &self.files {
            let _ = fs::remove_file(file);
        }
    }
}

/// The fallback is in a folder where another user could have got in first.
fn is_ours(file: &std::path::Path) -> bool {
    file.parent()
        .and_then(|folder| folder.symlink_metadata().ok())
        .is_some_and(|folder| folder.uid() == rustix::process::geteuid().as_raw())
}
