//! Fills a new ledger with a week of a team's agents, and opens the pages on it. Given a folder,
//! it fills that as a state folder, and stops.
//!
//! The ticks are real, and are recorded again under made-up times, hosts and conversations.

mod projects;
mod story;

use std::{
    collections::HashMap,
    env,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use anyhow::{Result, ensure};
use donegate::Gate;
use tokio::signal::unix::{SignalKind, signal};

const TICKS: usize = 900;
/// Set for the copy of this program that stands in for the binary.
const AS_BINARY: &str = "WEEK_AS_DONEGATE";

fn main() -> Result<ExitCode> {
    if env::var_os(AS_BINARY).is_some() {
        return Ok(donegate::cli::main());
    }
    let scratch = tempfile::tempdir()?;
    let wanted = env::args_os().nth(1).map(PathBuf::from);
    let home = wanted.clone().unwrap_or_else(|| scratch.path().join("team"));
    ensure!(!home.join("ledger.db").exists(), "{} has a ledger already; name a new folder", home.display());
    eprintln!("running the ticks that the week is made of");
    fill(&home, scratch.path())?;

    // Ctrl-C ends the pages, and this then removes the scratch folder.
    let _caught = donegate::block_on(async { Ok(signal(SignalKind::interrupt())) })??;
    let mut donegate = Command::new(env::current_exe()?);
    donegate.env(AS_BINARY, "1").env("DONEGATE_HOME", &home).env_remove("DONEGATE_LEDGER");
    ensure!(donegate.arg(if wanted.is_some() { "stats" } else { "ui" }).status()?.success());
    Ok(ExitCode::SUCCESS)
}

/// Each machine signs with a key of its own.
fn fill(home: &Path, scratch: &Path) -> Result<()> {
    let projects = projects::all(scratch)?;
    let mut gates: HashMap<String, Gate> = HashMap::new();
    for step in story::week(&projects, TICKS) {
        let host = step.origin.host.clone().unwrap_or_default();
        if !gates.contains_key(&host) {
            gates.insert(host.clone(), Gate::builder().home(home).identity(&host).open()?);
        }
        step.record(&gates[&host])?;
    }
    Ok(())
}
