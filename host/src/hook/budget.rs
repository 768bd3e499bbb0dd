//! How often in a row one conversation has been blocked. Some harnesses have no
//! cap of their own, and would loop for ever on work that cannot be finished.

use std::{
    fmt::Debug,
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use rustix::process::geteuid;
use serde::{Deserialize, Serialize};

use super::{Cause, Options, payload::Stop};
use crate::{
    record::Digest,
    system::{State, file},
    text,
};

pub(crate) struct Budget {
    /// In the state folder, and then a fallback: a broken state folder is one of
    /// the things that block.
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
    pub(super) fn of_hook(stop: &Stop, options: &Options) -> Self {
        let server = options
            .server
            .as_ref()
            .map(|server| (&server.address, &server.name));
        Self {
            occasion: stop.occasion.clone(),
            ..Self::of(&(stop.key(), &options.contract, &options.vars, server))
        }
    }

    /// `whose` is all that tells it from another.
    pub fn of(whose: &impl Debug) -> Self {
        let home = State::default_folder().unwrap_or_default();
        let name = Digest::of(format!("{home:?} {whose:?}")).to_string();
        let mut files = Vec::new();
        if !home.as_os_str().is_empty() {
            files.push(home.join("hooks").join(&name));
        }
        let fallback = format!("donegate-hooks-{}", geteuid().as_raw());
        files.push(std::env::temp_dir().join(fallback).join(&name));
        Self {
            files,
            occasion: None,
        }
    }

    /// Whether this stop may be blocked. If the count cannot be kept, it always may.
    pub fn spend(&self, limit: u32, cause: Cause) -> bool {
        let counts = self.files.iter().filter_map(|file| read(file));
        let spent = counts.max_by_key(|spent| spent.blocks).unwrap_or_default();
        if spent.occasion.is_some() && spent.occasion == self.occasion {
            return true;
        }
        // The agent is told once to report a blocked verdict, since it can do no more.
        let must_report = cause != Cause::Unmet;
        if spent.blocks >= limit || must_report && spent.told_to_report {
            return false;
        }
        let spent = Spent {
            blocks: spent.blocks + 1,
            told_to_report: must_report,
            occasion: self.occasion.clone(),
        };
        for file in &self.files {
            if write(file, &spent).is_ok() {
                break;
            }
        }
        true
    }

    pub fn reset(&self) {
        for file in &self.files {
            let _ = fs::remove_file(file);
        }
    }
}

fn read(file: &Path) -> Option<Spent> {
    require_ours(file.parent()?).ok()?;
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

fn write(path: &Path, spent: &Spent) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    file::create_private(folder)?;
    require_ours(folder)?;
    fs::write(path, text::json(spent))
}

/// The fallback is in a folder where another user could have got in first.
fn require_ours(folder: &Path) -> io::Result<()> {
    if folder.symlink_metadata()?.uid() != geteuid().as_raw() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    Ok(())
}
