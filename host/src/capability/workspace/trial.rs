//! A command in a copy that a probe has edited, and the reports that it leaves.

use std::{fs, path::Path};

use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{Absent, check_out, inside, unreadable};
use crate::{
    capability::{
        Root, World,
        copy::{Blueprint, Contents, Stage},
        files::Walk,
        git::Repository,
        process::Executor,
    },
    record::{
        request::{Command, Fault, Filter},
        workspace::{Bytes, Edit, Trial, Tried},
    },
    text::pattern::Pattern,
};

const SCRATCH: &str = "{scratch}";
const COPY: &str = "{copy}";

pub(super) async fn run(
    executor: &Executor<'_>,
    repository: &Repository,
    trial: &Trial,
    allowance: u64,
    stop: &CancellationToken,
) -> Result<Tried, Fault> {
    let world = executor.world;
    let mut stage = Stage::open(executor, repository)?;
    let (scratch, copy) = (stage.helpers(), stage.top().to_owned());
    let reports = match trial.reports.as_deref() {
        Some(glob) => Some(match glob.strip_prefix("{scratch}/") {
            Some(glob) => (&scratch, Pattern::new(&inside(glob)?)),
            None => (&copy, Pattern::new(&inside(glob)?)),
        }),
        None => None,
    };

    let mut blueprint = Contents::list(world, repository).await?.with_ignored();
    let _supplied = supply(&mut blueprint, world, repository, &trial.command).await?;
    edit(&mut blueprint, world, repository, trial, &stage.spare()).await?;

    let fill = |text: &str| {
        let text = text.replace(SCRATCH, &scratch.to_string_lossy());
        text.replace(COPY, &copy.to_string_lossy())
    };
    for (name, content) in &trial.helpers {
        let text = fill(&String::from_utf8_lossy(&content.bytes));
        fs::write(scratch.join(inside(name)?), text).map_err(unreadable)?;
    }
    let variables = trial.command.env.iter();
    let command = Command {
        argv: trial
            .command
            .argv
            .iter()
            .map(|argument| fill(argument))
            .collect(),
        dir: inside(&trial.command.dir)?,
        env: variables
            .map(|(name, value)| (name.clone(), fill(value)))
            .collect(),
        observed: trial.command.observed,
    };

    stage.build(&blueprint, &command, stop).await?;
    // Opened now, since the command could put a link in the folder's place.
    let reports = match reports {
        Some((folder, pattern)) => Some((
            Root::open(folder, world.root.state().into()).map_err(unreadable)?,
            pattern,
        )),
        None => None,
    };
    if let Some((root, pattern)) = &reports {
        for old in list(root, pattern, stop)? {
            fs::remove_file(root.path().join(old)).map_err(unreadable)?;
        }
    }
    // What a probe wrote may be tests that an agent must not find there later.
    stage.remove_afterwards(trial.edits.iter().filter_map(|edit| match edit {
        Edit::Write(path, _) => inside(path).ok(),
        _ => None,
    }));
    let output = stage.run(command).await?;

    let found = match &reports {
        Some((root, pattern)) => {
            read_all(root, pattern, allowance, stop).map_err(|fault| executor.censor(fault))?
        }
        None => Vec::new(),
    };
    Ok(Tried {
        output,
        copy: copy.to_string_lossy().into(),
        reports: found,
    })
}

/// Adds what a sparse checkout leaves out. The folder holds it until the copy is made.
async fn supply(
    blueprint: &mut Blueprint,
    world: &World,
    repository: &Repository,
    command: &Command,
) -> Result<TempDir, Fault> {
    let folder = repository.folder_of(&world.root);
    // Unlike the `./...` of go.
    let leads_up = |argument: &String| argument.split(['/', ' ', '=']).any(|part| part == "..");
    let stays = Path::new(&command.dir).starts_with(&folder) && !command.argv.iter().any(leads_up);
    let absent = Absent::list(repository, if stays { &folder } else { "." }).await?;
    let paths = absent.supplied();
    let stored = absent.check_out(&paths).await?;
    for path in &paths {
        blueprint.store(path, stored.path().join(path));
    }
    Ok(stored)
}

async fn edit(
    blueprint: &mut Blueprint,
    world: &World,
    repository: &Repository,
    trial: &Trial,
    spare: &Path,
) -> Result<(), Fault> {
    let restored = trial.edits.iter().filter_map(|edit| match edit {
        Edit::Restore(path) => Some(inside(path)),
        _ => None,
    });
    let restored: Vec<String> = restored.collect::<Result<_, _>>()?;
    check_out(world, repository, &trial.tree, &restored, spare).await?;
    for edit in &trial.edits {
        match edit {
            Edit::Restore(path) => blueprint.take_from(spare, &inside(path)?)?,
            Edit::Link(path) => blueprint.link(&inside(path)?),
            Edit::Remove(path) => blueprint.remove(&inside(path)?),
            Edit::Write(path, content) => blueprint.write(&inside(path)?, content.bytes.clone()),
            Edit::Append(path, content) => blueprint.append(&inside(path)?, &content.bytes)?,
        }
    }
    Ok(())
}

fn read_all(
    root: &Root,
    pattern: &Pattern,
    mut allowance: u64,
    stop: &CancellationToken,
) -> Result<Vec<Bytes>, Fault> {
    let mut found = Vec::new();
    for path in list(root, pattern, stop)? {
        found.extend(root.read_unlinked(&path, &mut allowance)?.map(Bytes));
    }
    Ok(found)
}

/// Only files that are really in the folder, and not behind a link.
fn list(root: &Root, pattern: &Pattern, stop: &CancellationToken) -> Result<Vec<String>, Fault> {
    let mut paths = Walk::new(&Filter::default(), stop).list(root, pattern)?;
    paths.retain(|path| root.open_unlinked(Path::new(path)).is_ok());
    Ok(paths)
}
