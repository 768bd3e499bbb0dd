//! `log` and `stats`.

use std::{path::Path, time::Duration};

use anyhow::Result;
use clap::Args;

use super::{Exit, args::TextOrJson, output};
use crate::{
    Contract, Gate, TickFilter, Verdict,
    gate::history::{Kinds, Logged},
    report,
    system::{WorkTree, server_repository},
    text::units::parse_duration,
};

/// What both commands can be narrowed by.
#[derive(Args)]
struct Source {
    /// Only this contract: its name, its file or its folder
    #[arg(long)]
    contract: Option<String>,
    /// Only this repository: its name or the end of it, its URL, or . for the one that you are in
    #[arg(long, alias = "repo", value_name = "NAME")]
    repository: Option<String>,
    /// Only the machine of this name
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// Only what this harness asked for, such as claude
    #[arg(long, value_name = "NAME")]
    harness: Option<String>,
    /// Only what this identity signed
    #[arg(long, value_name = "NAME")]
    signer: Option<String>,
    /// Only entries this recent, such as 2h
    #[arg(long, value_name = "AGE", value_parser = parse_duration)]
    since: Option<Duration>,
}

impl Source {
    fn filter(self, gate: &Gate) -> Result<TickFilter> {
        let repository = self.repository.map(|text| repository(gate, &text));
        let filter = TickFilter {
            repository: repository.transpose()?,
            host: self.host,
            harness: self.harness,
            signer: self.signer.map(|name| name.to_lowercase()),
            max_age: self.since,
            ..TickFilter::new()
        };
        Ok(match self.contract {
            Some(path) if path.contains('/') || path == "." || Path::new(&path).is_file() => {
                filter.path(&Contract::locate(path)?)
            }
            Some(name) => filter.contract(name),
            None => filter,
        })
    }
}

fn repository(gate: &Gate, text: &str) -> Result<String> {
    if text.starts_with(['.', '/'])
        && let Ok(folder) = Path::new(text).canonicalize()
    {
        let tree = WorkTree::find(&folder);
        return Ok(tree.map_or(folder.to_string_lossy().into(), |tree| {
            tree.repository_name()
        }));
    }
    let is_url = text.contains("://") || text.contains('@');
    match server_repository(text).filter(|_| is_url) {
        Some(name) => Ok(name),
        None => Ok(gate.find_repository(text)?),
    }
}

/// List recent ticks, refusals and give-ups, the newest first
#[derive(Args)]
#[command(after_help = "Example:\n  donegate log --contract publish-post --since 7d --checks")]
pub(super) struct Log {
    #[command(flatten)]
    source: Source,
    /// Only the conversation with this id
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    /// Only this verdict: done, not-done or blocked
    #[arg(long, value_parser = verdict)]
    verdict: Option<Verdict>,
    /// Only ticks in which this check did not pass
    #[arg(long, value_name = "CHECK")]
    unmet: Option<String>,
    /// Only ticks in which a `tests` check objected to a suite that was green
    #[arg(long)]
    cheats: bool,
    /// How many to show
    #[arg(long, short = 'n', default_value_t = TickFilter::DEFAULT_LIMIT)]
    limit: u32,
    /// Show a strip of results for each check, in place of the list
    #[arg(long, conflicts_with = "format")]
    checks: bool,
    /// Only refusals and give-ups, which JSON otherwise leaves out
    #[arg(long, conflicts_with_all = ["checks", "verdict", "unmet", "cheats"])]
    events: bool,
    #[command(flatten)]
    format: TextOrJson,
}

fn verdict(word: &str) -> std::result::Result<Verdict, &'static str> {
    serde_json::from_value(word.into()).map_err(|_| "the verdicts are done, not-done and blocked")
}

impl Log {
    pub fn run(self) -> Result<Exit> {
        let gate = Gate::open()?;
        let filter = TickFilter {
            kinds: self.kinds(),
            conversation: self.conversation,
            kind: self.verdict.map(Into::into),
            unmet: self.unmet,
            only_cheats: self.cheats,
            ..self.source.filter(&gate)?.limit(self.limit)
        };
        // An entry that does not hold up must not hide the rest.
        let mut entries = Vec::new();
        let mut damage = Vec::new();
        for listed in gate.list(&filter)? {
            match listed.entry {
                Ok(entry) => entries.push(entry),
                Err(error) => damage.push(error),
            }
        }
        if self.format.is_json() {
            output::json(&Vec::from_iter(entries.iter().map(report::json::logged)));
        } else if entries.is_empty() {
            output::line(if self.events { "no events" } else { "no ticks" });
        } else if self.checks {
            print_strips(&gate, entries);
        } else {
            output::print(report::history::list(&entries));
        }
        let exit = Exit::if_holds(damage.is_empty());
        for error in damage {
            output::error(&error.into());
        }
        Ok(exit)
    }

    fn kinds(&self) -> Kinds {
        if self.events {
            Kinds::Events
        } else if self.checks || self.format.is_json() {
            Kinds::Ticks
        } else {
            Kinds::Both
        }
    }
}

fn print_strips(gate: &Gate, entries: Vec<Logged>) {
    let listed = entries.len();
    let mut ticks = Vec::new();
    for entry in entries {
        if let Logged::Tick(tick) = entry {
            ticks.push(tick);
        }
    }
    output::print(report::history::strips(&ticks, &|check| {
        gate.judged_on(check)
    }));
    if ticks.len() < listed {
        output::note(format_args!(
            "{} unverified, and left out",
            listed - ticks.len()
        ));
    }
}

/// Count what the agents did: the criteria that fail most, give-ups, cheats and the time to done
#[derive(Args)]
#[command(after_help = "Example:\n  donegate stats --since 7d --harness claude")]
pub(super) struct Stats {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    format: TextOrJson,
}

impl Stats {
    pub fn run(self) -> Result<Exit> {
        let gate = Gate::open()?;
        let mut filter = self.source.filter(&gate)?;
        filter.common_name = filter.contract.take();
        if let Some(path) = filter.path.take() {
            let contract = Contract::load(&path)?;
            let here = repository(&gate, &contract.root().to_string_lossy())?;
            filter.repository.get_or_insert(here);
            filter.common_name = Some(gate.common_name(&contract));
        }
        let stats = gate.stats(&filter)?;
        self.format.print(
            || report::stats::text(&stats),
            || report::stats::json(&stats),
        );
        Ok(Exit::Done)
    }
}
