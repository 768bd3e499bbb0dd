//! Verifying a receipt, offline.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::{Tick, tick::in_envelope};
use crate::{
    Confinement, Contract, Error, PublicKey, Result,
    error::require,
    keys::Trust,
    record::{Bundle, Digest, Envelope, Signed, Subjects},
    system::file,
    text::{
        one_line, summarise,
        units::{show_duration, show_size},
    },
};

/// Room for 100,000 checks.
pub(crate) const MAX_RECEIPT: u64 = 256 << 20;
/// How far a signer's clock may be ahead of ours.
const CLOCK_SKEW: Duration = Duration::from_secs(60);

/// Checks a receipt against keys that you trust, and against what you expect of it.
///
/// ```no_run
/// # use std::time::Duration;
/// # use donegate::{PublicKey, Verifier};
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let key = PublicKey::from_pem(&std::fs::read_to_string("gate.pem")?)?;
/// let receipt = std::fs::read_to_string("receipt.jsonl")?;
/// let verifier = Verifier::new([key]).nonce("deploy-42").max_age(Duration::from_secs(300));
/// let tick = verifier.verify(&receipt)?;
/// println!("{} is done", tick.contract());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Verifier {
    trust: Trust,
    contract: Option<Contract>,
    nonce: Option<String>,
    max_age: Option<Duration>,
    vars: BTreeMap<String, String>,
    commit: Option<String>,
    subjects: Vec<(PathBuf, Digest)>,
    confinement: Confinement,
}

impl Verifier {
    /// Trusts these keys, and never one that a receipt names.
    pub fn new(keys: impl IntoIterator<Item = PublicKey>) -> Self {
        Self {
            trust: Trust::new(keys),
            contract: None,
            nonce: None,
            max_age: None,
            vars: BTreeMap::new(),
            commit: None,
            subjects: Vec::new(),
            confinement: Confinement::None,
        }
    }

    /// The receipt must be for this contract, byte for byte, in every file. A variable with a
    /// default must have had it, unless [`var`](Self::var) expects another value.
    /// One with no default may have had any value, unless `var` expects one.
    pub fn contract(mut self, contract: &Contract) -> Self {
        self.contract = Some(contract.clone());
        self
    }

    /// The tick must have been given this nonce.
    pub fn nonce(mut self, nonce: impl Into<String>) -> Self {
        self.nonce = Some(nonce.into());
        self
    }

    /// The verdict must be no older than this.
    pub fn max_age(mut self, age: Duration) -> Self {
        self.max_age = Some(age);
        self
    }

    /// The variable must have had this value.
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.vars.insert(name.into(), value.into());
        self
    }

    /// The tick must have judged this commit, with no file that differed from it.
    /// It takes the whole id.
    pub fn commit(mut self, id: impl Into<String>) -> Self {
        self.commit = Some(id.into().to_ascii_lowercase());
        self
    }

    /// One of the tick's `subjects` must have had the content that this file has now.
    ///
    /// # Errors
    /// [`Error::Refused`] when the file cannot be read.
    pub fn subject(mut self, file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        let digest = file::digest(file)
            .map_err(|error| Error::Refused(format!("cannot read {}: {error}", file.display())))?;
        self.subjects.push((file.into(), digest));
        Ok(self)
    }

    /// Every command must have been confined this far, those of optional checks too.
    pub fn confined(mut self, level: Confinement) -> Self {
        self.confinement = level;
        self
    }

    /// Succeeds only if the receipt is whole, as expected, and says done.
    ///
    /// # Errors
    /// [`Error::Refused`], with the first thing that does not hold.
    pub fn verify(&self, receipt: &str) -> Result<Tick> {
        let tick = self.open(receipt)?;
        require!(
            tick.is_done(),
            "the receipt is authentic, but its verdict is {}",
            tick.verdict()
        );
        Ok(tick)
    }

    /// Like [`verify`](Self::verify), but takes any verdict.
    ///
    /// # Errors
    /// [`Error::Refused`], with the first thing that does not hold.
    pub fn open(&self, receipt: &str) -> Result<Tick> {
        let receipt = receipt.trim_start_matches('\u{FEFF}');
        require!(
            !Bundle::is_one(receipt),
            "it is a bundle, not a receipt; use `donegate replay`"
        );
        require!(
            receipt.len() as u64 <= MAX_RECEIPT,
            "the receipt is over the limit of {}",
            show_size(MAX_RECEIPT)
        );
        let mut envelopes = Vec::new();
        for (index, envelope) in Envelope::read_all(receipt).enumerate() {
            envelopes.push(envelope.map_err(in_envelope(index))?);
        }
        let tick = Tick::open(self.statements(envelopes)?, &self.trust)?;
        self.expect(&tick)?;
        self.expect_work(&tick.record.subjects)?;
        self.expect_confinement(&tick)?;
        Ok(tick)
    }

    /// Others may have signed too. The signature that counts is that of the signer whom the
    /// verdict names.
    fn statements(&self, mut envelopes: Vec<Envelope>) -> Result<Vec<Signed>> {
        let Some(verdict) = envelopes.pop() else {
            return Ok(Vec::new());
        };
        let verdict = verdict
            .open(|signed| self.trust.open_link(signed).is_ok())
            .map_err(in_envelope(envelopes.len()))?;
        let signer = Trust::new(self.trust.signer_of(&verdict).ok().cloned());
        let results = envelopes.into_iter().enumerate().map(|(index, result)| {
            result
                .open(|signed| signer.signer_of(signed).is_ok())
                .map_err(in_envelope(index))
        });
        results.chain([Ok(verdict)]).collect()
    }

    fn expect_confinement(&self, tick: &Tick) -> Result<()> {
        for check in tick.checks() {
            let level = check.confinement().unwrap_or(self.confinement);
            require!(
                level >= self.confinement,
                "the confinement of `{}` was {level}, not {}; \
                 set `confine = true`, and check again on a system that can enforce it",
                check.name(),
                self.confinement
            );
        }
        Ok(())
    }

    fn expect_work(&self, signed: &Subjects) -> Result<()> {
        if let Some(commit) = &self.commit {
            let Some(judged) = &signed.commit else {
                let why = "the receipt names no commit: the work tree had changes that were not \
                           committed, or git was not asked; commit or ignore them, and check again";
                return Err(Error::Refused(why.into()));
            };
            require!(
                judged == commit,
                "the receipt is for the commit {judged}, not {commit}"
            );
        }
        for (file, digest) in &self.subjects {
            require!(
                !signed.files.is_empty(),
                "the receipt names no file; list it under `subjects` in the contract"
            );
            require!(
                signed.files.values().any(|signed| signed == digest),
                "{} is not what the receipt is for, which is {}",
                file.display(),
                one_line(&summarise(&Vec::from_iter(signed.files.keys().cloned())))
            );
        }
        Ok(())
    }

    fn expect(&self, tick: &Tick) -> Result<()> {
        let record = &tick.record;
        let mut vars = self.vars.clone();
        if let Some(contract) = &self.contract {
            require!(
                record.contract.fingerprint == contract.fingerprint(),
                "the receipt is for another contract than {}, or another version of it",
                contract.path()
            );
            vars = contract.with_defaults(vars);
        }
        for (name, value) in &vars {
            let had = record.vars.get(name).or(record.derived.get(name));
            require!(
                had == Some(value),
                "the tick had {name} = {}, not {value:?}; --var says which value to expect",
                shown(had)
            );
        }
        if let Some(nonce) = &self.nonce {
            require!(
                record.nonce.as_ref() == Some(nonce),
                "the tick's nonce is {}, not {nonce:?}",
                shown(record.nonce.as_ref())
            );
        }
        if let Some(max_age) = self.max_age {
            require!(
                tick.time() <= SystemTime::now() + CLOCK_SKEW,
                "the receipt is dated {}, in the future; check both clocks",
                record.link.time
            );
            require!(
                tick.age() <= max_age,
                "the receipt is {} old, which is over {}; run a fresh tick",
                show_duration(tick.age()),
                show_duration(max_age)
            );
        }
        Ok(())
    }
}

fn shown(value: Option<&String>) -> String {
    value.map_or_else(|| "unset".into(), |value| format!("{value:?}"))
}
