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

    /// Whether a hook's command line starts a copy that is not of this program.
    pub fn is_stale_in(command: &str) -> bool {
        let digest = |path: Option<PathBuf>| file::digest(&path?).ok();
        command.contains(COPY_FOLDER)
            && digest(place_of_copy())
                .is_some_and(|copy| Some(copy) != digest(env::current_exe().ok()))
    }

    /// The hook's PATH, for between double quotes.
    pub(super) fn search_path(&self) -> String {
        let mut folders = vec!["$PATH".into()];
        folders.extend(USUAL_FOLDERS.map(|folder| format!("$HOME/{folder}")));
        if self.is_copy {
            folders.insert(0, format!("$HOME/{COPY_FOLDER}"));
        } else if let Some(own) = self.path.parent().filter(|_| !is_on_path()) {
            folders.push(format!(
                "\"{}\"",
                show_argv(&[own.to_string_lossy().into()])
            ));
        }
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

fn is_on_path() -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut folders = env::split_paths(&path).chain(usual_folders());
    folders.any(|folder| folder.join(NAME).is_file())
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
    is_in_node_modules || is_in_environment && !is_linked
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
