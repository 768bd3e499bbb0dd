//! Pins: what a contract was, when someone vouched for it.

use std::collections::BTreeMap;

use tokio_util::sync::CancellationToken;

use crate::{
    Contract, Error, Result,
    capability::Root,
    contract::{TURN_ANSWER, TURN_LOG, Vars},
    error::require,
    record::{Digest, Pins, request::Manifest},
    text::{suggest, summarise},
    tick::{Plan, Probes},
};

impl Pins {
    pub fn take(plan: &Plan, root: &Root) -> Result<Self> {
        let contract = &plan.contract;
        for pattern in contract
            .protect()
            .iter()
            .filter(|pattern| !pattern.starts_with('!'))
        {
            if manifest(root, std::slice::from_ref(pattern))?.is_empty() {
                return Err(contract
                    .file()
                    .error_at(
                        crate::contract::keys::TopKey::Protect,
                        format!("{pattern} matches no file, so it protects nothing"),
                    )
                    .into());
            }
        }
        let protected = manifest(root, &contract.protect())?;
        Ok(Self {
            contract: contract.fingerprint(),
            vars: plan.vars.clone(),
            probes: custom(&plan.probes),
            protected,
        })
    }

    /// The contract's probes, if it, they and the protected files are as pinned.
    pub fn hold(&self, contract: &Contract, root: &Root) -> Result<Probes> {
        require!(
            contract.fingerprint() == self.contract,
            "{} has changed since it was pinned; restore it",
            contract.path()
        );
        let probes = Probes::read(contract)?;
        if let Some((name, _)) = custom(&probes)
            .iter()
            .find(|(name, digest)| self.probes.get(*name) != Some(digest))
        {
            return Err(Error::Refused(format!(
                "the probe {name} has changed since it was pinned; restore it"
            )));
        }
        self.hold_protected(contract, root).map(|()| probes)
    }

    pub fn hold_protected(&self, contract: &Contract, root: &Root) -> Result<()> {
        let changes = crate::capability::freshness::Difference::between(
            &self.protected,
            &manifest(root, contract.protect())?,
        )
        .all();
        require!(
            changes.is_empty(),
            "protected files are not as they were pinned: {}; restore them",
            summarise(&changes)
        );
        Ok(())
    }

    /// The variables that are left for a caller to fill. A default never hides the turn's own values.
    pub fn open_variables<'c>(&self, contract: &'c Contract) -> Vec<&'c str> {
        let is_open = |name: &&str| {
            [TURN_LOG, TURN_ANSWER].contains(name)
                || self.vars.get(*name).is_none_or(|value| value.is_empty())
        };
        contract.variables().into_iter().filter(is_open).collect()
    }

    /// The pinned values, with a caller's for the open variables.
    pub fn fill(&self, contract: &Contract, given: BTreeMap<String, String>) -> Result<Vars> {
        let open = self.open_variables(contract);
        let mut vars = Vars::from(self.vars.clone());
        for (name, value) in given {
            if open.contains(&name.as_str()) {
                vars.from_caller.insert(name.clone());
                vars.values.insert(name, value);
            } else if self.vars.get(&name) != Some(&value) {
                let name = crate::text::one_line(&name);
                return Err(Error::Usage(format!(
                    "`{name}` is not a variable that the contract leaves open; {}",
                    suggest(&name, open)
                )));
            }
        }
        Ok(vars)
    }
}

fn custom(probes: &Probes) -> BTreeMap<String, Digest> {
    probes
        .iter()
        .filter(|code| !code.probe.is_builtin())
        .map(|code| (code.probe.to_string(), code.digest))
        .collect()
}

fn manifest(root: &Root, patterns: &[String]) -> Result<Manifest> {
    root.manifest(patterns, &CancellationToken::new())
        .map_err(|fault| Error::Refused(format!("the protected files cannot be read: {fault}")))
}
