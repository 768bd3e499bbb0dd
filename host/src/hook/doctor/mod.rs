//! Proving that an installed hook blocks, and naming the ways in which a harness skips it.

mod coverage;
mod rehearsal;

use std::path::Path;

use clap::ValueEnum;

use super::{Harness, Program, SettingsFile, harness::SWITCHES, install::Installed};
use crate::{
    Contract, ContractPath, Gate, Result,
    contract::{TURN_ANSWER, TURN_LOG},
};

pub(crate) enum Note {
    Good(String),
    Bad(String),
    /// Something that cannot be seen from here.
    Beware(String),
}

pub(crate) async fn examine(
    gate: &Gate,
    project: &Path,
    only: Option<Harness>,
) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    let mut hooks = Vec::new();
    for &harness in Harness::value_variants() {
        if only.is_none_or(|only| only == harness) {
            hooks.extend(examine_harness(harness, project, &mut notes).await?);
        }
    }
    if hooks.is_empty() {
        notes.push(Note::Bad(
            "no hook is installed here; run `donegate hook install HARNESS`".into(),
        ));
    }
    notes.extend(examine_copy(&hooks));
    // A server has its own approvals.
    let local: Vec<&Installed> = hooks
        .iter()
        .filter(|hook| hook.flag("--server").is_none())
        .collect();
    if hooks.is_empty() || !local.is_empty() {
        notes.splice(0..0, examine_contracts(gate, project, &local)?);
    }
    let work_tree = project
        .ancestors()
        .find(|folder| folder.join(".git").exists());
    if work_tree.is_some_and(|top| top != project) {
        notes.push(Note::Beware(format!(
            "a harness that starts above {} sees neither these settings nor this contract",
            project.display()
        )));
    }
    Ok(notes)
}

/// The copy of a packaged donegate, which the hooks should start.
fn examine_copy(hooks: &[Installed]) -> Vec<Note> {
    let mut notes = Vec::new();
    let starts_the_copy = hooks
        .iter()
        .any(|hook| Program::copy_is_first_in(&hook.command));
    if starts_the_copy && Program::copy_is_stale() {
        notes.push(Note::Beware(
            "the hook starts a copy of another build than this one; \
             `donegate hook install HARNESS` renews it"
                .into(),
        ));
    }
    if !hooks.is_empty() && Program::lacks_its_copy() {
        notes.push(Note::Bad(
            "this donegate came in a package, which a harness may not find and an agent can \
             replace; run `donegate hook install HARNESS`, which makes a copy"
                .into(),
        ));
    }
    notes
}

/// Gives the hooks that the harness has installed.
async fn examine_harness(
    harness: Harness,
    project: &Path,
    notes: &mut Vec<Note>,
) -> Result<Vec<Installed>> {
    let files = SettingsFile::all(harness, project)?;
    let mut hooks = Vec::new();
    for file in &files {
        match file.installed_at(harness.profile().event) {
            Ok(installed) => hooks.extend(installed.into_iter().map(|hook| (&file.path, hook))),
            Err(error) => notes.push(Note::Bad(format!("{harness}: {error}"))),
        }
    }
    for (path, hook) in &hooks {
        let subject = format!("{harness}: the hook in {}", path.display());
        notes.push(match rehearsal::rehearse(harness, hook, project).await? {
            Ok(()) => Note::Good(format!("{subject} blocks a false done")),
            Err(flaw) => Note::Bad(format!(
                "{subject} {flaw}; run `donegate hook install {harness}`"
            )),
        });
    }
    if !hooks.is_empty() {
        notes.extend(files.iter().filter_map(switched_off));
        let start = harness.profile().start_event;
        if files
            .iter()
            .all(|file| file.installed_at(start).is_ok_and(|hooks| hooks.is_empty()))
        {
            notes.push(Note::Beware(format!(
                "{harness}: no hook notes the start of a turn, so every stop runs a tick, and no \
                 pulled commit becomes a base; run `donegate hook install {harness}`"
            )));
        }
        let skips = harness.profile().silent_skips.iter();
        notes.extend(skips.map(|skip| Note::Beware(format!("{harness}: {skip}"))));
    }
    Ok(hooks.into_iter().map(|(_, hook)| hook).collect())
}

fn switched_off(file: &SettingsFile) -> Option<Note> {
    let settings = file.read().ok()?;
    let (key, _) = SWITCHES.into_iter().find(|(key, off)| {
        let pointer = format!("/{}", key.replace('.', "/"));
        settings.pointer(&pointer).is_some_and(|value| value == off)
    })?;
    Some(Note::Bad(format!(
        "{}: `{key}` in {} switches every hook off; remove it",
        file.harness,
        file.path.display()
    )))
}

fn examine_contracts(gate: &Gate, project: &Path, hooks: &[&Installed]) -> Result<Vec<Note>> {
    let named = hooks.iter().filter_map(|hook| hook.flag("--contract"));
    let mut paths: Vec<ContractPath> = named
        .map(|path| Contract::locate(project.join(path)))
        .collect::<Result<_>>()?;
    if paths.is_empty() {
        paths = gate.governing(project)?;
    }
    let mut notes = Vec::new();
    if paths.is_empty() {
        let message = "there is no contract here, so the hook lets every stop through; \
                       run `donegate init`";
        notes.push(Note::Bad(message.into()));
    }
    for path in &paths {
        let note = examine_contract(gate, path, hooks);
        notes.push(note.unwrap_or_else(|error| Note::Bad(error.to_string())));
    }
    notes.extend(coverage::uncovered(gate, project, &paths));
    Ok(notes)
}

fn examine_contract(gate: &Gate, path: &ContractPath, hooks: &[&Installed]) -> Result<Note> {
    if !gate.has_approval(path) {
        return Ok(Note::Bad(format!(
            "{path} is not approved, so every stop is blocked; run `donegate approve`"
        )));
    }
    let approved = gate.approved(path)?;
    approved.verify()?;
    let open: Vec<String> = approved
        .open_variables()
        .into_iter()
        .map(Into::into)
        .collect();
    // Setting a tick up shows whether the hooks' variables are open ones. It is not run.
    let given = hooks
        .iter()
        .flat_map(|hook| vars(hook))
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    drop(approved.tick(given)?);

    for name in open.iter().map(String::as_str) {
        let is_given = hooks
            .iter()
            .all(|hook| vars(hook).any(|(given, _)| given == name));
        if !is_given && ![TURN_LOG, TURN_ANSWER].contains(&name) {
            return Ok(Note::Bad(format!(
                "the hook has no value for `{name}`, so every stop is blocked; \
                 run `donegate approve --var {name}=VALUE`"
            )));
        }
    }
    Ok(Note::Good(format!("{path} is approved and unchanged")))
}

fn vars(hook: &Installed) -> impl Iterator<Item = (&str, &str)> {
    hook.flag_values("--var")
        .filter_map(|pair| pair.split_once('='))
}
