//! All that a caller can ask of a receipt, for `verify` and for the Python and Node packages.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    Approved, Confinement, Contract, Error, PublicKey, Result, Tick, Verifier,
    contract::{is_of_env, is_of_turn},
    system::file,
};

pub(crate) struct Expected {
    pub keys: Vec<PublicKey>,
    pub contract: Option<Contract>,
    pub vars: BTreeMap<String, String>,
    pub nonce: Option<String>,
    pub max_age: Option<Duration>,
    pub commit: Option<String>,
    pub subjects: Vec<PathBuf>,
    pub confined: Option<Confinement>,
}

pub(crate) struct Verified {
    pub tick: Tick,
    /// Of values that nothing was expected of.
    pub warnings: Vec<String>,
}

impl Expected {
    pub fn verify(&self, receipt: &str) -> Result<Verified> {
        let tick = self.verifier()?.verify(receipt)?;
        let Some(contract) = &self.contract else {
            return Ok(Verified {
                tick,
                warnings: Vec::new(),
            });
        };
        let defaults = contract.with_defaults(BTreeMap::new());
        let warnings =
            self.open_values(&tick, "contract", |name, _| !defaults.contains_key(name))?;
        Ok(Verified { tick, warnings })
    }

    /// For a tick that has been verified. Gives more warnings.
    pub fn verify_approved(&self, approved: &Approved, tick: &Tick) -> Result<Vec<String>> {
        approved.covers(tick)?;
        let open = approved.open_variables();
        self.open_values(tick, "approval", |name, had| {
            is_of_env(name) || open.contains(&name) && approved.vars().get(name) != Some(had)
        })
    }

    fn verifier(&self) -> Result<Verifier> {
        let mut verifier = Verifier::new(self.keys.clone());
        if let Some(contract) = &self.contract {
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
        for file in &self.subjects {
            verifier = verifier.subject(file)?;
        }
        for (name, value) in &self.vars {
            verifier = verifier.var(name, value);
        }
        Ok(verifier)
    }

    /// Each value that `source` leaves open needs a `--var`. With a nonce, it only gets a warning:
    /// last week's receipt for another post is of the same contract, but not of this nonce.
    fn open_values(
        &self,
        tick: &Tick,
        source: &str,
        is_open: impl Fn(&str, &String) -> bool,
    ) -> Result<Vec<String>> {
        let from_env = tick.derived().iter().filter(|(name, _)| is_of_env(name));
        let unchecked = tick.vars().iter().chain(from_env).filter(|(name, had)| {
            is_open(name, had) && !self.vars.contains_key(*name) && !is_of_turn(name)
        });
        let warnings = Vec::from_iter(unchecked.map(|(name, had)| {
            format!(
                "the tick had {name} = {had:?}, and the {source} leaves that open; \
                 say which value to expect with --var {name}=VALUE"
            )
        }));
        match (warnings.first(), &self.nonce) {
            (Some(why), None) => Err(Error::Refused(why.clone())),
            _ => Ok(warnings),
        }
    }
}

/// A receipt or bundle that is missing or is not text proves nothing, like any other bad one.
pub(crate) fn read_record(path: &Path, max: u64) -> Result<String> {
    file::read_text_within(path, max).map_err(|error| Error::Refused(error.to_string()))
}

/// An unset shell variable would make a nonce that anyone can guess.
pub(crate) fn nonce(text: &str) -> Result<String> {
    if text.is_empty() {
        return Err(Error::Usage("a nonce cannot be empty".into()));
    }
    Ok(text.into())
}

/// A commit that starts as another does takes seconds to make.
pub(crate) fn commit(text: &str) -> Result<String> {
    if !matches!(text.len(), 40 | 64) || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let why = "give the whole id of the commit, as from `git rev-parse HEAD`";
        return Err(Error::Usage(why.into()));
    }
    Ok(text.into())
}
