//! `ledger verify`, `push` and `reindex`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use super::{Exit, args::Keys, audit::read_record, exit::yes_or_no, output};
use crate::{
    Error, Gate, Verifier,
    gate::history::Pushed,
    receipt::MAX_RECEIPT,
    record::Identity,
    report::terminal::{GOOD, paint},
    system::State,
    text::one_line,
};

/// Check the ledger, or copy it to a team's
#[derive(Subcommand)]
#[command(after_help = "Example:\n  donegate ledger verify")]
pub(super) enum Ledger {
    /// Walk each chain and its signatures, and name the first entry that does not hold
    #[command(after_help = "Example:\n  donegate ledger verify --anchor receipt.jsonl")]
    Verify {
        /// A receipt whose tick must be in the ledger, which shows a tail that was cut off
        #[arg(long, value_name = "RECEIPT", alias = "receipt")]
        anchor: Vec<PathBuf>,
        #[command(flatten)]
        keys: Keys,
    },
    /// Copy this machine's own chain to a team's ledger, from where the last push ended
    #[command(after_help = "Example:\n  donegate ledger push postgres://gate@db.example/team")]
    Push {
        /// The team's ledger; $PGPASSWORD or ~/.pgpass can hold its password
        #[arg(env = "DONEGATE_LEDGER", hide_env_values = true)]
        url: String,
        /// What to call a chain that is new there [default: the host's name and the key's id]
        #[arg(long, value_parser = Identity::parse)]
        name: Option<Identity>,
    },
    /// Work out again what `log`, `stats` and the pages read, from the signed entries
    #[command(after_help = "Example:\n  donegate ledger reindex")]
    Reindex,
}

impl Ledger {
    pub fn run(self) -> Result<Exit> {
        match self {
            Self::Verify { anchor, keys } => verify(&anchor, &keys)?,
            Self::Push { url, name } => push(&url, name)?,
            Self::Reindex => {
                Gate::open()?.reindex()?;
                output::line(paint(GOOD, "indexed"));
            }
        }
        Ok(Exit::Done)
    }
}

fn verify(anchors: &[PathBuf], keys: &Keys) -> Result<()> {
    let gate = Gate::open().map_err(yes_or_no)?;
    let trusted = if keys.keys.is_empty() {
        gate.keyring()
            .known()
            .map_err(yes_or_no)?
            .trust_for_reports()
            .keys
    } else {
        keys.trusted()?
    };
    let anchors = anchors
        .iter()
        .map(|path| Verifier::new(trusted.clone()).open(&read_record(path, MAX_RECEIPT)?))
        .collect::<crate::Result<Vec<_>>>()?;
    let count = gate.audit(trusted, &anchors).map_err(yes_or_no)?;
    if count == 0 {
        return Err(Error::Refused(format!(
            "there is no ledger with an entry at {}; restore it, or set DONEGATE_HOME or \
             DONEGATE_LEDGER",
            gate.ledger_name()
        ))
        .into());
    }
    let end = if anchors.is_empty() {
        "; only --anchor can show a tail that was cut off"
    } else {
        ", and so does the anchor"
    };
    let (verified, count) = (paint(GOOD, "verified"), entries(count));
    output::line(format_args!(
        "{verified}: the chain holds over {count}{end}"
    ));
    Ok(())
}

fn push(url: &str, name: Option<Identity>) -> Result<()> {
    // With a home of its own, a gate is on the file there, whatever the environment says.
    let gate = Gate::builder().home(State::default_folder()?).open()?;
    let (Pushed { name, sent, total }, team) = gate.push(url, name.map(|name| name.to_string()))?;
    output::line(format_args!(
        "{}: {}; the chain `{}` has {total} at {team}",
        paint(GOOD, "pushed"),
        entries(sent.unsigned_abs()),
        one_line(&name)
    ));
    Ok(())
}

fn entries(count: u64) -> String {
    format!("{count} {}", if count == 1 { "entry" } else { "entries" })
}
