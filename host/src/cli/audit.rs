//! `verify` and `replay`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use clap::Args;

use super::{
    Exit,
    args::{ContractArg, Keys, TextOrJson, VarArgs},
    exit::yes_or_no,
    output, progress,
};
use crate::{
    Confinement, Contract, Gate, Verifier,
    gate::expected::{self, Expected, Verified},
    receipt::MAX_RECEIPT,
    record::MAX_BUNDLE,
    report::{
        json,
        terminal::{self, GOOD, paint},
    },
    text::units::parse_duration,
};

/// Check a receipt, offline; succeeds only if it is authentic and says done
#[derive(Args)]
#[command(
    after_help = "Example:\n  donegate verify receipt.jsonl --key gate.pem \
                  --contract done.toml --max-age 5m"
)]
pub(super) struct Verify {
    /// The receipt, or - for standard input
    receipt: PathBuf,
    #[command(flatten)]
    keys: Keys,
    /// The contract that it must be for, byte for byte, and with its defaults
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
    /// It must have had the pins of this machine's approval of --contract, or of the nearest one
    #[arg(long)]
    approved: bool,
    /// The oldest that it may be, such as 5m
    #[arg(long, value_name = "AGE", value_parser = parse_duration)]
    max_age: Option<Duration>,
    /// The nonce that the tick must have had
    #[arg(long, value_name = "TEXT", value_parser = expected::nonce)]
    nonce: Option<String>,
    /// The commit that it must be for, in full; its work tree must have been clean
    #[arg(long, value_name = "SHA", value_parser = expected::commit)]
    commit: Option<String>,
    /// A file whose content must be that of one of its `subjects`; repeat it for each
    #[arg(long, value_name = "FILE")]
    subject: Vec<PathBuf>,
    /// Every command must have been confined: in full, or with =partial at least in part
    #[arg(long, value_name = "LEVEL", num_args = 0..=1, require_equals = true, default_missing_value = "full")]
    confined: Option<Confinement>,
    #[command(flatten)]
    vars: VarArgs,
    #[command(flatten)]
    format: TextOrJson,
}

impl Verify {
    pub fn run(self) -> Result<Exit> {
        // An approval has its own values for the variables, in place of the defaults.
        let path = self.contract.as_ref().filter(|_| !self.approved);
        let expected = Expected {
            keys: self.keys.trusted()?,
            contract: path.map(Contract::load).transpose()?,
            vars: self.vars.values(),
            nonce: self.nonce,
            max_age: self.max_age,
            commit: self.commit,
            subjects: self.subject,
            confined: self.confined,
        };
        let Verified { tick, warnings } =
            expected.verify(&read_record(&self.receipt, MAX_RECEIPT)?)?;
        for warning in warnings {
            output::warn(warning);
        }
        if self.approved {
            let gate = Gate::open().map_err(yes_or_no)?;
            let path = ContractArg {
                contract: self.contract,
            }
            .locate(&gate)?;
            for warning in expected.verify_approved(&gate.approved(&path)?, &tick)? {
                output::warn(warning);
            }
        }
        self.format.print(
            || {
                format!(
                    "{}: {}\n",
                    paint(GOOD, "verified"),
                    terminal::summary(&tick)
                )
            },
            || json::tick(&tick, &[]),
        );
        Ok(Exit::Done)
    }
}

/// `-` is standard input.
pub(super) fn read_record(path: &Path, max: u64) -> crate::Result<String> {
    let path = if path == Path::new("-") {
        Path::new("/dev/stdin")
    } else {
        path
    };
    expected::read_record(path, max)
}

/// Run a bundle's probes again on its recorded evidence, offline
#[derive(Args)]
#[command(after_help = "Example:\n  donegate replay tick.bundle --key gate.pem")]
pub(super) struct Replay {
    /// A file from `check --bundle`
    bundle: PathBuf,
    #[command(flatten)]
    keys: Keys,
}

impl Replay {
    pub async fn run(self) -> Result<Exit> {
        let verifier = Verifier::new(self.keys.trusted()?);
        let bundle = read_record(&self.bundle, MAX_BUNDLE)?;
        let gate = Gate::open().map_err(yes_or_no)?;
        let replay = progress::shown(&gate, async |gate| gate.replay(&bundle, &verifier).await)
            .await
            .map_err(yes_or_no)?;
        output::print(terminal::replay(&replay));
        Ok(Exit::if_holds(replay.tick().is_done()))
    }
}
