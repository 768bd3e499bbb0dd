//! The index: what `log`, `stats` and the pages read in place of the whole chain.
//!
//! A writer adds its own entries in the same transaction. Where one has not, as in a ledger of an
//! earlier release, the next reader catches up.

mod facts;
mod list;
#[cfg(feature = "cli")]
mod stats;
mod tally;
mod unfinished;
mod write;

use self::write::Progress;
pub(super) use self::{
    facts::Facts,
    write::{Indexed, extend},
};
pub(crate) use self::{list::Cursor, unfinished::Need};
#[cfg(feature = "cli")]
pub(crate) use self::{
    list::Listed,
    stats::{Counts, Criterion, Stats, TimeToDone},
};
use super::{Ledger, Tables, query::Reader, sql::Query};
use crate::{Result, keys::Trust};

pub(super) const SCHEMA: &str = include_str!("schema.sql");
/// The table that says how far it has got.
pub(super) const PROGRESS: &str = "indexed";
/// A write that changes nothing.
#[cfg(feature = "cli")]
pub(super) const TOUCH: &str = "UPDATE indexed SET rank = rank WHERE chain = 0";

/// Entries for each transaction, so that a tick gets its turn between two.
const PAGE: u32 = 500;
/// Catching up with this many takes long enough to say so.
const WORTH_A_WORD: i64 = 20_000;

impl Ledger {
    #[cfg(feature = "cli")]
    pub fn reindex(&self) -> Result<()> {
        self.write(|tables| tables.make_index().and_then(|()| clear(tables)))?;
        self.read_index(|_| Ok(()))
    }

    /// `read` finds every entry that was there before this call.
    fn read_index<T>(&self, read: impl Fn(&Reader<'_>) -> Result<T>) -> Result<T> {
        let if_current = self.report(|reader| {
            let tables = reader.tables;
            let behind = behind(tables)?;
            if behind.iter().map(|(_, by)| by).sum::<i64>() > WORTH_A_WORD {
                tracing::warn!("indexing the ledger {self}, which is done once");
            }
            if !behind.is_empty() || !tables.has_index()? {
                if !tables.is_read_only() {
                    return Ok(None);
                }
                tables.make_index()?;
                while catch_up(tables, &reader.trust)? {}
            }
            read(reader).map(Some)
        })?;
        if let Some(value) = if_current {
            return Ok(value);
        }
        let trust = self.keyring.known()?.trust_for_reports();
        while self.write(|tables| tables.make_index().and_then(|()| catch_up(tables, &trust)))? {
            // SQLite's lock is not a queue, and a writer that waits looks every 50 ms.
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        self.report(read)
    }
}

/// Each chain that does not end where the index does, and by how many entries.
fn behind(tables: &Tables<'_>) -> Result<Vec<(i64, i64)>> {
    let heads = tables.heads_sql();
    let query = if tables.has_index()? {
        format!(
            "SELECT id, heads.sequence - coalesce(indexed.sequence, 0)
             FROM ({heads}) AS heads LEFT JOIN indexed ON chain = id
             WHERE heads.sequence != coalesce(indexed.sequence, 0)
                 OR heads.digest != coalesce(indexed.digest, '')"
        )
    } else {
        format!("SELECT id, sequence FROM ({heads}) AS heads")
    };
    let rows = tables.query(&Query::new(query))?.into_iter();
    Ok(rows.map(|mut row| (row.int(), row.int())).collect())
}

/// Takes one step. False if there was none left to take.
fn catch_up(tables: &Tables<'_>, trust: &Trust) -> Result<bool> {
    for (chain, _) in behind(tables)? {
        let start = Progress::of(tables, chain)?.head;
        let last = tables.entries_at(&[(chain, start.sequence)])?.pop();
        if start.sequence > 0 && last.is_none_or(|last| last.digest != start.digest) {
            return clear(tables).map(|()| true);
        }
        let page = tables.entries_after(chain, start.sequence, PAGE)?;
        let facts = page
            .iter()
            .map(|stored| Facts::of_stored(tables, stored, trust));
        let facts = Vec::from_iter(facts);
        let indexed = page
            .iter()
            .zip(&facts)
            .map(|(stored, facts)| Indexed::of_row(&stored.entry, facts.as_ref()));
        extend(tables, chain, &start, &Vec::from_iter(indexed))?;
        if !page.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn clear(tables: &Tables<'_>) -> Result<()> {
    // PostgreSQL would take too long over the rows of a large one.
    let verb = if tables.dialect().is_shared {
        "TRUNCATE"
    } else {
        "DELETE FROM"
    };
    for table in [PROGRESS, "facts", "terms", "tallies", "unfinished"] {
        tables.query(&Query::new(format!("{verb} {table}")))?;
    }
    Ok(())
}
