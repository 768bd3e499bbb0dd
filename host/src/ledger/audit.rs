//! Walking the whole chain.

use std::collections::HashSet;

use super::{Ledger, Row, Tables, query};
use crate::{
    Error, Result, Tick,
    error::require,
    keys::Trust,
    record::{Digest, Evidence, Predicate, VerdictRecord},
};

/// Entries are read this many at a time, so that a long ledger takes little memory.
const PAGE: i64 = 1000;

impl Ledger {
    /// Counts the entries, or names the first that is edited, removed or out of
    /// place. A chain cannot show that its own end was cut off; an `anchor` can.
    pub fn audit(&self, trust: &Trust, anchors: &[Tick]) -> Result<u64> {
        if !self.exists() && anchors.is_empty() {
            return Ok(0);
        }
        self.with_store(|store| {
            store.snapshot(|tables| {
                let audit = Audit {
                    tables,
                    trust,
                    anchors,
                    count: 0,
                    previous: None,
                    seen_evidence: HashSet::new(),
                };
                audit.run()
            })
        })
    }
}

struct Audit<'a> {
    tables: &'a Tables<'a>,
    trust: &'a Trust,
    anchors: &'a [Tick],
    /// Of the entries so far, and so the sequence that the last one must have.
    count: i64,
    previous: Option<Digest>,
    seen_evidence: HashSet<Digest>,
}

impl Audit<'_> {
    fn run(mut self) -> Result<u64> {
        // A row may have been given a number below 1.
        let mut page = self.tables.entries_after(i64::MIN, PAGE)?;
        while !page.is_empty() {
            for row in page {
                self.step(row)?;
            }
            page = self.tables.entries_after(self.count, PAGE)?;
        }
        self.check_end()?;
        Ok(self.count.unsigned_abs())
    }

    fn step(&mut self, row: Row) -> Result<()> {
        self.count += 1;
        let count = self.count;
        require!(
            row.sequence <= count,
            "entry {count} was removed: the next one is {}",
            row.sequence
        );
        let digest = row.signed.digest();
        self.check_entry(row).map_err(|error| match error {
            Error::Refused(why) => Error::Refused(format!("entry {count}: {why}")),
            other => other,
        })?;
        if let Some(anchor) = self
            .anchors
            .iter()
            .find(|anchor| anchor.record.link.sequence == count)
        {
            require!(
                anchor
                    .statements
                    .last()
                    .is_some_and(|verdict| verdict.digest() == digest),
                "entry {count} is not tick {}, as the receipt has it: \
                 the ledger was rewritten, or is another one",
                anchor.id().short()
            );
        }
        self.previous = Some(digest);
        Ok(())
    }

    fn check_entry(&mut self, row: Row) -> Result<()> {
        let (kind, link) = self.trust.open_link(&row.signed)?;
        require!(
            link.sequence == self.count && row.sequence == self.count,
            "it was signed as entry {}: rows were removed or reordered",
            link.sequence
        );
        require!(
            link.previous == self.previous,
            "it does not follow the entry before it: one of them was replaced"
        );
        let results = self.tables.results(self.count)?;
        require!(
            results
                .iter()
                .chain([&row])
                .all(|row| row.digest == row.signed.digest().to_string()),
            "a statement or its digest was edited"
        );
        if kind != VerdictRecord::TYPE {
            require!(results.is_empty(), "it is no tick, and yet has results");
            return Ok(());
        }
        for digest in query::open_tick(row, results, self.trust)?.evidence() {
            if self.seen_evidence.insert(digest) {
                let evidence = Evidence::parse(&query::content(self.tables, digest)?)?;
                query::manifests(self.tables, &evidence)?;
            }
        }
        Ok(())
    }

    fn check_end(&self) -> Result<()> {
        let count = self.count;
        for sequence in self
            .anchors
            .iter()
            .map(|anchor| anchor.record.link.sequence)
        {
            require!(
                sequence <= count,
                "the ledger ends at entry {count}, and the receipt is of entry {sequence}: \
                 its tail was cut off"
            );
        }
        require!(
            !self.tables.has_results_after(count)?,
            "entry {} was removed: its results are still there",
            count + 1
        );
        self.tables.check_integrity()
    }
}
