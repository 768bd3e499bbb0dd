//! All that a caller can ask of a receipt, for `verify` and for the Python and Node packages.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    Confinement, Contract, Error, PublicKey, Result, Tick, Verifier,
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
        let warnings = self.unchecked_values(&tick);
        // Last week's receipt for another post is of the same contract, but not of this nonce.
        match (warnings.first(), &self.nonce) {
            (Some(why), None) => Err(Error::Refused(why.clone())),
            _ => Ok(Verified { tick, warnings }),
        }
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

    /// The tick's variables for which neither the contract nor the caller has a value.
    fn unchecked_values(&self, tick: &Tick) -> Vec<String> {
        let Some(contract) = &self.contract else {
            return Vec::new();
        };
        let expected = contract.with_defaults(self.vars.clone());
        let from_env = tick.derived().iter().filter(|(name, _)| is_of_env(name));
        let vars = tick.vars().iter().chain(from_env);
        vars.filter(|(name, _)| !expected.contains_key(*name) && !is_of_turn(name))
            .map(|(name, had)| {
                format!(
                    "the tick had {name} = {had:?}, and the contract leaves that open; \
                     say which value to expect with --var {name}=VALUE"
                )
            })
            .collect()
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
