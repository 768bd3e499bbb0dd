//! The variables that the host fills in: what is checked out, and its own environment.

use std::{collections::BTreeMap, env};

use super::Runner;
use crate::{
    Capability, Contract, Error, Reason, Result,
    capability::Repository,
    contract::{Derived, Vars},
    record::{Outcome, request::Fault},
    text::secret::{has_password, is_secret_name},
};

/// A value, or how a check comes out that has none. An unset `env.` variable is in neither case.
pub(crate) type Derivation = BTreeMap<String, std::result::Result<String, Outcome>>;

/// What the contract's derived variables stand for now.
pub(crate) async fn look(runner: &Runner, contract: &Contract) -> Derivation {
    let mut found = Derivation::new();
    for name in contract.derived_variables() {
        let value = match Derived::named(name) {
            Some(Derived::Env(variable)) => match env::var(variable) {
                Ok(value) if !value.trim().is_empty() => Ok(value),
                _ => continue,
            },
            Some(part) => from_git(runner, contract, name, part).await,
            None => continue,
        };
        found.insert(name.into(), value);
    }
    found
}

/// The variables that stand for something else now, or for nothing.
pub(crate) fn changed<'a>(then: &'a BTreeMap<String, String>, now: &Derivation) -> Vec<&'a str> {
    let is_same =
        |name: &str, value: &String| now.get(name).is_some_and(|now| now.as_ref() == Ok(value));
    let changed = then.iter().filter(|(name, value)| !is_same(name, value));
    changed.map(|(name, _)| name.as_str()).collect()
}

/// A value that was given counts where the host has none, and where a person has pinned it.
pub(super) async fn derive(
    runner: &Runner,
    contract: &Contract,
    vars: &mut Vars,
    is_pinned: bool,
) -> Result<()> {
    for name in contract.derived_variables() {
        if let Some(Derived::Env(variable)) = Derived::named(name)
            && is_secret_name(variable)
            && !vars.values.contains_key(name)
        {
            return Err(recorded_secret(name));
        }
    }
    for (name, found) in look(runner, contract).await {
        match (vars.values.get(&name), found) {
            (Some(given), Ok(value)) if *given != value && !is_pinned => {
                return Err(Error::Usage(format!(
                    "`{name}` is the host's to fill in, and is not {given:?}; \
                     to make it an ordinary variable, declare it under [vars]"
                )));
            }
            (Some(_), _) => {}
            (None, Ok(value)) if has_password(&value) => return Err(recorded_secret(&name)),
            (None, Ok(value)) => {
                vars.derived.insert(name, value);
            }
            (None, Err(outcome)) => {
                vars.lacking.insert(name, outcome);
            }
        }
    }
    Ok(())
}

pub(super) fn recorded_secret(variable: &str) -> Error {
    Error::Usage(format!(
        "`${{{variable}}}` looks like a secret, and its value would be recorded; \
         use `secret_headers` or `database_env`, or let a command read it by itself"
    ))
}

async fn from_git(
    runner: &Runner,
    contract: &Contract,
    name: &str,
    part: Derived<'_>,
) -> std::result::Result<String, Outcome> {
    if runner.access.denies(Capability::Git) {
        let why = format!(
            "`${{{name}}}` needs `git`, which this host denies; its operator can lift --deny"
        );
        return Err(Outcome::blocked(Reason::Denied, &why));
    }
    let absent = |why: &str| Outcome::failed(name, "a value", why);
    let failed = |fault| match fault {
        Fault::NotFound(why) => absent(&why),
        other => Outcome::blocked(Reason::Unavailable, &other.to_string()),
    };
    let repository =
        Repository::find(contract.root()).ok_or_else(|| absent("this is no git repository"))?;
    let head = repository.resolve("HEAD").await.map_err(failed)?;
    match part {
        Derived::Branch => head
            .current_branch
            .ok_or_else(|| absent("HEAD is on no branch; check one out")),
        Derived::Tag => {
            let tag = repository.tag_at(&head.commit).await.map_err(failed)?;
            tag.ok_or_else(|| absent("HEAD has no tag; tag it, or fetch the tags"))
        }
        Derived::Commit | Derived::Env(_) => Ok(head.commit),
    }
}
