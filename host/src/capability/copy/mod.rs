//! A copy of the work tree, in which a command runs as it would in the real one.

mod blueprint;
mod cargo;
mod contents;
mod go;
mod revert;
mod slot;
mod sync;

use std::{
    env, fs, io,
    os::unix::{ffi::OsStrExt, fs::lchown},
    path::{Path, PathBuf},
};

use tokio_util::sync::CancellationToken;

use self::slot::Slot;
pub(super) use self::{blueprint::Blueprint, contents::Contents, revert::run_reverted};
use super::{
    User, World,
    git::Repository,
    launch::Scratch,
    process::{Executor, InCopy},
};
use crate::{
    record::request::{Command, Fault, Output},
    system::{WorkTree, cache},
    text,
};

/// A place for a copy, and for the files around it.
pub(super) struct Stage<'a> {
    world: &'a World,
    executor: &'a Executor<'a>,
    repository: &'a Repository,
    /// The copy's top. It has the work tree's name, which some tools go by.
    top: PathBuf,
    secrets: Vec<String>,
    scratch: Scratch,
    slot: Option<Slot>,
}

impl<'a> Stage<'a> {
    pub fn open(executor: &'a Executor<'a>, repository: &'a Repository) -> Result<Self, Fault> {
        let world = executor.world;
        let scratch = scratch(executor, &repository.top)?;
        // A folder that another user has had is never written to again.
        let may_last = world.access.run_as.is_none() && !executor.is_sealed();
        let slot = may_last.then(|| Slot::take(&repository.top)).flatten();
        let parent = slot
            .as_ref()
            .map_or_else(|| scratch.path().join("copy"), Slot::folder);
        let stage = Self {
            world,
            executor,
            repository,
            top: parent.join(repository.top.file_name().unwrap_or("tree".as_ref())),
            secrets: Vec::new(),
            scratch,
            slot,
        };
        let helpers = stage.helpers();
        fs::create_dir(&helpers)
            .and_then(|()| {
                fs::write(
                    helpers.join("sitecustomize.py"),
                    include_str!("sitecustomize.py"),
                )
            })
            .map_err(failed)?;
        Ok(stage)
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// The command may read and write here, and Python imports from it.
    pub fn helpers(&self) -> PathBuf {
        self.scratch.path().join("helpers")
    }

    /// A folder for our own use, which is not there yet.
    pub fn spare(&self) -> PathBuf {
        self.scratch.path().join("spare")
    }

    pub fn remove_afterwards(&mut self, paths: impl Iterator<Item = String>) {
        self.secrets.extend(paths);
    }

    pub async fn build(
        &self,
        blueprint: &Blueprint,
        command: &Command,
        stop: &CancellationToken,
    ) -> Result<(), Fault> {
        if self.slot.is_some() || self.executor.is_sealed() {
            link_neighbours(&self.repository.top, &self.top).map_err(failed)?;
            if command
                .argv
                .iter()
                .any(|argument| argument.contains("cargo"))
            {
                cargo::seed(blueprint, &self.top, stop).map_err(failed)?;
            }
        }
        sync::apply(blueprint, &self.top, stop).map_err(failed)?;
        // The tree's owner could point git's files at any that we can read.
        if blueprint.for_another {
            return Ok(());
        }
        self.repository.lend(&self.top.join(".git")).await
    }

    /// `command.dir` starts at the top of the copy.
    pub async fn run(&self, mut command: Command) -> Result<Output, Fault> {
        let folder = self.top.join(&command.dir);
        if !folder.is_dir() {
            return Err(Fault::NotFound(format!(
                "the folder {} does not exist",
                command.dir
            )));
        }
        if let Some(user) = &self.world.access.run_as {
            hand_over(self.scratch.path(), user).map_err(failed)?;
        }
        self.point_at_copy(&mut command).await;
        self.execute(&command, &folder).await
    }

    async fn execute(&self, command: &Command, folder: &Path) -> Result<Output, Fault> {
        let copy = InCopy {
            scratch: &self.scratch,
            folders: vec![self.top.clone(), self.helpers()],
        };
        self.executor.execute(command, folder, Some(&copy)).await
    }

    /// An environment that was set up for the work tree must lead to the copy, and stay as it is.
    async fn point_at_copy(&self, command: &mut Command) {
        let python_path = self.python_path(command.env.remove("PYTHONPATH"));
        let mut variables = vec![("PYTHONPATH", python_path), ("DONEGATE_COPY", self.moves())];
        // `uv run` would install the copy into the user's own environment.
        let mut folders = Path::new(&command.dir).ancestors();
        if folders.any(|folder| self.top.join(folder).join(".venv").is_symlink()) {
            variables.push(("UV_NO_SYNC", "1".into()));
        }
        if env::var_os("CARGO_TARGET_DIR").is_some() {
            variables.push((
                "CARGO_TARGET_DIR",
                self.top.join("target").to_string_lossy().into(),
            ));
        }
        if let Some(environment) = self.poetry_environment(command).await {
            variables.push(("VIRTUAL_ENV", environment));
        }
        for (name, value) in variables {
            command.env.entry(name.into()).or_insert(value);
        }
    }

    /// For `sitecustomize.py`: the checkouts that the copy stands in for, and where it is.
    fn moves(&self) -> String {
        let real = &self.repository.top;
        let main = WorkTree::at(real).and_then(|tree| tree.main());
        let mut originals = vec![real.to_string_lossy()];
        if let Some(main) = &main {
            originals.push(main.top.to_string_lossy());
        }
        text::json(&(originals, self.top.to_string_lossy()))
    }

    /// Our helpers, and then the command's own path, or else the one that it would inherit.
    fn python_path(&self, mut own: Option<String>) -> String {
        if own.is_none() && self.world.access.run_as.is_none() {
            own = env::var("PYTHONPATH").ok();
        }
        let helpers = self.helpers().to_string_lossy().into_owned();
        match own {
            Some(own) if !own.is_empty() => format!("{helpers}:{own}"),
            _ => helpers,
        }
    }

    /// Poetry names an environment after the project's path, so a copy would get an empty one.
    async fn poetry_environment(&self, command: &Command) -> Option<String> {
        let program = command
            .argv
            .first()
            .filter(|program| *program == "poetry")?;
        let question = Command {
            argv: [program, "env", "info", "--path"].map(Into::into).into(),
            ..command.clone()
        };
        let folder = self.repository.top.join(&command.dir);
        let answer = self.execute(&question, &folder).await.ok()?;
        let path = String::from_utf8(answer.stdout).ok()?;
        Some(path.lines().last()?.into())
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        if self.slot.is_none() {
            return;
        }
        for file in self.secrets.iter().map(|path| self.top.join(path)) {
            let _ = fs::remove_dir_all(file.with_file_name("__pycache__"));
            let _ = fs::remove_file(file);
        }
    }
}

/// The host writes and reads there, so other confined commands should not reach it.
fn scratch(executor: &Executor<'_>, work_tree: &Path) -> Result<Scratch, Fault> {
    let within = |place: PathBuf| {
        Scratch::remove_abandoned(&place);
        Scratch::within(&place)
    };
    if executor.is_confined()
        && executor.world.access.run_as.is_none()
        && let Some(Ok(hidden)) = cache::part("runs", work_tree).map(within)
    {
        return Ok(hidden);
    }
    if executor.is_sealed() {
        return Err(Fault::Unavailable(
            "held-out tests need a cache folder outside the work tree that donegate can write to; \
             set XDG_CACHE_HOME"
                .into(),
        ));
    }
    within(env::temp_dir()).map_err(failed)
}

/// A project may depend on `../library`.
fn link_neighbours(work_tree: &Path, copy: &Path) -> io::Result<()> {
    let (Some(parent), Some(folder)) = (work_tree.parent(), copy.parent()) else {
        return Ok(());
    };
    fs::create_dir_all(folder)?;
    for neighbour in fs::read_dir(parent).into_iter().flatten().flatten() {
        let (path, name) = (neighbour.path(), neighbour.file_name());
        if path != work_tree && path.is_dir() && !name.as_bytes().starts_with(b".") {
            sync::link(&path, &folder.join(name))?;
        }
    }
    Ok(())
}

fn failed(error: io::Error) -> Fault {
    Fault::Unavailable(format!("cannot copy the work tree: {error}"))
}

/// From the bottom up: the user can reach nothing until the top is theirs.
fn hand_over(path: &Path, user: &User) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        for entry in fs::read_dir(path)? {
            hand_over(&entry?.path(), user)?;
        }
    }
    lchown(path, Some(user.uid), Some(user.gid))
}
