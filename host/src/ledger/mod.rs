//! The ledger: append-only chains of signed entries, each with the digest of the one before.
//!
//! This level knows the chains and their rules. `sqlite/` stores one machine's, `postgres/` a
//! team's, and `index/` finds and counts what is in either.

mod audit;
mod filter;
mod group;
mod index;
mod lent;
mod open;
mod postgres;
#[cfg(feature = "cli")]
mod push;
mod query;
mod rules;
mod sql;
mod sqlite;
mod store;
mod tables;
mod wait;

use std::{fmt, sync::Arc};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

pub use self::filter::TickFilter;
#[cfg(feature = "cli")]
pub(crate) use self::{
    filter::Kinds,
    index::{Counts, Criterion, Cursor, Listed, Need, Stats, TimeToDone},
    open::{EntryKind, Heading},
    push::Pushed,
};
use self::{
    group::{Draft, Queue},
    index::{Facts, Indexed},
    sql::NewEntry,
    store::{Backend, Store},
    tables::{HOME, Head, Row, Stored, Tables},
    wait::Wait,
};
pub(crate) use self::{
    lent::{Horizon, Lent},
    open::Logged,
    query::{ItemEntry, Recent},
};
#[cfg(feature = "cli")]
use crate::keys::KnownKeys;
use crate::{
    CheckResult, Error, Result, Tick,
    keys::{Key, Keyring, Trust},
    record::{
        ApprovalRecord, Contents, Evidence, ItemRecord, Link, Predicate, Signed, Step,
        VerdictRecord, task::TaskRecord,
    },
    system::State,
};

#[derive(Clone)]
pub(crate) struct Ledger {
    store: Arc<Store>,
    /// Whose entries count when the ledger is read.
    keyring: Keyring,
    queue: Arc<Queue>,
    /// Ends every long wait for the lock.
    give_up: CancellationToken,
}

/// A tick whose results are signed, and whose verdict is not yet.
pub(crate) struct NewTick {
    /// Its link is replaced.
    pub record: VerdictRecord,
    pub checks: Vec<CheckResult>,
    pub results: Vec<Signed>,
    pub evidence: Arc<Contents>,
    /// Only a sample has one. Any other gets the time at which it is signed.
    pub time: Option<Timestamp>,
}

impl Ledger {
    /// The one in the state folder.
    pub fn local(state: &State) -> Self {
        Self::new(state, Backend::File(sqlite::File::new(state.ledger())))
    }

    /// An error calls the URL `name`, since that may hold a password.
    pub fn on_server(state: &State, url: &str, name: &str) -> Result<Self> {
        let server = postgres::Server::new(url, name)?;
        Ok(Self::new(state, Backend::Server(server)))
    }

    fn new(state: &State, backend: Backend) -> Self {
        Self {
            store: Store::new(backend).into(),
            keyring: Keyring::new(state),
            queue: Arc::default(),
            give_up: CancellationToken::new(),
        }
    }

    /// The same ledger, in which the keys of an earlier time decide, or else today's.
    #[cfg(feature = "cli")]
    pub fn under(&self, keys: Option<KnownKeys>) -> Self {
        let mut ledger = self.clone();
        ledger.keyring.held = keys;
        ledger
    }

    pub fn exists(&self) -> bool {
        match &self.store.backend {
            Backend::File(file) => file.exists(),
            Backend::Server(_) => true,
        }
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.store.backend, Backend::Server(_))
    }

    /// Opens it now, to learn whether an entry could be recorded.
    pub fn open(&self) -> Result<()> {
        match &self.store.backend {
            Backend::File(file) => file.read(&self.wait(), |_| Ok(())),
            Backend::Server(server) => server.open(&self.wait()),
        }
    }

    #[cfg(feature = "cli")]
    pub fn check_health(&self) -> Result<()> {
        self.store.check_health()
    }

    /// From now on, whoever cannot get the lock soon is cancelled.
    #[cfg(feature = "cli")]
    pub fn stop_waiting(&self) {
        self.give_up.cancel();
    }

    /// Leaves a file whole, with nothing in its side files, until it is next used.
    #[cfg(feature = "cli")]
    pub fn rest(&self) {
        if let Backend::File(file) = &self.store.backend {
            file.close();
        }
    }

    /// Like each `append_`, this signs inside the transaction, where the entry's place is
    /// known, and returns once the entry is on disk. `cancel` ends only a long wait for the lock.
    pub fn append_tick(
        &self,
        key: &Key,
        tick: NewTick,
        cancel: &CancellationToken,
    ) -> Result<Tick> {
        let find = |digest| Evidence::parse(tick.evidence.get(&digest)?).ok();
        let draft = Arc::new(Draft {
            key: key.clone(),
            facts: Facts::of_tick(&tick.record, &tick.checks, find),
            record: tick.record,
            results: tick.results,
            evidence: tick.evidence,
            time: tick.time,
        });
        let wait = self.wait().or(cancel);
        let (record, verdict) = self.queue.append(&self.store, &wait, &draft)?;
        let mut statements = match Arc::try_unwrap(draft) {
            Ok(draft) => draft.results,
            Err(draft) => draft.results.clone(),
        };
        statements.push(verdict);
        Ok(Tick {
            record,
            checks: tick.checks,
            statements,
        })
    }

    pub fn append_approval(
        &self,
        key: &Key,
        approval: impl Fn(Link) -> ApprovalRecord,
    ) -> Result<()> {
        self.write(|tables| {
            append(tables, key, &approval, |made| {
                Some(Facts::of_approval(made))
            })
        })
    }

    #[cfg(feature = "cli")]
    pub fn append_event(&self, key: &Key, event: impl Fn(Link) -> crate::Event) -> Result<()> {
        self.write(|tables| {
            tables.upgrade()?;
            append(tables, key, &event, |made| Some(Facts::of_event(made)))
        })
    }

    pub fn append_task(&self, key: &Key, task: impl Fn(Link) -> TaskRecord) -> Result<()> {
        self.write(|tables| {
            tables.upgrade()?;
            append(tables, key, &task, |_| None)
        })
    }

    /// A step that breaks the rules of items is [`Error::Refused`].
    pub fn append_step(&self, key: &Key, item: &str, step: &Step) -> Result<()> {
        let record = |link| ItemRecord {
            item: item.into(),
            step: step.clone(),
            link,
        };
        self.write(|tables| {
            tables.upgrade()?;
            check_step(tables, item, step, key, || self.keyring.trust())?;
            append(tables, key, record, |_| None)
        })
    }

    fn wait(&self) -> Wait {
        Wait::new(&self.give_up)
    }

    fn with_tables<T>(&self, read: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T> {
        self.store.read(&self.wait(), read)
    }

    fn write<T>(&self, work: impl FnMut(&Tables<'_>) -> Result<T>) -> Result<T> {
        self.store.write(&self.wait(), work)
    }
}

/// Where it is, with no password.
impl fmt::Display for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.store.fmt(f)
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
        let steps = tables.item_entries(Some(item), &trust)?;
        let proof = match proof {
            Some(id) => tables.tick_starting(id, &trust)?,
            None => None,
        };
        let proof = match &proof {
            Some(Logged::Tick(tick)) => Some(tick),
            _ => None,
        };
        rules::check_closure(&steps, &key.id(), proof).map_err(Error::from)?;
    }
    Ok(())
}

/// A link that says who signs, for a record whose place is not known yet.
pub(crate) fn unplaced(key: &Key) -> Link {
    next_link(&Head::default(), key)
}

fn next_link(head: &Head, key: &Key) -> Link {
    Link {
        sequence: head.sequence.saturating_add(1),
        previous: head.digest.parse().ok(),
        time: Timestamp::now(),
        signer: key.id(),
    }
}

/// For an entry that has no results.
fn append<P: Predicate>(
    tables: &Tables<'_>,
    key: &Key,
    record: impl FnOnce(Link) -> P,
    facts: impl FnOnce(&P) -> Option<Facts>,
) -> Result<()> {
    let head = tables.head(HOME)?;
    let link = next_link(&head, key);
    let record = record(link.clone());
    let signed = key.sign(&record);
    let entry = NewEntry {
        sequence: link.sequence,
        signed: &signed,
        results: Vec::new(),
    };
    tables.append(HOME, &[entry])?;
    let facts = facts(&record);
    let indexed = Indexed {
        time: facts.as_ref().map_or(link.time, |facts| facts.time),
        ..Indexed::new(&link, &signed, facts.as_ref())
    };
    index::extend(tables, HOME, &head, &[indexed])
}
