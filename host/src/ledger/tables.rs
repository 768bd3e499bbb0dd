//! The chains as rows: where each ends, and its entries and results by their places.

use std::collections::BTreeMap;

use super::sql::{Fields, Query, Session};
use crate::{Result, record::Signed};

/// The chain that a machine writes to: the only one in a file, and the shared one on a server.
pub(super) const HOME: i64 = 0;

pub(super) type Tables<'a> = dyn Session + 'a;

/// A stored statement, which nobody has verified yet.
pub(super) struct Row {
    pub chain: i64,
    pub sequence: i64,
    /// As it is stored, so perhaps not the statement's.
    pub digest: String,
    pub signed: Signed,
    /// The type of its predicate. Empty for a result.
    pub kind: String,
}

/// An entry with its results, of which only a tick has any.
pub(super) struct Stored {
    pub entry: Row,
    pub results: Vec<Row>,
}

/// A chain's last entry. That of an empty one is number 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Head {
    pub sequence: i64,
    pub digest: String,
}

pub(super) struct Chain {
    pub id: i64,
    pub name: String,
    pub head: Head,
}

impl Head {
    pub fn read(fields: &mut Fields) -> Self {
        Self {
            sequence: fields.int(),
            digest: fields.text(),
        }
    }
}

impl Row {
    fn read(mut fields: Fields) -> Self {
        Self {
            chain: fields.int(),
            sequence: fields.int(),
            digest: fields.text(),
            signed: Signed {
                signature: fields.bytes(),
                payload: fields.text(),
                key: fields.text().parse().ok(),
            },
            kind: fields.text(),
        }
    }

    pub fn as_head(&self) -> Head {
        Head {
            sequence: self.sequence,
            digest: self.digest.clone(),
        }
    }
}

impl Tables<'_> {
    /// The home chain first.
    pub fn chains(&self) -> Result<Vec<Chain>> {
        let rows = self.query(&Query::new(self.heads_sql()).then("ORDER BY id"))?;
        let chains = rows.into_iter().map(|mut row| Chain {
            id: row.int(),
            name: row.text(),
            head: Head::read(&mut row),
        });
        Ok(chains.collect())
    }

    /// For each chain its `id`, `name`, `sequence` and `digest`.
    pub fn heads_sql(&self) -> String {
        let (chains, chain) = (self.dialect().chains, self.dialect().chain);
        let last = format!("FROM entries WHERE {chain} = id ORDER BY sequence DESC LIMIT 1");
        format!(
            "SELECT id, name, coalesce((SELECT sequence {last}), 0) AS sequence,
                 coalesce((SELECT digest {last}), '') AS digest
             FROM {chains}"
        )
    }

    pub fn head(&self, chain: i64) -> Result<Head> {
        let query = self.in_chain("SELECT sequence, digest FROM entries", chain);
        let last = self.query(&query.then("ORDER BY sequence DESC LIMIT 1"))?;
        let mut last = last.into_iter();
        Ok(last
            .next()
            .map_or_else(Head::default, |mut row| Head::read(&mut row)))
    }

    /// The start of a query for [`rows`](Self::rows), up to its table's name.
    pub fn select_entries(&self) -> String {
        let chain = self.dialect().chain;
        format!("SELECT {chain}, sequence, digest, signature, statement, key, kind FROM entries")
    }

    /// For a query that goes by sequence.
    pub fn in_chain(&self, select: &str, chain: i64) -> Query {
        Query::new(format!("{select} WHERE {} = ?", self.dialect().chain)).bind(chain)
    }

    /// For one that goes by something else. With a sum in place of a column, no planner takes the
    /// primary key, and so walks the whole chain.
    pub fn search_home(&self, select: &str) -> Query {
        Query::new(format!(
            "{select} WHERE {} + 0 = {HOME}",
            self.dialect().chain
        ))
    }

    /// A plan that PostgreSQL makes for a small table takes the list as a filter, and is kept as
    /// the table grows. The bounds keep that one from walking the whole chain.
    fn at(&self, select: &str, chain: i64, sequences: Vec<i64>) -> Query {
        self.in_chain(select, chain)
            .and_if("sequence >= ?", sequences.iter().min().copied())
            .and_if("sequence <= ?", sequences.iter().max().copied())
            .and("sequence IN ?", sequences)
    }

    pub fn rows(&self, query: &Query) -> Result<Vec<Row>> {
        Ok(self.query(query)?.into_iter().map(Row::read).collect())
    }

    pub fn entries_after(&self, chain: i64, sequence: i64, limit: u32) -> Result<Vec<Stored>> {
        let query = self
            .in_chain(&self.select_entries(), chain)
            .and("sequence > ?", sequence)
            .then("ORDER BY sequence LIMIT ?")
            .bind(limit);
        self.with_results(self.rows(&query)?)
    }

    /// In the order of `places`, each a chain and a sequence. One that has been removed is left out.
    pub fn entries_at(&self, places: &[(i64, i64)]) -> Result<Vec<Row>> {
        let mut found = BTreeMap::new();
        for (chain, sequences) in by_chain(places.iter().copied()) {
            for row in self.rows(&self.at(&self.select_entries(), chain, sequences))? {
                found.insert((chain, row.sequence), row);
            }
        }
        Ok(Vec::from_iter(
            places.iter().filter_map(|place| found.remove(place)),
        ))
    }

    pub fn with_results(&self, entries: Vec<Row>) -> Result<Vec<Stored>> {
        let select = format!(
            "SELECT {}, sequence, digest, signature, statement FROM results",
            self.dialect().chain
        );
        let mut results: BTreeMap<(i64, i64), Vec<Row>> = BTreeMap::new();
        for (chain, sequences) in by_chain(entries.iter().map(|row| (row.chain, row.sequence))) {
            let query = self.at(&select, chain, sequences);
            for row in self.rows(&query.then("ORDER BY sequence, position"))? {
                results.entry((chain, row.sequence)).or_default().push(row);
            }
        }
        let stored = entries.into_iter().map(|entry| Stored {
            results: results
                .remove(&(entry.chain, entry.sequence))
                .unwrap_or_default(),
            entry,
        });
        Ok(stored.collect())
    }

    /// In one statement, so that a tick which is being written is not taken for a removed one.
    pub fn has_results_past_end(&self, chain: i64) -> Result<bool> {
        let last = self.in_chain("SELECT coalesce(max(sequence), 0) FROM entries", chain);
        let query = self.in_chain("SELECT 1 FROM results", chain);
        let query = query.then("AND sequence > (").join(&last).then(") LIMIT 1");
        Ok(!self.query(&query)?.is_empty())
    }
}

fn by_chain(places: impl Iterator<Item = (i64, i64)>) -> BTreeMap<i64, Vec<i64>> {
    let mut chains: BTreeMap<i64, Vec<i64>> = BTreeMap::new();
    for (chain, sequence) in places {
        chains.entry(chain).or_default().push(sequence);
    }
    chains
}
