//! `show`: one tick, from the ledger or from a file.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;

use super::{Exit, args::Keys, audit::read_record, check::Format, output};
use crate::{
    Error, Gate, Tick, Verifier,
    record::{Bundle, Evidence, MAX_BUNDLE},
    report,
};

/// Show one tick, with what each probe read, asked and ran
#[derive(Args)]
#[command(after_help = "Example:\n  donegate show 3fa85f64\n  \
                        donegate show receipt.jsonl --key gate.pem --format markdown")]
pub(super) struct Show {
    /// The tick's id or enough of its start, or a receipt or bundle [default: this machine's last tick]
    tick: Option<String>,
    #[command(flatten)]
    keys: Keys,
    /// How to print the tick
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Print its receipt instead
    #[arg(long, conflicts_with = "format")]
    receipt: bool,
    /// Print its verdict as a Sigstore bundle, for cosign; only if it is done
    #[arg(long, conflicts_with_all = ["format", "receipt"])]
    sigstore: bool,
}

impl Show {
    pub fn run(self) -> Result<Exit> {
        let gate = Gate::open()?;
        let (tick, evidence) = match self.tick.as_deref() {
            Some(file) if is_file_name(file) => self.read(&gate, Path::new(file))?,
            Some(start) => (gate.find_logged(start)?.into_tick()?, None),
            None => {
                let last = gate
                    .last_tick_here()?
                    .context("there is no tick yet on this machine; `donegate check` runs one")?;
                (last, None)
            }
        };
        if self.receipt {
            output::print(tick.receipt());
        } else if self.sigstore {
            output::line(tick.sigstore_bundle()?);
        } else {
            let evidence = match evidence {
                Some(evidence) => evidence,
                None => gate.evidence(&tick)?,
            };
            if let Format::Text = self.format {
                output::line(report::terminal::provenance(&tick));
            }
            self.format.print(&tick, &evidence);
        }
        Ok(Exit::Done)
    }

    /// A file is verified first. Its evidence is `None` if our ledger has that.
    fn read(&self, gate: &Gate, file: &Path) -> Result<(Tick, Option<Vec<Evidence>>)> {
        let text = read_record(file, MAX_BUNDLE)?;
        let verifier = Verifier::new(self.keys.trusted()?);
        if Bundle::is_one(&text) {
            let mut bundle = Bundle::parse(&text)?;
            let tick = verifier.open(&bundle.receipt())?;
            let contents = bundle.take_contents()?;
            let evidence = tick.evidence_by_check(|digest| match contents.get(&digest) {
                Some(json) => Evidence::parse(json),
                None => Err(Error::Refused(
                    "some of the bundle's evidence is missing".into(),
                )),
            })?;
            return Ok((tick, Some(evidence)));
        }
        let tick = verifier.open(&text)?;
        if self.receipt || self.sigstore || gate.has_tick(&tick) {
            return Ok((tick, None));
        }
        output::note(
            "note: a receipt has findings, and no requests or output; a bundle has those too",
        );
        let evidence = vec![Evidence::default(); tick.checks().len()];
        Ok((tick, Some(evidence)))
    }
}

/// Whatever could be an id is one, unless there is such a file.
fn is_file_name(argument: &str) -> bool {
    argument == "-" || argument.contains(['.', '/']) || Path::new(argument).is_file()
}
