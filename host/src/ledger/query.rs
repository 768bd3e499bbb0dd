//! Reading the ledger. Whatever comes out of here has a signature, or a digest, that was checked.

use std::path::Path;

use super::{Ledger, Row, Tables, TickFilter};
use crate::{
    ContractPath, Error, Event, Result, Tick,
    error::require,
    keys::Trust,
    record::{
        ApprovalRecord, Contents, Digest, Evidence, ItemRecord, Predicate, Signed, task::TaskRecord,
    },
    text,
};

/// One step of an item, as it stands in the chain.
pub(crate) struct ItemEntry {
    pub record: ItemRecord,
    pub digest: Digest,
}

impl Ledger {
    /// The newest first.
    pub fn ticks(&self, filter: &TickFilter) -> Result<Vec<Tick>> {
        self.each_tick(filter)?.into_iter().collect()
    }

    /// With an error for each entry that does not hold up.
    pub fn each_tick(&self, filter: &TickFilter) -> Result<Vec<Result<Tick>>> {
        self.read(|tables, trust| open_ticks(tables, tables.ticks(filter)?, trust))
    }

    pub fn has_signer(&self, identity: &str) -> Result<bool> {
        Ok(self.exists() && self.with_store(|store| store.tables().has_signer(identity))?)
    }

    /// The one tick whose id starts like this.
    pub fn tick(&self, start: &str) -> Result<Tick> {
        let tick = self.read(|tables, trust| tick_starting(tables, start, trust))?;
        tick.ok_or_else(|| {
            let start = text::one_line(start);
            Error::Usage(format!(
                "no tick starts with `{start}`; `donegate log` lists them"
            ))
        })
    }

    /// For each contract in a folder, its last approval or revocation. The newest first.
    /// Entries after `until` do not count.
    pub fn approvals(&self, folder: &Path, until: Option<i64>) -> Result<Vec<ApprovalRecord>> {
        // A hook asks in every project, also in those that do not use us.
        if !self.exists() {
            return Ok(Vec::new());
        }
        self.read(|tables, trust| {
            let rows = tables.last_approvals(&folder.to_string_lossy(), until)?;
            rows.iter().map(|row| open(row, trust)).collect()
        })
    }

    /// The approvals and revocations of one contract, the newest first.
    pub fn approvals_of(
        &self,
        path: &ContractPath,
        until: Option<i64>,
        limit: u32,
    ) -> Result<Vec<ApprovalRecord>> {
        self.read(|tables, trust| {
            let rows = tables.approvals_of(path, until, limit)?;
            rows.iter().map(|row| open(row, trust)).collect()
        })
    }

    /// The newest first.
    pub fn events(&self, filter: &TickFilter) -> Result<Vec<Event>> {
        self.each_event(filter)?.into_iter().collect()
    }

    pub fn each_event(&self, filter: &TickFilter) -> Result<Vec<Result<Event>>> {
        self.read(|tables, trust| {
            let rows = tables.events(filter)?;
            Ok(rows.iter().map(|row| open(row, trust)).collect())
        })
    }

    #[cfg(feature = "cli")]
    pub fn last_sequence(&self) -> Result<i64> {
        if !self.exists() {
            return Ok(0);
        }
        let last = self.with_store(|store| store.tables().last_entry())?;
        Ok(last.map_or(0, |(sequence, _)| sequence))
    }

    /// What was done to the tasks of one contract, or of all. The oldest first.
    pub fn task_records(&self, path: Option<&ContractPath>) -> Result<Vec<TaskRecord>> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        // Most contracts have none, and then no key need be read.
        let rows = self.with_store(|store| store.tables().tasks(path))?;
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let trust = self.keyring.trust()?;
        rows.iter().map(|row| open(row, &trust)).collect()
    }

    /// The steps of one item or of all, the oldest first.
    pub fn item_entries(&self, item: Option<&str>) -> Result<Vec<ItemEntry>> {
        self.read(|tables, trust| item_entries(tables, item, trust))
    }

    pub fn evidence(&self, digest: Digest) -> Result<Evidence> {
        self.with_store(|store| Evidence::parse(&content(&store.tables(), digest)?))
    }

    /// The manifests that a check's evidence refers to.
    pub fn manifests(&self, evidence: &Evidence) -> Result<Contents> {
        self.with_store(|store| manifests(&store.tables(), evidence))
    }

    fn read<T>(&self, read: impl FnOnce(&Tables<'_>, &Trust) -> Result<T>) -> Result<T> {
        let trust = self.keyring.trust()?;
        self.with_store(|store| read(&store.tables(), &trust))
    }
}

/// A start that fits several ticks is an error.
pub(super) fn tick_starting(
    tables: &Tables<'_>,
    start: &str,
    trust: &Trust,
) -> Result<Option<Tick>> {
    let entries = tables.ticks_starting(&start.to_ascii_lowercase())?;
    if entries.len() > 1 {
        let start = text::one_line(start);
        return Err(Error::Usage(format!(
            "several ticks start with `{start}`; give more of the id"
        )));
    }
    open_ticks(tables, entries, trust)?.pop().transpose()
}

pub(super) fn item_entries(
    tables: &Tables<'_>,
    item: Option<&str>,
    trust: &Trust,
) -> Result<Vec<ItemEntry>> {
    let rows = tables.item_steps(item)?;
    rows.iter()
        .map(|row| {
            Ok(ItemEntry {
                record: open(row, trust)?,
                digest: row.signed.digest(),
            })
        })
        .collect()
}

pub(super) fn manifests(tables: &Tables<'_>, evidence: &Evidence) -> Result<Contents> {
    evidence
        .manifests()
        .map(|digest| Ok((digest, content(tables, digest)?)))
        .collect()
}

/// Evidence or a manifest.
pub(super) fn content(tables: &Tables<'_>, digest: Digest) -> Result<Vec<u8>> {
    let body = tables.evidence(digest)?.unwrap_or_default();
    require!(
        Digest::of(&body) == digest,
        "the evidence {} was edited or removed",
        digest.short()
    );
    Ok(body)
}

pub(super) fn open_tick(entry: Row, results: Vec<Row>, trust: &Trust) -> Result<Tick> {
    // Only the entry says which key signed them all.
    let key = entry.signed.key;
    let statements = results
        .into_iter()
        .chain([entry])
        .map(|row| Signed { key, ..row.signed });
    Tick::open(statements.collect(), trust)
}

fn open_ticks(tables: &Tables<'_>, entries: Vec<Row>, trust: &Trust) -> Result<Vec<Result<Tick>>> {
    let mut ticks = Vec::new();
    for entry in entries {
        let sequence = entry.sequence;
        let tick = open_tick(entry, tables.results(sequence)?, trust);
        ticks.push(tick.map_err(|error| damaged(sequence, &error)));
    }
    Ok(ticks)
}

fn open<P: Predicate>(row: &Row, trust: &Trust) -> Result<P> {
    let (record, _) = trust
        .open(&row.signed)
        .map_err(|error| damaged(row.sequence, &error))?;
    Ok(record)
}

fn damaged(sequence: i64, error: &Error) -> Error {
    Error::Refused(format!(
        "entry {sequence} of the ledger does not hold up ({error}); run `donegate ledger verify`"
    ))
}
