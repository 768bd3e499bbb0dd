//! What has changed since the base, for `each` and `when`.

use std::{collections::HashMap, path::PathBuf};

use tokio::sync::MutexGuard;

use super::{repository, work::Work};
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
    /// By fallback.
    bases: HashMap<Option<String>, Base>,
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
    if !bases.contains_key(fallback) {
        let base = choose(work, world, &repository, fallback.as_deref()).await?;
        bases.insert(fallback.clone(), base);
    }
    let base = &bases[fallback];
    Ok(Payload::json(
        base,
        format!("{:.10}, {}", base.commit, base.source),
    ))
}

/// Work that was just done is measured as it was then, so that a second tick runs the same checks.
async fn choose(
    work: &Work,
    world: &World,
    repository: &Repository,
    fallback: Option<&str>,
) -> Result<Base, Fault> {
    let mut history = world.history().clone();
    loop {
        let base = work.base(repository, &history, fallback).await?;
        if base.source != BaseSource::Done || !work.is(&base.tree) {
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
    let matches = changes[tree]
        .iter()
        .filter(|(path, state)| match (question, state) {
            (ChangeQuestion::Which, FileState::Missing) => false,
            (ChangeQuestion::Which, _) => patterns.cover(path),
            // A submodule at another commit is one change, and any file in it may differ.
            _ => {
                patterns.cover(path)
                    || repository.top.join(path).is_dir()
                        && !patterns.exclude(path)
                        && patterns.reach_into(path)
            }
        });
    let paths: Vec<String> = matches.map(|(path, _)| relative(&folder, path)).collect();
    let summary = if paths.is_empty() {
        "none".into()
    } else {
        summarise(&paths)
    };
    Ok(match question {
        ChangeQuestion::Which => Payload::json(&paths, summary),
        ChangeQuestion::AnyOrUnchanged if work.is(tree) => {
            Payload::json(&true, "no file at all differs")
        }
        ChangeQuestion::Any | ChangeQuestion::AnyOrUnchanged => {
            Payload::json(&!paths.is_empty(), summary)
        }
    })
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
