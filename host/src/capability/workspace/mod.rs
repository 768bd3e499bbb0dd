//! The workspace capability: the work tree beside its base, and trials in copies of it.

mod absent;
mod base;
pub(super) mod changed;
mod history;
mod notes;
mod trial;
mod work;

use std::{fs, path::Path};

use tokio_util::sync::CancellationToken;

use self::{absent::Absent, work::Work};
pub(crate) use self::{
    changed::Visible,
    history::{Anchor, DefaultBranches, Floor, GitStart, History},
};
use super::{
    Root, World,
    copy::Contents,
    git::{Repository, Trees, object_id},
    process::Executor,
};
use crate::{
    Capability,
    record::{
        Payload, Snapshot,
        request::{Fault, FileState},
        workspace::{Bytes, Comparison, Query},
    },
    system::cache,
    text::{
        self,
        pattern::{is_outside, normalise},
    },
};

pub(super) async fn ask(
    executor: Executor<'_>,
    query: &Query,
    allowance: u64,
    stop: &CancellationToken,
) -> Result<Payload, Fault> {
    let world = executor.world;
    let repository = repository(world)?;
    Ok(match query {
        Query::Compare { fallback } => {
            let comparison = compare(world, &repository, fallback.as_deref()).await?;
            let base = &comparison.base;
            Payload::json(&comparison, format!("{:.10}, {}", base.commit, base.source))
        }
        Query::Read { tree, paths } => {
            let files = read(world, &repository, tree.as_deref(), paths, allowance).await?;
            Payload::json(&files, text::count(files.iter().flatten().count(), "file"))
        }
        Query::Run(trial) => {
            let executor = executor.for_trial(trial);
            let tried = trial::run(&executor, &repository, trial, allowance, stop).await?;
            Payload::json(&tried, tried.output.exit.to_string())
        }
        Query::Remember { key, note } => {
            notes::keep(world, &repository, key, &note.bytes);
            Payload::json(&(), "kept")
        }
        Query::Recall { key } => {
            let note = notes::find(world, &repository, key);
            Payload::json(&note, if note.is_some() { "found" } else { "none" })
        }
    })
}

/// The work as it stands, kept so that it can be a base. `None` before the first commit.
pub(crate) async fn snapshot(world: &World) -> Result<Option<Snapshot>, Fault> {
    let Some((repository, head)) = super::git::head(world.root.path()).await else {
        return Ok(None);
    };
    let trees = trees(world, &repository, &head.commit).await?;
    let work = trees.of_work(&repository.left_out().await?).await?;
    trees.keep()?;
    Ok(Some(Snapshot {
        edited: (work != trees.of_commit(&head.commit).await?).then_some(work),
        commit: head.commit,
    }))
}

/// The default branch of each repository that the contract has a folder in.
/// Only where commands are not trusted is it worth asking so early: they can edit `.git/config`.
pub(crate) async fn default_branches(world: &World) -> Option<DefaultBranches> {
    if !world.access.demands_confinement || world.access.denies(Capability::Git) {
        return None;
    }
    let mut branches = DefaultBranches::new();
    for repository in world.folders().into_iter().filter_map(Repository::find) {
        if !branches.contains_key(&repository.top) {
            branches.insert(repository.top.clone(), repository.default_branch().await);
        }
    }
    Some(branches)
}

fn repository(world: &World) -> Result<Repository, Fault> {
    Repository::find(world.root.path()).ok_or_else(|| {
        let why = "there is no base to compare with outside a git repository; \
                   run `git init` and commit, or use a `command` check";
        Fault::Unavailable(why.into())
    })
}

async fn trees(world: &World, repository: &Repository, like: &str) -> Result<Trees, Fault> {
    Trees::open(repository, like, world.access.state.snapshots()).await
}

async fn compare(
    world: &World,
    repository: &Repository,
    fallback: Option<&str>,
) -> Result<Comparison, Fault> {
    let folder = repository.folder_of(&world.root);
    let absent = Absent::list(repository, &folder).await?;
    let (work, mut contents) = tokio::try_join!(
        Work::read(world, repository, &absent.all),
        Contents::list(world, repository)
    )?;
    let base = work.base(repository, &world.history, fallback).await?;
    let mut changes = work.changes_since(&base.tree).await?;
    changes.retain(|(path, _)| !absent.omitted.contains(path));
    contents.files.extend(absent.supplied());
    contents.files.sort();
    let newly_ignored = work.trees.unignored(&base.tree, &contents.ignored).await?;
    changes.extend(
        contents
            .ignored
            .into_iter()
            .map(|path| (path, FileState::Ignored)),
    );
    Ok(Comparison {
        base,
        work_tree: work.tree,
        folder,
        files: contents.files,
        changes,
        newly_ignored,
    })
}

async fn read(
    world: &World,
    repository: &Repository,
    tree: Option<&str>,
    paths: &[String],
    mut allowance: u64,
) -> Result<Vec<Option<Bytes>>, Fault> {
    let paths: Vec<String> = paths
        .iter()
        .map(|path| inside(path))
        .collect::<Result<_, _>>()?;
    let (folder, absent) = match tree {
        Some(tree) => {
            let folder = cache::scratch(&repository.top).map_err(unreadable)?;
            check_out(world, repository, tree, &paths, folder.path()).await?;
            (folder, None)
        }
        None => {
            let absent = Absent::list(repository, &repository.folder_of(&world.root)).await?;
            (absent.check_out(&paths).await?, Some(absent))
        }
    };
    let open = |top: &Path| Root::open(top, world.root.state().into()).map_err(unreadable);
    let (from_git, disk) = (open(folder.path())?, open(&repository.top)?);
    let mut files = Vec::new();
    for path in &paths {
        let root = match &absent {
            Some(absent) if !absent.is_supplied(path) => &disk,
            _ => &from_git,
        };
        files.push(root.read_unlinked(path, &mut allowance)?.map(Bytes));
    }
    Ok(files)
}

/// Writes those of the paths that the tree has.
async fn check_out(
    world: &World,
    repository: &Repository,
    tree: &str,
    paths: &[String],
    into: &Path,
) -> Result<(), Fault> {
    fs::create_dir_all(into).map_err(unreadable)?;
    if paths.is_empty() {
        return Ok(());
    }
    let git = trees(world, repository, object_id(tree)?).await?.scratch;
    let present = git.read_tree(tree).await?;
    let paths = paths
        .iter()
        .filter(|path| present.binary_search(path).is_ok());
    git.check_out(&paths.map(String::as_str).collect::<Vec<_>>(), into)
        .await
}

fn inside(path: &str) -> Result<String, Fault> {
    let name = normalise(path);
    if is_outside(&name) || name.split('/').any(|part| part == ".git") {
        return Err(Fault::Invalid(format!("{path} is not in the work tree")));
    }
    Ok(name)
}

fn unreadable(error: std::io::Error) -> Fault {
    Fault::Unavailable(format!("cannot read the work tree or its base: {error}"))
}
