//! Whether an agent can be held to a contract: it must be able to run, and the agent unable to change it.

use crate::{Contract, ContractPath, Error, Gate, Result, contract::is_of_turn, rpc::params::Vars};

/// The caller reads these errors, and not the agent, so they say how to approve.
pub(super) async fn require_approved(gate: &Gate, path: &ContractPath, vars: &Vars) -> Result<()> {
    if !gate.has_approval(path) {
        // A file that is missing or wrong is the better thing to report.
        Contract::load(path)?;
        return Err(Error::Refused(format!(
            "{path} is not approved, so an agent could edit it; \
             run `donegate approve`, or call the gate's `approve` before the agent starts"
        )));
    }
    let approved = gate.approved(path)?;
    approved.verify()?;
    require_values(approved.open_variables(), vars)?;
    let contract = approved.contract().clone();
    let mut values = approved.vars().clone();
    values.extend(vars.clone());
    // Setting a tick up shows whether the variables are open ones. It is not run.
    drop(approved.tick(vars.clone())?);
    gate.preview(&contract, values).await.map(drop)
}

/// A contract in code has no approval, which is what pins a base, or a probe without `sha256`.
pub(super) async fn require_out_of_reach(
    gate: &Gate,
    contract: &Contract,
    vars: &Vars,
) -> Result<()> {
    let values = contract.with_defaults(vars.clone());
    require_values(contract.variables(), &values)?;
    let plan = gate.preview(contract, vars.clone()).await?;
    for check in &plan.checks {
        let written = &check.parsed;
        let why = if check.has_base() {
            "compares the work with a base, which an agent could move; \
             write the contract to a file, and approve that"
        } else if !written.probe.is_builtin() && written.sha256.is_none() {
            "has a probe that an agent could replace; give it a `sha256`"
        } else {
            continue;
        };
        return Err(Error::Usage(format!("the check `{}` {why}", written.name)));
    }
    Ok(())
}

fn require_values<'n>(names: impl IntoIterator<Item = &'n str>, values: &Vars) -> Result<()> {
    match names
        .into_iter()
        .find(|name| !is_of_turn(name) && !values.contains_key(*name))
    {
        Some(name) => Err(Error::Usage(format!(
            "the guard has no value for `{name}`; give it one in `vars`"
        ))),
        None => Ok(()),
    }
}
