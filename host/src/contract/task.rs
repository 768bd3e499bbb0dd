//! A task's criteria, as a part of the contract that they are added to.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::{
    Contract, ContractFile, ParsedCheck, compose::compose, include::Includer, keys::TopKey,
    parse::Document, shelf::Shelf,
};
use crate::{
    ContractError, Error, Result,
    record::{
        Digest,
        task::{Criteria, TaskId},
        workspace::Bytes,
    },
    text::one_line,
};

#[derive(Debug)]
pub(crate) struct AddedTask {
    /// The place of its start in the ledger.
    pub id: i64,
    pub criteria: Criteria,
}

impl AddedTask {
    pub fn signed_id(&self) -> TaskId {
        TaskId {
            id: self.id,
            name: self.criteria.name.clone(),
            sha256: Digest::of(self.criteria.json()),
        }
    }

    pub(super) fn document(&self, root: &Path) -> Result<(Arc<ContractFile>, Document)> {
        let sources = self
            .criteria
            .sources
            .iter()
            .map(|(name, bytes)| (name.clone(), bytes.0.clone()));
        read(
            &mut Shelf::new(root, Some(sources.collect())),
            &self.criteria.file,
        )
    }
}

impl Contract {
    /// In place of any tasks that it has. Its fingerprint stays the same.
    pub(crate) fn with_tasks(&self, tasks: Vec<Arc<AddedTask>>) -> Result<Self> {
        if tasks.is_empty() && self.tasks().next().is_none() {
            return Ok(self.clone());
        }
        let sources = self.sources();
        let file = ContractFile::new(self.path().clone(), sources.own)?;
        Ok(Self(Arc::new(compose(file, Some(sources.others), &tasks)?)))
    }

    pub(crate) fn tasks(&self) -> impl Iterator<Item = &AddedTask> {
        self.parts().iter().filter_map(|part| part.task.as_deref())
    }

    pub(crate) fn is_of_task(&self, check: &ParsedCheck) -> bool {
        self.part_of(check).task.is_some()
    }

    /// The variables that its tasks use, and have no value of their own for.
    pub(crate) fn unsettled_variables(&self) -> impl Iterator<Item = &str> {
        let checks = self.checks().iter().filter(|check| self.is_of_task(check));
        let parts = self.parts().iter().filter(|part| part.task.is_some());
        checks
            .flat_map(|check| self.inputs(check))
            .chain(parts.flat_map(|part| part.subject_inputs()))
    }

    /// What a task's file says, with nothing pinned yet, and its variables' defaults.
    pub(crate) fn read_task(&self, path: &Path) -> Result<(Criteria, BTreeMap<String, String>)> {
        let path = Self::locate(path)?;
        let file = path
            .as_ref()
            .strip_prefix(self.root())
            .unwrap_or(path.as_ref())
            .to_string_lossy()
            .into_owned();
        if path == *self.path() || self.0.files.contains_key(&file) {
            return Err(Error::Usage(format!(
                "{path} is a part of the contract already; write the task's checks in a file of their own"
            )));
        }
        let mut shelf = Shelf::new(self.root(), None);
        let (_, document) = read(&mut shelf, &file)?;
        let stem = path
            .as_ref()
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let sources = shelf
            .taken
            .iter()
            .map(|(name, file)| (name.clone(), Bytes(file.bytes.clone())));
        let criteria = Criteria {
            name: one_line(document.name.as_deref().unwrap_or(&stem)).replace('/', "-"),
            file,
            sources: sources.collect(),
            vars: BTreeMap::new(),
            probes: BTreeMap::new(),
            protected: BTreeMap::new(),
            base: None,
        };
        Ok((criteria, document.defaults))
    }
}

fn read(shelf: &mut Shelf, name: &str) -> Result<(Arc<ContractFile>, Document)> {
    let file = shelf.take(name).map_err(Error::Usage)?;
    let document = Includer::new(shelf).read(name, &file)?;
    check(&file, &document)?;
    Ok((file, document))
}

fn check(file: &ContractFile, task: &Document) -> std::result::Result<(), ContractError> {
    if !task.members.is_empty() {
        return Err(file.error_at(
            TopKey::Members,
            "a task cannot have `members`; give its checks a `dir`".into(),
        ));
    }
    if !task.checks.iter().any(always_runs) {
        let why = "doing nothing would finish this task; \
                   add a check that is not optional, and has no `when` or `allow_empty`";
        return Err(file.error_at(TopKey::Check, why.into()));
    }
    Ok(())
}

fn always_runs(check: &ParsedCheck) -> bool {
    check.required
        && check.when.is_none()
        && check.each.as_ref().is_none_or(|each| !each.allow_empty)
}
