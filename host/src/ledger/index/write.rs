//! Adding entries to the index. A group of them takes as many statements as one does.

use std::collections::{BTreeSet, HashSet};

use jiff::{SignedDuration, Timestamp};

use super::{
    Cursor, Facts,
    facts::{Sighting, id},
    tally::{Count, Measure, Tallies},
    unfinished::Unfinished,
};
use crate::{
    Result,
    ledger::{
        Head, Row, Tables,
        open::EntryKind,
        sql::{Query, Value},
    },
    record::{Link, Signed},
    text,
};

const MAX_SKEW: SignedDuration = SignedDuration::from_mins(5);
pub(super) const EVENT: &str = "event";
pub(super) const CHEAT: &str = "cheat";

pub(super) fn unmet_term(check: &str) -> String {
    format!("unmet {check}")
}

pub(in crate::ledger) struct Indexed<'a> {
    pub head: Head,
    pub time: Timestamp,
    /// `None` for an entry that only moves the chain on.
    pub facts: Option<&'a Facts>,
}

impl<'a> Indexed<'a> {
    pub fn new(link: &Link, signed: &Signed, facts: Option<&'a Facts>) -> Self {
        let head = Head {
            sequence: link.sequence,
            digest: signed.digest().into(),
        };
        Self {
            head,
            time: link.time,
            facts,
        }
    }

    pub fn of_row(row: &Row, facts: Option<&'a Facts>) -> Self {
        Self {
            head: row.as_head(),
            time: facts.map(|facts| facts.time).unwrap_or_default(),
            facts,
        }
    }
}

/// How far a chain is in the index.
#[derive(Default)]
pub(super) struct Progress {
    pub head: Head,
    rank: i64,
}

impl Progress {
    pub fn of(tables: &Tables<'_>, chain: i64) -> Result<Self> {
        let query = Query::new("SELECT sequence, digest, rank FROM indexed WHERE chain = ?");
        let progress = tables.query(&query.bind(chain))?.pop().map(|mut row| Self {
            head: Head::read(&mut row),
            rank: row.int(),
        });
        Ok(progress.unwrap_or_default())
    }

    fn save(self, tables: &Tables<'_>, chain: i64) -> Result<()> {
        let Head { sequence, digest } = self.head;
        let row = vec![
            chain.into(),
            sequence.into(),
            digest.into(),
            self.rank.into(),
        ];
        let on_conflict = "ON CONFLICT (chain) DO UPDATE
            SET sequence = excluded.sequence, digest = excluded.digest, rank = excluded.rank";
        tables.insert("indexed", vec![row], on_conflict)
    }
}

/// `entries` follow `start`. If the index ends elsewhere, they are left for a reader to add.
pub(in crate::ledger) fn extend(
    tables: &Tables<'_>,
    chain: i64,
    start: &Head,
    entries: &[Indexed<'_>],
) -> Result<()> {
    if entries.is_empty() || !tables.has_index()? {
        return Ok(());
    }
    let mut progress = Progress::of(tables, chain)?;
    if progress.head != *start {
        return Ok(());
    }
    let all_facts = || entries.iter().filter_map(|entry| entry.facts);
    let mut batch = Batch {
        unfinished: Unfinished::load(tables, all_facts())?,
        sighted: sighted(tables, all_facts())?,
        tallies: Tallies::default(),
        facts: Vec::new(),
        terms: Vec::new(),
    };
    for entry in entries {
        progress.head = entry.head.clone();
        if let Some(facts) = entry.facts {
            let time = entry.time.as_microsecond();
            // A clock that is far ahead must not take all later entries with it.
            let is_credible = entry.time <= Timestamp::now() + MAX_SKEW;
            progress.rank = (progress.rank + 1).max(if is_credible { time } else { 0 });
            let rank = progress.rank;
            batch.add(facts, Cursor { rank, chain }, entry.head.sequence, time);
        }
    }
    tables.insert("facts", batch.facts, "")?;
    tables.insert("terms", batch.terms, "")?;
    batch.tallies.save(tables)?;
    batch.unfinished.save(tables)?;
    progress.save(tables, chain)
}

struct Batch<'a> {
    unfinished: Unfinished,
    /// The terms of those sightings that are in the index, and matter to this batch.
    sighted: HashSet<String>,
    tallies: Tallies<'a>,
    facts: Vec<Vec<Value>>,
    terms: Vec<Vec<Value>>,
}

impl<'a> Batch<'a> {
    fn add(&mut self, facts: &'a Facts, at: Cursor, sequence: i64, time: i64) {
        let began = self.unfinished.follow(facts, time, at);
        let Some(kind) = facts.kind else { return };

        let mut terms = Vec::from_iter(facts.unmet.iter().map(|check| unmet_term(check)));
        let mut counts = vec![Count::of_entry(kind)];
        for criterion in &facts.failed {
            counts.push(Count::new(Measure::Failed, criterion));
        }
        if let Some(began) = began {
            counts.push(Count::of_time((time - began).max(0) / 1_000_000));
        }
        if matches!(kind, EntryKind::GaveUp | EntryKind::Refused) {
            terms.push(EVENT.into());
        }
        if facts.is_cheat {
            terms.push(CHEAT.into());
            counts.push(Count::new(Measure::Cheat, ""));
        }
        let mut flaky = BTreeSet::new();
        for sighting in &facts.sightings {
            let [same, other] = sighting_terms(facts, sighting);
            // Each evidence counts once, as its second result shows.
            if self.sighted.insert(same.clone()) {
                terms.push(same);
                if self.sighted.contains(&other) {
                    flaky.insert(&sighting.criterion);
                }
            }
        }
        for criterion in flaky {
            counts.push(Count::new(Measure::Flaky, criterion));
        }

        for count in &counts {
            self.tallies.add(time, &facts.source, count);
        }
        for term in terms {
            self.terms
                .push(vec![term.into(), at.rank.into(), at.chain.into()]);
        }
        let mut row = Vec::from([at.rank, at.chain, sequence, time].map(Value::Int));
        let (kind, counts) = (kind.to_string(), text::json(&counts));
        row.extend(
            [
                &kind,
                &facts.name,
                &facts.path,
                &facts.conversation,
                &counts,
            ]
            .map(Value::from),
        );
        row.extend(facts.source.values());
        self.facts.push(row);
    }
}

/// That of its own result, and that of the other.
fn sighting_terms(facts: &Facts, sighting: &Sighting) -> [String; 2] {
    let evidence = id(&(&facts.source.key, sighting.evidence));
    [sighting.passed, !sighting.passed].map(|passed| format!("passed {passed} {evidence}"))
}

fn sighted<'f>(
    tables: &Tables<'_>,
    facts: impl Iterator<Item = &'f Facts>,
) -> Result<HashSet<String>> {
    let mut wanted = Vec::new();
    for facts in facts {
        for sighting in &facts.sightings {
            wanted.extend(sighting_terms(facts, sighting));
        }
    }
    if wanted.is_empty() {
        return Ok(HashSet::new());
    }
    let query = Query::new("SELECT term FROM terms WHERE term IN ?").bind(wanted);
    let rows = tables.query(&query)?.into_iter();
    Ok(rows.map(|mut row| row.text()).collect())
}
