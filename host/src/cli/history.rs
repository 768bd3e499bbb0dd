//! `log`.

use std::{path::Path, time::Duration};

use anyhow::Result;
use clap::Args;

use super::{Exit, args::TextOrJson, output};
use crate::{Contract, Gate, TickFilter, Verdict, report, text::units::parse_duration};

/// List recent ticks, refusals and give-ups, the newest first
#[derive(Args)]
#[command(after_help = "Example:\n  donegate log --contract publish-post --since 7d --checks")]
pub(super) struct Log {
    /// Only this contract: its name, its file or its folder
    #[arg(long)]
    contract: Option<String>,
    /// Only this verdict: done, not-done or blocked
    #[arg(long, value_parser = verdict)]
    verdict: Option<Verdict>,
    /// Only ticks this recent, such as 2h
    #[arg(long, value_name = "AGE", value_parser = parse_duration)]
    since: Option<Duration>,
    /// Only ticks in which this check did not pass
    #[arg(long, value_name = "CHECK")]
    unmet: Option<String>,
    /// Only ticks that this identity signed
    #[arg(long, value_name = "NAME")]
    signer: Option<String>,
    /// How many to show
    #[arg(long, short = 'n', default_value_t = TickFilter::DEFAULT_LIMIT)]
    limit: u32,
    /// Show a strip of results for each check, in place of the list
    #[arg(long, conflicts_with = "format")]
    checks: bool,
    /// Only refusals and give-ups, which JSON otherwise leaves out
    #[arg(long, conflicts_with_all = ["checks", "verdict", "unmet"])]
    events: bool,
    #[command(flatten)]
    format: TextOrJson,
}

fn verdict(word: &str) -> std::result::Result<Verdict, &'static str> {
    serde_json::from_value(word.into()).map_err(|_| "the verdicts are done, not-done and blocked")
}

impl Log {
    pub fn run(self) -> Result<Exit> {
        let filter = self.filter()?;
        let gate = Gate::open()?;
        let mut damage = Vec::new();
        let (mut ticks, mut events) = (Vec::new(), Vec::new());
        if !self.events {
            ticks = sound(gate.each_tick(&filter)?, &mut damage);
        }
        if !self.checks {
            events = sound(gate.each_event(&filter)?, &mut damage);
        }
        if self.format.is_json() && self.events {
            output::json(&Vec::from_iter(events.iter().map(report::json::event)));
        } else if self.format.is_json() {
            let ticks: Vec<_> = ticks
                .iter()
                .map(|tick| report::json::tick(tick, &[]))
                .collect();
            output::json(&ticks);
        } else if ticks.is_empty() && events.is_empty() {
            output::line(if self.events { "no events" } else { "no ticks" });
        } else if self.checks {
            output::print(report::history::strips(&ticks));
        } else {
            output::print(report::history::list(&ticks, &events, self.limit as usize));
        }
        let exit = Exit::if_holds(damage.is_empty());
        for error in damage {
            output::error(&error.into());
        }
        Ok(exit)
    }

    fn filter(&self) -> Result<TickFilter> {
        let mut filter = TickFilter::new().limit(self.limit);
        if let Some(contract) = &self.contract {
            let is_path =
                contract.contains('/') || contract == "." || Path::new(contract).is_file();
            filter = if is_path {
                filter.path(&Contract::locate(contract)?)
            } else {
                filter.contract(contract)
            };
        }
        if let Some(verdict) = self.verdict {
            filter = filter.verdict(verdict);
        }
        if let Some(age) = self.since {
            filter = filter.max_age(age);
        }
        if let Some(check) = &self.unmet {
            filter = filter.unmet(check);
        }
        if let Some(signer) = &self.signer {
            filter = filter.signer(signer);
        }
        Ok(filter)
    }
}

/// The entries that hold up. A bad one must not hide the rest.
fn sound<T>(entries: Vec<crate::Result<T>>, damage: &mut Vec<crate::Error>) -> Vec<T> {
    let entries = entries.into_iter();
    entries
        .filter_map(|entry| entry.map_err(|error| damage.push(error)).ok())
        .collect()
}
