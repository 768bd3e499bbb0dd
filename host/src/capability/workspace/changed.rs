//! What has changed since the base, for `each` and `when`.

use std::{collections::HashMap, path::PathBuf};

use tokio::sync::MutexGuard;

use super::{History, repository, work::Work};
use crate::{
    capability::{
        World,
        git::{Repository, object_id},
    },
    record::{
        Base, BaseSource, Payload,
        request::{ChangeQuestion, Fault, FileState},
    },
    text::{
        pattern::{Patterns, relative},
        summarise,
    },
};

/// Reading the work hashes every file, so all the checks of a tick share one reading.
pub(in crate::capability) struct Reading {
    top: PathBuf,
    work: Work,
    /// By task and fallback.
    bases: HashMap<(Option<i64>, Option<String>), Base>,
    /// By tree.
    changes: HashMap<String, Vec<(String, FileState)>>,
}

pub(in crate::capability) async fn base(
    world: &World,
    fallback: &Option<String>,
) -> Result<Payload, Fault> {
    let repository = repository(world)?;
    let mut held = world.reading().await;
    let Reading { work, bases, .. } = reading(&mut held, world, &repository).await?;
    let key = (world.history.task, fallback.clone());
    if !bases.contains_key(&key) {
        let base = choose(work, world, &repository, fallback.as_deref()).await?;
        bases.insert(key.clone(), base);
    }
    let base = &bases[&key];
    Ok(Payload::json(
        base,
        format!("{:.10}, {}", base.commit, base.source),
    ))
}

/// Work that was just done is measured as it was then, so that a second tick runs the same checks.
/// A task has no second tick, and the work may be that of another, merged in.
async fn choose(
    work: &Work,
    world: &World,
    repository: &Repository,
    fallback: Option<&str>,
) -> Result<Base, Fault> {
    let mut history = History::clone(&world.history);
    loop {
        let base = work.base(repository, &history, fallback).await?;
        if history.task.is_some() || base.source != BaseSource::Done || !work.is(&base.tree) {
            return Ok(base);
        }
        history.forget_done(&base.commit);
    }
}

pub(in crate::capability) async fn ask(
    world: &World,
    tree: &str,
    globs: &[String],
    question: ChangeQuestion,
) -> Result<Payload, Fault> {
    let repository = repository(world)?;
    let mut held = world.reading().await;
    let Reading { work, changes, .. } = reading(&mut held, world, &repository).await?;
    if !changes.contains_key(tree) {
        changes.insert(tree.into(), work.changes_since(object_id(tree)?).await?);
    }
    let folder = repository.folder_of(&world.root);
    let patterns = Patterns::new(&folder, globs);
    if question == ChangeQuestion::IsUntouched {
        // A job on the default branch may have written a report or a log by now.
        let is_stray = |(path, state): &(String, FileState)| {
            *state == FileState::Untracked && !patterns.exclude(path)
        };
        let is_untouched =
            work.is(tree) || work.head_tree == tree && changes[tree].iter().all(is_stray);
        return Ok(Payload::json(
            &is_untouched,
            if is_untouched { "yes" } else { "no" },
        ));
    }
    let matches = changes[tree].iter().filter(|(path, state)| {
        if question == ChangeQuestion::Which {
            return *state != FileState::Missing && patterns.cover(path);
        }
        covers(&patterns, &repository, path)
    });
    let paths: Vec<String> = matches.map(|(path, _)| relative(&folder, path)).collect();
    let summary = if paths.is_empty() {
        "none".into()
    } else {
        summarise(&paths)
    };
    Ok(match question {
        ChangeQuestion::Which => Payload::json(&paths, summary),
        _ => Payload::json(&!paths.is_empty(), summary),
    })
}

/// A submodule at another commit is one change, and any file in it may differ.
fn covers(patterns: &Patterns, repository: &Repository, path: &str) -> bool {
    patterns.cover(path)
        || patterns.reach_into(path)
            && !patterns.exclude(path)
            && repository.top.join(path).is_dir()
}

/// The files that `changed` can see.
pub(crate) struct Visible {
    repository: Repository,
    files: Vec<String>,
}

impl Visible {
    /// `None` where git cannot say.
    pub async fn list(world: &World) -> Option<Self> {
        let repository = repository(world).ok()?;
        let files = repository.files().await.ok()?;
        Some(Self { repository, files })
    }

    /// Whether a glob that starts in this world's folder matches any.
    pub fn has(&self, world: &World, glob: &str) -> bool {
        let patterns = Patterns::new(&self.repository.folder_of(&world.root), &[glob.into()]);
        self.files.iter().any(|path| patterns.cover(path))
    }
}

async fn reading<'a>(
    held: &'a mut MutexGuard<'_, Option<Reading>>,
    world: &World,
    repository: &Repository,
) -> Result<&'a mut Reading, Fault> {
    let reading = match held.take().filter(|reading| reading.top == repository.top) {
        Some(reading) => reading,
        None => Reading {
            top: repository.top.clone(),
            work: Work::read(world, repository, &repository.left_out().await?).await?,
            bases: HashMap::new(),
            changes: HashMap::new(),
        },
    };
    Ok(held.insert(reading))
}
