//! `log` and `show`.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result};
use clap::Args;

use super::{Exit, args::TextOrJson, check::Format, output};
use crate::{
    Contract, Gate, Verdict,
    ledger::Filter,
    record::Evidence,
    report,
    text::{self, units::parse_duration},
};

/// List recent ticks, the newest first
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
    #[arg(long, short = 'n', default_value_t = 20)]
    limit: u32,
    /// Show a strip of results for each check, in place of the list
    #[arg(long, conflicts_with = "format")]
    checks: bool,
    #[command(flatten)]
    format: TextOrJson,
}

fn verdict(word: &str) -> std::result::Result<Verdict, &'static str> {
    serde_json::from_value(word.into()).map_err(|_| "the verdicts are done, not-done and blocked")
}

impl Log {
    pub fn run(self) -> Result<Exit> {
        let is_path =
            |text: &String| text.contains('/') || text == "." || Path::new(text).is_file();
        let filter = Filter {
            path: self
                .contract
                .as_ref()
                .filter(|text| is_path(text))
                .map(|path| Contract::locate(path))
                .transpose()?,
            contract: self.contract.filter(|text| !is_path(text)),
            verdict: self.verdict,
            since: self.since.map(|age| jiff::Timestamp::now() - age),
            unmet: self.unmet,
            signer: self.signer.map(|name| name.to_lowercase()),
            limit: self.limit,
        };
        let ticks = Gate::open()?.read_ledger(|ledger, trusted| ledger.ticks(&filter, trusted))?;
        let text = || match self.checks {
            _ if ticks.is_empty() => "no ticks\n".into(),
            true => report::history::strips(&ticks),
            false => report::history::list(&ticks),
        };
        self.format.print(text, || {
            ticks
                .iter()
                .map(|tick| report::json::tick(tick, &[]))
                .collect::<Vec<_>>()
        });
        Ok(Exit::Done)
    }
}

/// Show one tick, with what each probe read, asked and ran
#[derive(Args)]
#[command(after_help = "Example:\n  donegate show 3fa85f64")]
pub(super) struct Show {
    /// The tick's id, or enough of its start [default: the last tick]
    tick: Option<String>,
    /// How to print the tick
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Print its receipt instead
    #[arg(long, conflicts_with = "format")]
    receipt: bool,
}

impl Show {
    pub fn run(self) -> Result<Exit> {
        let gate = Gate::open()?;
        let tick = gate.read_ledger(|ledger, trusted| match &self.tick {
            Some(start) => ledger.tick(start, trusted).map(Some),
            None => Ok(ledger
                .ticks(
                    &Filter {
                        limit: 1,
                        ..Filter::default()
                    },
                    trusted,
                )?
                .pop()),
        });
        let tick = tick?.context("there is no tick yet; `donegate check` runs one")?;
        if self.receipt {
            output::print(tick.receipt());
            return Ok(Exit::Done);
        }
        let evidence: Vec<Evidence> = gate.with_ledger(|ledger| {
            tick.checks()
                .iter()
                .map(|check| Evidence::parse(&ledger.evidence(check.evidence)?))
                .collect()
        })?;
        if let Format::Text = self.format {
            let record = &tick.record;
            output::line(format_args!(
                "tick      {}, entry {} of the ledger",
                record.tick, record.link.sequence
            ));
            output::line(format_args!(
                "signed    {:.0} by {}",
                record.link.time, record.link.signer.name
            ));
            let vars = record
                .vars
                .iter()
                .map(|(name, value)| format!("var       {name} = {value}"));
            let lines = [format!("contract  {}", record.contract.path)]
                .into_iter()
                .chain(
                    record
                        .nonce
                        .iter()
                        .map(|nonce| format!("nonce     {nonce}")),
                )
                .chain(vars);
            output::line(
                lines
                    .map(|line| text::one_line(&line) + "\n")
                    .collect::<String>(),
            );
        }
        self.format.print(&tick, &evidence);
        Ok(Exit::Done)
    }
}
