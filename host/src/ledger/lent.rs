//! Approvals by repository: those that hold in any clone, from whichever chain.

use std::{cmp::Reverse, collections::HashMap, ffi::OsString, path::Path};

use jiff::Timestamp;

use super::{
    HOME, Ledger,
    query::{Reader, of_kind},
    sql::Query,
};
use crate::{
    Result,
    record::{ApprovalRecord, Place},
};

/// An approval or a revocation that was made in some clone.
pub(crate) struct Lent {
    pub record: ApprovalRecord,
    /// Its sequence is then of another chain, and cannot be compared with any of ours.
    pub is_pushed: bool,
}

/// The moment after which no entry counts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Horizon {
    pub sequence: Option<i64>,
    /// For the chains that were pushed.
    pub time: Option<Timestamp>,
}

struct Candidate {
    chain: i64,
    sequence: i64,
    time: Timestamp,
    file: OsString,
}

impl Ledger {
    /// Up to `limit` for each contract in that folder of the repository, the newest first.
    pub fn lent(&self, place: &Place, horizon: Horizon, limit: u32) -> Result<Vec<Lent>> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        self.read(|reader| {
            let mut candidates = candidates(reader, place)?;
            candidates.retain(|candidate| match candidate.chain {
                HOME => horizon
                    .sequence
                    .is_none_or(|last| candidate.sequence <= last),
                _ => horizon.time.is_none_or(|last| candidate.time <= last),
            });
            candidates.sort_by_key(|candidate| Reverse((candidate.time, candidate.sequence)));
            let mut taken: HashMap<OsString, u32> = HashMap::new();
            let mut places = Vec::new();
            for candidate in candidates {
                let count = taken.entry(candidate.file).or_default();
                *count += 1;
                if *count <= limit {
                    places.push((candidate.chain, candidate.sequence));
                }
            }
            let lent = reader.tables.entries_at(&places)?.into_iter().map(|row| {
                Ok(Lent {
                    record: row.open(&reader.trust)?,
                    is_pushed: row.chain != HOME,
                })
            });
            lent.collect()
        })
    }
}

/// Only their times order those of two chains. Within one, a clock that is behind changes nothing.
fn candidates(reader: &Reader<'_>, place: &Place) -> Result<Vec<Candidate>> {
    let dialect = reader.tables.dialect();
    // `root` leads to an index in a file that has none by place.
    let select = format!(
        "SELECT {}, sequence, time, path FROM entries",
        dialect.chain
    );
    let query = Query::new(select)
        .then("WHERE root > ''")
        .join(&of_kind::<ApprovalRecord>())
        .and(&format!("{} = ?", dialect.repository), &place.repository)
        .and(&format!("{} = ?", dialect.folder), &place.folder)
        .and("key IN ?", reader.trust.ids())
        .then("ORDER BY sequence + 0");
    let mut latest: HashMap<i64, Timestamp> = HashMap::new();
    let candidates = reader.tables.query(&query)?.into_iter().map(|mut row| {
        let (chain, sequence) = (row.int(), row.int());
        let time = latest.entry(chain).or_default();
        *time = (*time).max(row.text().parse().unwrap_or_default());
        Candidate {
            chain,
            sequence,
            time: *time,
            file: Path::new(&row.text())
                .file_name()
                .unwrap_or_default()
                .into(),
        }
    });
    Ok(candidates.collect())
}
