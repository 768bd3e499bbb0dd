//! The binary that a hook starts, and how the hook finds it.
//!
//! One that came in a wheel or from npm is copied. Where it lies, an agent could replace it, a
//! reinstall or a cleaned cache would take it away, and npm's launcher would start Node first.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use crate::{Result, error::SystemContext, system::file, text::show_argv};

pub(super) const NAME: &str = "donegate";
/// A harness that a desktop starts may not have these on its PATH.
const USUAL_FOLDERS: [&str; 2] = [".cargo/bin", ".local/bin"];
/// In the home folder too. No variable moves it, since a harness may not pass those on.
const COPY_FOLDER: &str = ".local/share/donegate/bin";

pub(crate) struct Program {
    pub path: PathBuf,
    pub is_copy: bool,
}

impl Program {
    /// This program, in a place where it will stay.
    pub fn settle() -> Result<Self> {
        let own = env::current_exe()
            .and_then(fs::canonicalize)
            .system_context("find this program")?;
        let Some(copy) = place_of_copy().filter(|_| is_in_a_package(&own)) else {
            return Ok(Self {
                path: own,
                is_copy: false,
            });
        };
        replace(&copy, &own).system_context(format_args!("write {}", copy.display()))?;
        Ok(Self {
            path: copy,
            is_copy: true,
        })
    }

    /// Whether this program came in a package, and no copy has been made on this machine.
    pub fn lacks_its_copy() -> bool {
        env::current_exe().is_ok_and(|own| is_in_a_package(&own))
            && place_of_copy().is_some_and(|copy| !copy.exists())
    }

    /// Whether a hook's command line prefers the copy to what PATH has.
    pub fn copy_is_first_in(command: &str) -> bool {
        [":$PATH", "/"]
            .iter()
            .any(|next| command.contains(&format!("{COPY_FOLDER}{next}")))
    }

    /// Whether there is a copy, and it is not of this program. It reads both.
    pub fn copy_is_stale() -> bool {
        let digest = |path: Option<PathBuf>| file::digest(&path?).ok();
        digest(place_of_copy()).is_some_and(|copy| Some(copy) != digest(env::current_exe().ok()))
    }

    /// The hook's PATH, for between double quotes. It finds a teammate's binary, however that came.
    pub(super) fn search_path(&self) -> String {
        let mut folders = vec!["$PATH".into()];
        folders.extend(USUAL_FOLDERS.map(|folder| format!("$HOME/{folder}")));
        if let Some(own) = self
            .path
            .parent()
            .filter(|_| !self.is_copy && folders_with_one().is_empty())
        {
            folders.push(format!(
                "\"{}\"",
                show_argv(&[own.to_string_lossy().into()])
            ));
        }
        // First only if it must be: an agent can write there, and may not where PATH leads.
        let place = if self.is_copy { 0 } else { folders.len() };
        folders.insert(place, format!("$HOME/{COPY_FOLDER}"));
        folders.join(":")
    }
}

fn place_of_copy() -> Option<PathBuf> {
    Some(env::home_dir()?.join(COPY_FOLDER).join(NAME))
}

fn usual_folders() -> [PathBuf; 2] {
    let home = env::home_dir().unwrap_or_default();
    USUAL_FOLDERS.map(|folder| home.join(folder))
}

/// The folders in which the hook would find a `donegate`.
fn folders_with_one() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(usual_folders());
    folders
        .filter(|folder| folder.join(NAME).is_file())
        .collect()
}

/// `uv tool` and pipx link to a venv of their own, which stays, and which they upgrade in place.
fn is_in_a_package(program: &Path) -> bool {
    let is_in_node_modules = program.iter().any(|part| part == "node_modules");
    let is_in_environment = program
        .ancestors()
        .nth(2)
        .is_some_and(|top| top.join("pyvenv.cfg").exists() || top.join("conda-meta").exists());
    let is_linked = usual_folders().iter().any(|folder| {
        folder
            .join(NAME)
            .canonicalize()
            .is_ok_and(|linked| linked == program)
    });
    // That of pyenv or asdf fails in a project with another Python, and a failed hook lets the agent go.
    let has_a_shim = folders_with_one()
        .iter()
        .any(|folder| folder.ends_with("shims"));
    is_in_node_modules || (is_in_environment || has_a_shim) && !is_linked
}

/// In one step, since a hook may be running the old one.
fn replace(copy: &Path, program: &Path) -> io::Result<()> {
    let folder = copy.parent().unwrap_or(copy);
    fs::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs::copy(program, &draft)?;
    draft.as_file().sync_all()?;
    draft.persist(copy)?;
    Ok(())
}
