//! A probe's folder, and the tools that are run in it.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::{Error, Result, error::SystemContext, system::file};

#[derive(Clone)]
pub(super) struct Project {
    folder: PathBuf,
    env: Vec<(&'static str, OsString)>,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self {
            folder: folder
                .canonicalize()
                .system_context(format_args!("open {}", folder.display()))?,
            env: Vec::new(),
        })
    }

    /// Its tools get this variable too.
    pub fn with_env(&self, name: &'static str, value: impl Into<OsString>) -> Self {
        let mut project = self.clone();
        project.env.push((name, value.into()));
        project
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        file::overwrite_private(&self.path(name), content.as_ref())
            .system_context(format_args!("write {name}"))
    }

    /// Looks in the project's own tool folders, and then on PATH.
    pub fn tool(&self, name: &str, install: &str) -> Result<PathBuf> {
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = ["node_modules/.bin", ".venv/bin"]
            .map(|folder| self.path(folder))
            .into_iter()
            .chain(env::split_paths(&path));
        let found = folders
            .map(|folder| folder.join(name))
            .find(|tool| tool.is_file())
            .and_then(|tool| std::path::absolute(tool).ok());
        found.ok_or_else(|| Error::Usage(format!("`{name}` is not on PATH. {install}")))
    }

    pub fn names_a_path(&self, tool: &Path, arguments: &[&str]) -> bool {
        let output = self.command(tool, arguments).output();
        output
            .is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).exists())
    }

    /// The tool's complaints go straight to the author.
    pub fn run(&self, tool: &Path, arguments: &[&str]) -> Result<String> {
        let output = self
            .command(tool, arguments)
            .stderr(Stdio::inherit())
            .output()
            .system_context(format_args!("run {}", tool.display()))?;
        if !output.status.success() {
            return Err(Error::Refused(format!(
                "{} failed ({}); its messages are above",
                tool.display(),
                output.status
            )));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    fn command(&self, tool: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(tool);
        command
            .args(arguments)
            .envs(self.env.iter().cloned())
            .current_dir(&self.folder);
        command
    }
}
