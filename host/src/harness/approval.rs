//! Approvals: a person's word for a contract, kept in the ledger and so outside the workspace.

use std::{collections::BTreeMap, path::Path};

use serde_json::{Value, json};

use crate::{
    Contract, ContractPath, Error, Gate, Result, TickBuilder,
    contract::Vars,
    error::require,
    record::{ApprovalRecord, ContractId, Pins},
    tick::{Observer, Plan, Probes},
};

/// A contract whose text is the approved one. Its probes and protected files are
/// held to their pins by each tick.
pub(crate) struct Approved {
    pub contract: Contract,
    pub pins: Pins,
}

impl Gate {
    /// The plan to show to whoever approves, and the pins that they would vouch for.
    pub(crate) async fn propose(
        &self,
        contract: &Contract,
        values: BTreeMap<String, String>,
        observer: &Observer,
    ) -> Result<(Plan, Pins)> {
        let plan = Plan::new(
            self,
            contract,
            Vars {
                preview: true,
                ..values.into()
            },
            Probes::read(contract)?,
            observer,
        )
        .await?;
        let pins = Pins::take(&plan, &self.world(contract)?.root)?;
        Ok((plan, pins))
    }

    pub(crate) fn approve(&self, contract: &Contract, pins: Pins) -> Result<()> {
        self.record_approval(contract.id(), Some(pins))
    }

    pub(crate) fn revoke(&self, path: &ContractPath) -> Result<()> {
        let approval = self
            .approval(path)?
            .ok_or_else(|| Error::Usage(format!("{path} is not approved")))?;
        self.record_approval(approval.contract, None)
    }

    fn record_approval(&self, contract: ContractId, pins: Option<Pins>) -> Result<()> {
        let (key, root) = (
            self.key()?,
            folder_of(&contract.path).to_string_lossy().into_owned(),
        );
        self.0.ledger.append_approval(key, |link| ApprovalRecord {
            root,
            contract,
            pins,
            link,
        })
    }

    /// The approvals in force for contracts in a folder, the newest first.
    fn approvals(&self, folder: &Path) -> Result<Vec<ApprovalRecord>> {
        let mut approvals = self.0.ledger.approvals(folder)?;
        approvals.retain(|approval| approval.pins.is_some());
        Ok(approvals)
    }

    fn approval(&self, path: &ContractPath) -> Result<Option<ApprovalRecord>> {
        Ok(self
            .approvals(folder_of(path))?
            .into_iter()
            .find(|approval| approval.contract.path == *path))
    }

    /// The paths of the contracts that govern a folder: the approved ones that are
    /// nearest, even if they are gone, or else the nearest that is there. A nearer
    /// one that is not approved counts only if another work tree holds it.
    pub(crate) fn governing(&self, folder: &Path) -> Result<Vec<ContractPath>> {
        let existing = folder
            .ancestors()
            .find_map(|folder| folder.canonicalize().ok())
            .unwrap_or_default();
        let nearest = Contract::nearest(&existing)
            .map(|path| Contract::locate(&path))
            .transpose()?;
        for folder in folder
            .ancestors()
            .take_while(|folder| !folder.exists())
            .chain(existing.ancestors())
        {
            let approved: Vec<ContractPath> = self
                .approvals(folder)?
                .into_iter()
                .map(|approval| approval.contract.path)
                .collect();
            if !approved.is_empty() {
                return Ok(approved);
            }
            if folder.join(".git").exists()
                && nearest
                    .as_ref()
                    .is_some_and(|path| Path::new(&**path).starts_with(folder))
            {
                break;
            }
        }
        Ok(Vec::from_iter(nearest))
    }

    pub(crate) fn is_approved(&self, path: &ContractPath) -> bool {
        self.approval(path).is_ok_and(|approval| approval.is_some())
    }

    /// An agent reads these refusals, so they do not tell it how to approve.
    pub(crate) fn approved(&self, path: &ContractPath) -> Result<Approved> {
        let Some(pins) = self.approval(path)?.and_then(|approval| approval.pins) else {
            return Err(Error::Refused(format!(
                "{path} is not approved; only the user can approve it"
            )));
        };
        require!(
            Path::new(&**path).exists(),
            "{path} was approved and is gone; restore it"
        );
        let contract = Contract::load(path)?;
        require!(
            contract.path() == path && contract.fingerprint() == pins.contract,
            "{path} has changed since it was approved; restore it, or ask the user to approve the change"
        );
        Ok(Approved { contract, pins })
    }
}

impl Approved {
    /// A tick in which the caller fills the open variables, and no others.
    pub fn tick(&self, gate: &Gate, given: BTreeMap<String, String>) -> Result<TickBuilder> {
        let mut tick = gate.tick(&self.contract);
        (tick.vars, tick.pins) = (
            self.pins.fill(&self.contract, given)?,
            Some(self.pins.clone()),
        );
        Ok(tick)
    }

    pub fn open_variables(&self) -> Vec<&str> {
        self.pins.open_variables(&self.contract)
    }

    /// The criteria, for a caller to read before it starts.
    pub fn describe(&self) -> Value {
        let checks = self.contract.checks();
        let check = |check: &std::sync::Arc<crate::contract::ParsedCheck>| {
            let needs: Vec<&str> = check
                .needs
                .iter()
                .map(|&need| &*checks[need].name)
                .collect();
            json!({ "name": check.name, "probe": check.probe.name(), "description": check.description, "required": check.required, "needs": needs, "options": check.options })
        };
        json!({
            "name": self.contract.name(),
            "sha256": self.pins.contract,
            "vars": self.pins.vars,
            "open_vars": self.open_variables(),
            "checks": checks.iter().map(check).collect::<Vec<_>>(),
        })
    }
}

fn folder_of(path: &ContractPath) -> &Path {
    Path::new(&**path).parent().unwrap_or(Path::new("/"))
}
