//! A command in a copy with some files taken back to a revision, for `run-in-copy`.

use std::{collections::BTreeSet, fs};

use tokio_util::sync::CancellationToken;

use super::{Blueprint, Contents, Stage, blueprint::Item, go};
use crate::{
    capability::{
        Root,
        git::{Repository, Scratch},
        process::Executor,
    },
    record::request::{Checkout, Command, Fault, Output},
    text::pattern::{Pattern, is_outside, normalise},
};

pub(crate) async fn run_reverted(
    executor: &Executor<'_>,
    command: &Command,
    checkout: &Checkout,
    stop: &CancellationToken,
) -> Result<Output, Fault> {
    let world = executor.world;
    let repository = Repository::find(world.root.path())
        .ok_or_else(|| Fault::NotFound("the contract is not in a git repository".into()))?;
    let stage = Stage::open(executor, &repository)?;
    let mut blueprint = Contents::list(world, &repository).await?.without_ignored();
    if !checkout.revert.is_empty() {
        revert(&mut blueprint, &stage, checkout).await?;
    }
    for name in &checkout.link {
        link(
            &mut blueprint,
            &pattern(&repository, &world.root, name),
            name,
        )?;
    }
    let folder = repository.folder_of(&world.root);
    let mut command = Command {
        dir: normalise(&format!("{folder}/{}", command.dir)),
        ..command.clone()
    };
    // The flag also reorders a failure's output, which a reverted run is matched by.
    if checkout.revert.is_empty() {
        go::show_skips(&mut command.argv);
    }
    stage.build(&blueprint, &command, stop).await?;
    fs::create_dir_all(stage.top().join(folder)).map_err(super::failed)?;
    stage.run(command).await
}

async fn revert(
    blueprint: &mut Blueprint,
    stage: &Stage<'_>,
    checkout: &Checkout,
) -> Result<(), Fault> {
    let (base, repository) = (&checkout.base, stage.repository);
    let commit = repository.resolve(base).await?.commit;
    let git = Scratch::over(repository, &commit).await?;
    let old_files = git.read_tree(&commit).await?;
    let mut touched = BTreeSet::new();
    for name in &checkout.revert {
        let pattern = pattern(repository, &stage.world.root, name);
        let own = blueprint
            .items
            .iter()
            .filter(|(_, item)| matches!(item, Item::Work));
        let files = own.map(|(path, _)| path).chain(&old_files);
        let covered: Vec<String> = files.filter(|path| pattern.covers(path)).cloned().collect();
        if covered.is_empty() {
            return Err(Fault::NotFound(format!(
                "`revert` names {name}, which is neither in the work tree nor at {base}"
            )));
        }
        touched.extend(covered);
    }
    let spare = stage.spare();
    let old = old_files.iter().filter(|path| touched.contains(*path));
    git.check_out(&old.map(String::as_str).collect::<Vec<_>>(), &spare)
        .await?;

    let mut differs = false;
    for path in &touched {
        let mut allowance = u64::MAX;
        let now = blueprint.from.read_unlinked(path, &mut allowance)?;
        blueprint.take_from(&spare, path)?;
        differs |= match blueprint.items.get(path) {
            Some(Item::File { bytes, .. }) => now.as_ref() != Some(bytes),
            Some(Item::Link(text)) => {
                repository.top.join(path).read_link().ok().as_ref() != Some(text)
            }
            _ => now.is_some(),
        };
    }
    if !differs {
        return Err(Fault::Invalid(format!(
            "the files in `revert` are the same at {base}; \
             set `base` to a revision from before the fix"
        )));
    }
    Ok(())
}

fn link(blueprint: &mut Blueprint, pattern: &Pattern, name: &str) -> Result<(), Fault> {
    let path = &pattern.literal;
    let target = blueprint.from.path().join(path);
    if is_outside(path) || path == "." || !target.exists() {
        return Err(Fault::NotFound(format!(
            "`link` names {name}, which is not in the work tree"
        )));
    }
    // Installed packages are there already, with their workspace links led to the copy.
    if !target.ends_with("node_modules") || blueprint.below(path).next().is_none() {
        blueprint.link(path);
    }
    Ok(())
}

fn pattern(repository: &Repository, root: &Root, glob: &str) -> Pattern {
    Pattern::new(&repository.pattern(root, glob))
}
