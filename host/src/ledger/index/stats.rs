//! Adding up the tallies. Its time grows with the hours, hosts and criteria that it covers, and
//! not with the ticks.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range, time::Duration};

use jiff::Timestamp;

use super::{
    facts::Source,
    list::from_source,
    tally::{ALL_TIME, Count, DAY, HOUR, Measure, Sum},
};
use crate::{
    Result,
    ledger::{
        Ledger, Tables, TickFilter,
        open::EntryKind,
        sql::{Fields, Query},
    },
};

/// Only entries that a trusted key signed count, but for `unverified`.
#[derive(Default)]
pub(crate) struct Stats {
    /// Where the period starts, if it has a start.
    pub since: Option<Timestamp>,
    pub total: Counts,
    pub unverified: i64,
    /// The one that fails most first.
    pub criteria: Vec<Criterion>,
    pub repositories: BTreeMap<String, Counts>,
    pub hosts: BTreeMap<String, Counts>,
    /// A tick that no hook asked for is under the empty name.
    pub harnesses: BTreeMap<String, Counts>,
}

#[derive(Default)]
pub(crate) struct Counts {
    entries: BTreeMap<EntryKind, i64>,
    pub cheats: i64,
    /// By class.
    times: BTreeMap<u32, Sum>,
}

pub(crate) struct Criterion {
    pub repository: String,
    pub contract: String,
    pub name: String,
    /// The ticks in which it failed or was blocked.
    pub failed: i64,
    /// All the ticks of its contract.
    pub ticks: i64,
    /// How often the same evidence has given it both results.
    pub flaky: i64,
}

/// From the first block to done. Work that was done at once is not in it.
pub(crate) struct TimeToDone {
    pub count: i64,
    pub median: Duration,
    pub ninetieth: Duration,
}

impl Stats {
    pub fn is_empty(&self) -> bool {
        self.total.is_empty() && self.unverified == 0
    }
}

impl Counts {
    pub fn of(&self, kind: EntryKind) -> i64 {
        self.entries.get(&kind).copied().unwrap_or_default()
    }

    pub fn ticks(&self) -> i64 {
        self.of(EntryKind::Done) + self.of(EntryKind::NotDone) + self.of(EntryKind::Blocked)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn time_to_done(&self) -> Option<TimeToDone> {
        let count = self.times.values().map(|sum| sum.count).sum();
        Some(TimeToDone {
            count,
            median: self.time_at((count + 1) / 2)?,
            ninetieth: self.time_at((count * 9 + 9) / 10)?,
        })
    }

    /// The mean of the class that the one at this place is in.
    fn time_at(&self, place: i64) -> Option<Duration> {
        let mut passed = 0;
        let class = self.times.values().find(|class| {
            passed += class.count;
            passed >= place
        })?;
        let seconds = class.seconds.checked_div(class.count)?;
        Some(Duration::from_secs(seconds.unsigned_abs()))
    }

    fn add(&mut self, tally: &Tally) {
        match tally.measure {
            Some(Measure::Entry) => {
                if let Ok(kind) = tally.subject.parse() {
                    *self.entries.entry(kind).or_default() += tally.sum.count;
                }
            }
            Some(Measure::Cheat) => self.cheats += tally.sum.count,
            Some(Measure::Took) => {
                let class = tally.subject.parse().unwrap_or_default();
                self.times.entry(class).or_default().add(tally.sum);
            }
            Some(Measure::Failed | Measure::Flaky) | None => {}
        }
    }
}

struct Tally {
    measure: Option<Measure>,
    subject: String,
    sum: Sum,
}

impl Tally {
    fn read(row: &mut Fields) -> Self {
        Self {
            measure: row.text().parse().ok(),
            subject: row.text(),
            sum: Sum {
                count: row.int(),
                seconds: row.int(),
            },
        }
    }
}

const SOURCE: &str = "key, signer, repository, host, harness, contract";
const SUMS: &str = "CAST(sum(count) AS BIGINT), CAST(sum(seconds) AS BIGINT)";

impl Ledger {
    /// Of the filter, only the time and where an entry is from count.
    pub fn stats(&self, filter: &TickFilter) -> Result<Stats> {
        self.read_index(|reader| {
            let trusted = reader.trust.ids();
            let mut adder = Adder::default();
            adder.stats.since = start_of(filter);
            for (source, tally) in tallies(reader.tables, filter, adder.stats.since)? {
                if trusted.contains(&source.key) {
                    adder.add(source, &tally);
                } else if tally.measure == Some(Measure::Entry) {
                    adder.stats.unverified += tally.sum.count;
                }
            }
            Ok(adder.finish())
        })
    }

    /// For each day in UTC that has an entry, by its start. The filter's first day is taken whole.
    pub fn days(&self, filter: &TickFilter) -> Result<BTreeMap<Timestamp, Counts>> {
        self.read_index(|reader| {
            let first = filter
                .start()
                .map(|start| floor(start.as_microsecond(), DAY));
            let query = Query::new(format!(
                "SELECT start, measure, subject, {SUMS} FROM tallies"
            ))
            .then("WHERE span = ? AND measure NOT IN ('failed', 'flaky')")
            .bind(DAY)
            .and_if("start >= ?", first)
            .and("key IN ?", reader.trust.ids());
            let query = from_source(query, filter).then("GROUP BY start, measure, subject");
            let mut days: BTreeMap<Timestamp, Counts> = BTreeMap::new();
            for mut row in reader.tables.query(&query)? {
                let day = Timestamp::from_microsecond(row.int()).unwrap_or_default();
                days.entry(day).or_default().add(&Tally::read(&mut row));
            }
            Ok(days)
        })
    }

    /// Every one that has an entry, in order.
    pub fn repositories(&self) -> Result<Vec<String>> {
        self.read_index(|reader| {
            let query = Query::new("SELECT DISTINCT repository FROM tallies WHERE span = ?");
            let rows = reader
                .tables
                .query(&query.bind(ALL_TIME).then("ORDER BY 1"))?;
            Ok(rows.into_iter().map(|mut row| row.text()).collect())
        })
    }
}

/// A period of a day or more takes its first hour whole, so that no single entry is read for it.
fn start_of(filter: &TickFilter) -> Option<Timestamp> {
    let start = filter.start()?;
    if Timestamp::now().as_microsecond() - start.as_microsecond() < DAY {
        return Some(start);
    }
    Timestamp::from_microsecond(floor(start.as_microsecond(), HOUR)).ok()
}

/// A period is its whole days, the whole hours before those, and the entries before those.
fn tallies(
    tables: &Tables<'_>,
    filter: &TickFilter,
    start: Option<Timestamp>,
) -> Result<Vec<(Source, Tally)>> {
    let Some(start) = start.map(|start| start.as_microsecond()) else {
        return Ok(all_time(tables, filter)?.into_values().collect());
    };
    let (hour, day) = (floor(start + HOUR - 1, HOUR), floor(start + DAY - 1, DAY));
    let mut sums = BTreeMap::new();
    add_sums(tables, filter, DAY, day..i64::MAX, &mut sums)?;
    add_sums(tables, filter, HOUR, hour..day, &mut sums)?;
    // With no statistics yet, PostgreSQL would make this join pair by pair.
    let joined = all_time(tables, filter)?.into_iter();
    let joined = joined.filter_map(|(id, (source, tally))| {
        let sum = sums.remove(&id)?;
        Some((source, Tally { sum, ..tally }))
    });
    let mut tallies = Vec::from_iter(joined);

    let columns = format!("{SOURCE}, counts");
    let entries = Query::new(format!(
        "SELECT {columns}, count(*) FROM facts WHERE time >= ?"
    ));
    let entries = entries.bind(start).and("time < ?", hour);
    let entries = from_source(entries, filter).then(&format!("GROUP BY {columns}"));
    for mut row in tables.query(&entries)? {
        let source = read_source(&mut row);
        let counts: Vec<Count> = serde_json::from_str(&row.text()).unwrap_or_default();
        let count = row.int();
        for Count(measure, subject, seconds) in counts {
            let seconds = seconds.saturating_mul(count);
            let tally = Tally {
                measure: Some(measure),
                subject,
                sum: Sum { count, seconds },
            };
            tallies.push((source.clone(), tally));
        }
    }
    Ok(tallies)
}

/// By id. Every tally of an hour or a day has one of these.
fn all_time(tables: &Tables<'_>, filter: &TickFilter) -> Result<BTreeMap<String, (Source, Tally)>> {
    let select = format!("SELECT id, {SOURCE}, measure, subject, count, seconds FROM tallies");
    let query = Query::new(select).then("WHERE span = ?").bind(ALL_TIME);
    let rows = tables.query(&from_source(query, filter))?.into_iter();
    Ok(rows
        .map(|mut row| (row.text(), (read_source(&mut row), Tally::read(&mut row))))
        .collect())
}

fn add_sums(
    tables: &Tables<'_>,
    filter: &TickFilter,
    span: i64,
    starts: Range<i64>,
    sums: &mut BTreeMap<String, Sum>,
) -> Result<()> {
    let query = Query::new(format!("SELECT id, {SUMS} FROM tallies WHERE span = ?"))
        .bind(span)
        .and("start >= ?", starts.start)
        .and("start < ?", starts.end);
    for mut row in tables.query(&from_source(query, filter).then("GROUP BY id"))? {
        let (id, count, seconds) = (row.text(), row.int(), row.int());
        sums.entry(id).or_default().add(Sum { count, seconds });
    }
    Ok(())
}

fn read_source(row: &mut Fields) -> Source {
    Source {
        key: row.text(),
        signer: row.text(),
        repository: row.text(),
        host: row.text(),
        harness: row.text(),
        contract: row.text(),
    }
}

fn floor(time: i64, span: i64) -> i64 {
    time.div_euclid(span) * span
}

#[derive(Default)]
struct Adder {
    stats: Stats,
    /// By repository and name.
    contracts: BTreeMap<(String, String), OfContract>,
}

#[derive(Default)]
struct OfContract {
    counts: Counts,
    failed: BTreeMap<String, i64>,
    flaky: BTreeMap<String, i64>,
}

impl Adder {
    fn add(&mut self, source: Source, tally: &Tally) {
        let stats = &mut self.stats;
        let key = (source.repository.clone(), source.contract);
        let contract = self.contracts.entry(key).or_default();
        for counts in [
            &mut stats.total,
            stats.repositories.entry(source.repository).or_default(),
            stats.hosts.entry(source.host).or_default(),
            stats.harnesses.entry(source.harness).or_default(),
            &mut contract.counts,
        ] {
            counts.add(tally);
        }
        if tally.measure == Some(Measure::Failed) {
            *contract.failed.entry(tally.subject.clone()).or_default() += tally.sum.count;
        } else if tally.measure == Some(Measure::Flaky) {
            // Its failure may be from before the period.
            contract.failed.entry(tally.subject.clone()).or_default();
            *contract.flaky.entry(tally.subject.clone()).or_default() += tally.sum.count;
        }
    }

    fn finish(mut self) -> Stats {
        for ((repository, contract), of_contract) in self.contracts {
            for (name, failed) in of_contract.failed {
                self.stats.criteria.push(Criterion {
                    repository: repository.clone(),
                    contract: contract.clone(),
                    failed,
                    ticks: of_contract.counts.ticks(),
                    flaky: of_contract.flaky.get(&name).copied().unwrap_or_default(),
                    name,
                });
            }
        }
        self.stats
            .criteria
            .sort_by_key(|criterion| Reverse(criterion.failed));
        self.stats
    }
}
