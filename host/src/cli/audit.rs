//! `verify` and `replay`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use clap::Args;

use super::{
    Exit,
    args::{self, ContractArg, Keys, VarArgs},
    exit::yes_or_no,
    output, progress,
};
use crate::{
    Confinement, Contract, Error, Gate, Tick, Verifier,
    contract::is_of_env,
    contract::is_of_turn,
    receipt::MAX_RECEIPT,
    record::MAX_BUNDLE,
    report::terminal::{self, GOOD, paint},
    system::file,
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
    #[arg(long, value_name = "TEXT", value_parser = args::nonce)]
    nonce: Option<String>,
    /// The commit that it must be for, in full; its work tree must have been clean
    #[arg(long, value_name = "SHA", value_parser = commit)]
    commit: Option<String>,
    /// A file whose content must be that of one of its `subjects`; repeat it for each
    #[arg(long, value_name = "FILE")]
    subject: Vec<PathBuf>,
    /// Every command must have been confined: in full, or with =partial at least in part
    #[arg(long, value_name = "LEVEL", num_args = 0..=1, require_equals = true, default_missing_value = "full")]
    confined: Option<Confinement>,
    #[command(flatten)]
    vars: VarArgs,
}

/// A commit that starts as another does takes seconds to make.
fn commit(text: &str) -> std::result::Result<String, &'static str> {
    if !matches!(text.len(), 40 | 64) || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err("give the whole id, as from `git rev-parse HEAD`");
    }
    Ok(text.into())
}

impl Verify {
    pub fn run(self) -> Result<Exit> {
        let mut verifier = Verifier::new(self.keys.trusted()?);
        // An approval has its own values for the variables, in place of the defaults.
        let path = self.contract.as_ref().filter(|_| !self.approved);
        let contract = path.map(Contract::load).transpose()?;
        if let Some(contract) = &contract {
            verifier = verifier.contract(contract);
        }
        if let Some(age) = self.max_age {
            verifier = verifier.max_age(age);
        }
        if let Some(nonce) = &self.nonce {
            verifier = verifier.nonce(nonce);
        }
        if let Some(commit) = &self.commit {
            verifier = verifier.commit(commit);
        }
        if let Some(level) = self.confined {
            verifier = verifier.confined(level);
        }
        for file in &self.subject {
            verifier = verifier.subject(file)?;
        }
        let vars = self.vars.values();
        for (name, value) in &vars {
            verifier = verifier.var(name, value);
        }
        let tick = verifier.verify(&read_record(&self.receipt, MAX_RECEIPT)?)?;
        if let Some(contract) = &contract {
            for (name, had) in unchecked_values(contract, &vars, &tick) {
                let why = format!(
                    "the tick had {name} = {had:?}, and the contract leaves that open; \
                     say which value to expect with --var {name}=VALUE"
                );
                // Last week's receipt for another post is of the same contract, but not of this nonce.
                if self.nonce.is_none() {
                    return Err(Error::Refused(why).into());
                }
                output::note(format_args!("warning: {why}"));
            }
        }
        if self.approved {
            let gate = Gate::open().map_err(yes_or_no)?;
            let path = ContractArg {
                contract: self.contract,
            }
            .locate(&gate)?;
            gate.approved(&path)?.covers(&tick)?;
        }
        output::line(format_args!(
            "{}: {}",
            paint(GOOD, "verified"),
            terminal::summary(&tick)
        ));
        Ok(Exit::Done)
    }
}

/// The tick's variables for which neither the contract nor the caller has a value.
fn unchecked_values<'a>(
    contract: &Contract,
    given: &BTreeMap<String, String>,
    tick: &'a Tick,
) -> impl Iterator<Item = (&'a String, &'a String)> {
    let expected = contract.with_defaults(given.clone());
    let from_env = tick.derived().iter().filter(|(name, _)| is_of_env(name));
    let vars = tick.vars().iter().chain(from_env);
    vars.filter(move |(name, _)| !expected.contains_key(*name) && !is_of_turn(name))
}

/// A receipt or bundle that is missing or is not text proves nothing, like any other bad one.
pub(super) fn read_record(path: &Path, max: u64) -> crate::Result<String> {
    let path = if path == Path::new("-") {
        Path::new("/dev/stdin")
    } else {
        path
    };
    file::read_text_within(path, max).map_err(|error| Error::Refused(error.to_string()))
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
