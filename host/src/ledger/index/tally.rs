//! Counting entries as they are written, so that no reader has to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::facts::{Source, id};
use crate::{
    Result,
    ledger::{Tables, open::EntryKind, sql::Value},
};

/// In microseconds, as every time in the index is.
pub(super) const HOUR: i64 = 3_600_000_000;
pub(super) const DAY: i64 = 24 * HOUR;
pub(super) const ALL_TIME: i64 = 0;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Measure {
    /// Its subject is an [`EntryKind`].
    Entry,
    Cheat,
    /// The subject of these two is a criterion.
    Failed,
    Flaky,
    /// From the first block to done. Its subject is a class of such times.
    Took,
}

/// One more of something: a measure, its subject, and for a time its seconds.
#[derive(Serialize, Deserialize)]
pub(super) struct Count(pub Measure, pub String, pub i64);

impl Count {
    pub fn new(measure: Measure, subject: &str) -> Self {
        Self(measure, subject.into(), 0)
    }

    pub fn of_entry(kind: EntryKind) -> Self {
        Self::new(Measure::Entry, &kind.to_string())
    }

    /// There are two classes for each doubling, from a second up.
    pub fn of_time(seconds: i64) -> Self {
        let class = (2.0 * (seconds.max(1) as f64).log2()).floor();
        Self(Measure::Took, class.to_string(), seconds)
    }
}

/// What a group of entries adds, with one row for each tally however many add to it.
#[derive(Default)]
pub(super) struct Tallies<'a>(BTreeMap<Tally<'a>, Sum>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Tally<'a> {
    span: i64,
    start: i64,
    measure: Measure,
    subject: String,
    /// Last, since it is slow to compare and mostly the same.
    source: &'a Source,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sum {
    pub count: i64,
    pub seconds: i64,
}

impl Sum {
    pub fn add(&mut self, more: Self) {
        self.count = self.count.saturating_add(more.count);
        self.seconds = self.seconds.saturating_add(more.seconds);
    }
}

impl<'a> Tallies<'a> {
    pub fn add(&mut self, time: i64, source: &'a Source, count: &Count) {
        let Count(measure, subject, seconds) = count;
        for span in [HOUR, DAY, ALL_TIME] {
            let tally = Tally {
                span,
                start: time.checked_div_euclid(span).unwrap_or_default() * span,
                measure: *measure,
                subject: subject.clone(),
                source,
            };
            self.0.entry(tally).or_default().add(Sum {
                count: 1,
                seconds: *seconds,
            });
        }
    }

    pub fn save(self, tables: &Tables<'_>) -> Result<()> {
        let rows = self.0.into_iter().map(|(tally, sum)| {
            let mut row: Vec<Value> = vec![
                tally.span.into(),
                tally.start.into(),
                id(&(tally.source, tally.measure, &tally.subject)).into(),
                sum.count.into(),
                sum.seconds.into(),
                tally.measure.to_string().into(),
                tally.subject.into(),
            ];
            row.extend(tally.source.values());
            row
        });
        let on_conflict = "ON CONFLICT (span, start, id) DO UPDATE
            SET count = tallies.count + excluded.count, seconds = tallies.seconds + excluded.seconds";
        tables.insert("tallies", rows.collect(), on_conflict)
    }
}
