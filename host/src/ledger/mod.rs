//! The ledger: an append-only chain of signed entries, each with the digest of the one before.
//!
//! This level knows the chain and its rules. `sqlite/` stores it, and has all the SQL.

mod access;
mod audit;
mod filter;
mod query;
mod rules;
mod sqlite;

use std::{
    path::PathBuf,
    sync::{Mutex, atomic::AtomicBool},
};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

pub use self::filter::TickFilter;
pub(crate) use self::query::ItemEntry;
use self::sqlite::{Store, Tables};
use crate::{
    Result,
    keys::{Key, Keyring, Trust},
    record::{
        ApprovalRecord, Contents, ItemRecord, Link, Predicate, Signed, Step, VerdictRecord,
        task::TaskRecord,
    },
    system::State,
};

pub(crate) struct Ledger {
    path: PathBuf,
    /// Whose entries count when the ledger is read.
    keyring: Keyring,
    /// Opened on first use, so that a command which needs no ledger makes none.
    store: Mutex<Option<Store>>,
    /// The machine failed the last write.
    is_failing: AtomicBool,
    /// Ends every long wait for the lock.
    give_up: CancellationToken,
}

/// What goes into the ledger with a verdict.
pub(crate) struct TickParts<'a> {
    pub results: &'a [Signed],
    pub evidence: &'a Contents,
    /// Release 0.1.0 could read the tick, so a ledger of its format can stay so.
    pub fits_format_1: bool,
}

/// A stored statement, which nobody has verified yet.
struct Row {
    sequence: i64,
    /// As it is stored, so perhaps not the statement's.
    digest: String,
    signed: Signed,
}

impl Ledger {
    pub fn new(state: &State) -> Self {
        Self {
            path: state.ledger(),
            keyring: Keyring::new(state),
            store: Mutex::default(),
            is_failing: AtomicBool::new(false),
            give_up: CancellationToken::new(),
        }
    }

    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Opens it now, to learn whether an entry could be recorded.
    pub fn open(&self) -> Result<()> {
        self.with_store(|_| Ok(()))
    }

    /// Like each `append_`, this signs inside the transaction, where the entry's place is
    /// known, and returns once the entry is on disk.
    pub fn append_tick(
        &self,
        key: &Key,
        parts: TickParts<'_>,
        cancel: &CancellationToken,
        verdict: impl FnOnce(Link) -> VerdictRecord,
    ) -> Result<(VerdictRecord, Signed)> {
        self.write_unless(cancel, |tables| {
            if !parts.fits_format_1 {
                tables.upgrade()?;
            }
            let link = next_link(tables, key)?;
            tables.insert_results(link.sequence, parts.results)?;
            tables.insert_evidence(parts.evidence)?;
            append(tables, key, link, verdict)
        })
    }

    pub fn append_approval(
        &self,
        key: &Key,
        approval: impl FnOnce(Link) -> ApprovalRecord,
    ) -> Result<()> {
        self.write(|tables| append(tables, key, next_link(tables, key)?, approval))?;
        Ok(())
    }

    #[cfg(feature = "cli")]
    pub fn append_event(&self, key: &Key, event: impl FnOnce(Link) -> crate::Event) -> Result<()> {
        self.write(|tables| {
            tables.upgrade()?;
            append(tables, key, next_link(tables, key)?, event).map(drop)
        })
    }

    pub fn append_task(&self, key: &Key, task: impl FnOnce(Link) -> TaskRecord) -> Result<()> {
        self.write(|tables| {
            tables.upgrade()?;
            append(tables, key, next_link(tables, key)?, task).map(drop)
        })
    }

    /// A step that breaks the rules of items is [`Error::Refused`](crate::Error::Refused).
    pub fn append_step(&self, key: &Key, item: &str, step: Step) -> Result<()> {
        self.write(|tables| {
            tables.upgrade()?;
            check_step(tables, item, &step, key, || self.keyring.trust())?;
            append(tables, key, next_link(tables, key)?, |link| ItemRecord {
                item: item.into(),
                step,
                link,
            })
        })?;
        Ok(())
    }
}

/// Gathers what the rules ask about. Only a closure rests on entries that must be verified.
fn check_step(
    tables: &Tables<'_>,
    item: &str,
    step: &Step,
    key: &Key,
    trust: impl FnOnce() -> Result<Trust>,
) -> Result<()> {
    rules::check_order(tables.last_step(item)?, step.kind())?;
    if let Step::Close { proof } = step {
        let trust = trust()?;
        let steps = query::item_entries(tables, Some(item), &trust)?;
        let proof = match proof {
            Some(id) => query::tick_starting(tables, id, &trust)?,
            None => None,
        };
        rules::check_closure(&steps, &key.id(), proof.as_ref())?;
    }
    Ok(())
}

fn next_link(tables: &Tables<'_>, key: &Key) -> Result<Link> {
    let (sequence, previous) = match tables.last_entry()? {
        Some((sequence, digest)) => (sequence.saturating_add(1), digest.parse().ok()),
        None => (1, None),
    };
    Ok(Link {
        sequence,
        previous,
        time: Timestamp::now(),
        signer: key.id(),
    })
}

fn append<P: Predicate>(
    tables: &Tables<'_>,
    key: &Key,
    link: Link,
    record: impl FnOnce(Link) -> P,
) -> Result<(P, Signed)> {
    let sequence = link.sequence;
    let record = record(link);
    let signed = key.sign(&record);
    tables.insert_entry(sequence, &signed)?;
    Ok((record, signed))
}
