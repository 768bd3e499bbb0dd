//! Walking the whole chain.

use std::collections::HashSet;

use super::{Ledger, query::Row};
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
    pub fn audit(&self, trusted: &Trust, anchors: &[Tick]) -> Result<i64> {
        // One snapshot, however many ticks are written meanwhile.
        let _snapshot = self.reading(self.connection.unchecked_transaction())?;
        let (mut count, mut previous, mut evidence) = (0, None, HashSet::new());
        loop {
            let page = self.rows(
                "entries WHERE sequence > ? ORDER BY sequence LIMIT ?",
                [if count == 0 { i64::MIN } else { count }, PAGE],
            )?;
            if page.is_empty() {
                break;
            }
            for row in page {
                count += 1;
                require!(
                    row.sequence <= count,
                    "entry {count} was removed: the next one is {}",
                    row.sequence
                );
                let digest = row.signed.digest();
                self.audit_entry(row, count, previous, trusted, &mut evidence)
                    .map_err(|error| match error {
                        Error::Refused(why) => Error::Refused(format!("entry {count}: {why}")),
                        other => other,
                    })?;
                if let Some(anchor) = anchors
                    .iter()
                    .find(|anchor| anchor.record.link.sequence == count)
                {
                    let same = anchor
                        .statements
                        .last()
                        .is_some_and(|verdict| verdict.digest() == digest);
                    require!(
                        same,
                        "entry {count} is not tick {}, as the receipt has it: the ledger was rewritten, or is another one",
                        anchor.id().short()
                    );
                }
                previous = Some(digest);
            }
        }
        if let Some(sequence) = anchors
            .iter()
            .map(|anchor| anchor.record.link.sequence)
            .find(|&sequence| sequence > count)
        {
            return Err(Error::Refused(format!(
                "the ledger ends at entry {count}, and the receipt is of entry {sequence}: its tail was cut off"
            )));
        }
        require!(
            self.rows("results WHERE sequence > ? LIMIT 1", [count])?
                .is_empty(),
            "entry {} was removed: its results are still there",
            count + 1
        );
        // This also holds each worked-out column and index to its statement.
        let integrity: String = self.reading(self.connection.query_row(
            "PRAGMA integrity_check(1)",
            [],
            |row| row.get(0),
        ))?;
        require!(
            integrity == "ok",
            "SQLite finds the file damaged: {integrity}"
        );
        Ok(count)
    }

    fn audit_entry(
        &self,
        row: Row,
        place: i64,
        previous: Option<Digest>,
        trusted: &Trust,
        seen: &mut HashSet<Digest>,
    ) -> Result<()> {
        let (kind, link) = trusted.open_link(&row.signed)?;
        require!(
            link.sequence == place && row.sequence == place,
            "it was signed as entry {}: rows were removed or reordered",
            link.sequence
        );
        require!(
            link.previous == previous,
            "it does not follow the entry before it: one of them was replaced"
        );
        let results = self.results(place)?;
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
        for check in Self::assemble(row, results, trusted)?
            .checks
            .iter()
            .filter(|check| seen.insert(check.evidence))
        {
            Evidence::parse(&self.evidence(check.evidence)?)?
                .manifests()
                .try_for_each(|manifest| self.evidence(manifest).map(drop))?;
        }
        Ok(())
    }
}
