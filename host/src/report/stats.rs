//! `stats`, as text and as JSON.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use serde_json::{Value, json};

use super::terminal::{DIM, WARN, paint};
use crate::{
    gate::history::{Counts, Criterion, EntryKind, Stats, TimeToDone},
    text::{self, one_line, units::show_duration},
};

/// Of each table. JSON has all the rows.
pub(crate) const ROWS_SHOWN: usize = 10;
pub(crate) const COLUMNS: [&str; 6] = ["ticks", "done", "gave up", "refused", "cheats", "to done"];

/// What the counts can be divided by.
#[derive(Clone, Copy)]
pub(crate) enum GroupBy {
    Repository,
    Host,
    Harness,
}

impl GroupBy {
    pub fn name(self) -> &'static str {
        match self {
            Self::Repository => "repository",
            Self::Host => "host",
            Self::Harness => "harness",
        }
    }
}

/// The counts, divided in one way.
pub(crate) struct Grouping<'a> {
    pub by: GroupBy,
    /// The one with the most ticks first.
    pub groups: Vec<(&'a str, &'a Counts)>,
}

pub(crate) fn groupings(stats: &Stats) -> [Grouping<'_>; 3] {
    let all = [
        (GroupBy::Repository, &stats.repositories),
        (GroupBy::Host, &stats.hosts),
        (GroupBy::Harness, &stats.harnesses),
    ];
    all.map(|(by, groups)| {
        let mut groups = Vec::from_iter(groups.iter().map(|(name, counts)| (&**name, counts)));
        groups.sort_by_key(|(_, counts)| Reverse(counts.ticks()));
        Grouping { by, groups }
    })
}

/// One for each of [`COLUMNS`].
pub(crate) fn cells(counts: &Counts) -> [String; 6] {
    [
        counts.ticks().to_string(),
        share(counts.of(EntryKind::Done), counts.ticks()),
        counts.of(EntryKind::GaveUp).to_string(),
        counts.of(EntryKind::Refused).to_string(),
        counts.cheats.to_string(),
        counts
            .time_to_done()
            .map_or("-".into(), |time| show_time(time.median)),
    ]
}

/// Rounded down, so that only all is 100%.
pub(crate) fn share(part: i64, whole: i64) -> String {
    let percent = part.saturating_mul(100).checked_div(whole);
    percent.map_or("-".into(), |percent| format!("{percent}%"))
}

/// Times are kept in whole seconds.
pub(crate) fn show_time(time: Duration) -> String {
    if time.is_zero() {
        return "<1s".into();
    }
    show_duration(time)
}

pub(crate) fn text(stats: &Stats) -> String {
    let since = stats
        .since
        .map(|since| paint(DIM, format_args!("since {since:.0}")) + "\n");
    let mut page = since.unwrap_or_default() + &summary(&stats.total);
    if stats.unverified > 0 {
        let note = "more unverified, and not counted; `donegate log` shows their keys";
        page += &format!("{} {}\n", stats.unverified, paint(WARN, note));
    }
    if !stats.criteria.is_empty() {
        let heads = [
            "fails most",
            "contract",
            "repository",
            "failed",
            "of ticks",
            "flaky",
        ];
        page += &table(
            &heads,
            3,
            stats.criteria.iter().map(criterion_row).collect(),
        );
    }
    for Grouping { by, groups } in groupings(stats) {
        let rows = groups.iter().map(|(name, counts)| {
            let name = if name.is_empty() { "(none)" } else { name };
            [&[one_line(name)][..], &cells(counts)].concat()
        });
        page += &table(&[&[by.name()][..], &COLUMNS].concat(), 1, rows.collect());
    }
    page
}

fn summary(total: &Counts) -> String {
    if total.is_empty() {
        return "no ticks\n".into();
    }
    let count = |number: i64, noun| text::count(number as usize, noun);
    let mut lines = format!(
        "{}: {} done, {} not done, {} blocked\n{}, {}, {} caught\n",
        count(total.ticks(), "tick"),
        total.of(EntryKind::Done),
        total.of(EntryKind::NotDone),
        total.of(EntryKind::Blocked),
        count(total.of(EntryKind::GaveUp), "give-up"),
        count(total.of(EntryKind::Refused), "refusal"),
        count(total.cheats, "cheat"),
    );
    if let Some(time) = total.time_to_done() {
        lines += &format!(
            "from the first block to done, {}: median {}, nine in ten within {}\n",
            count(time.count, "time"),
            show_time(time.median),
            show_time(time.ninetieth)
        );
    }
    lines
}

fn criterion_row(criterion: &Criterion) -> Vec<String> {
    vec![
        one_line(&criterion.name),
        one_line(&criterion.contract),
        one_line(&criterion.repository),
        criterion.failed.to_string(),
        share(criterion.failed, criterion.ticks),
        criterion.flaky.to_string(),
    ]
}

/// The first `names` columns are set to the left.
fn table(heads: &[&str], names: usize, mut rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let more = rows.len().saturating_sub(ROWS_SHOWN);
    rows.truncate(ROWS_SHOWN);
    rows.insert(0, heads.iter().map(|&head| head.into()).collect());
    let mut lines = vec![String::new(); rows.len()];
    for column in 0..heads.len() {
        let widths = rows.iter().map(|row| row[column].chars().count());
        let width = widths.max().unwrap_or_default();
        for (line, cell) in lines.iter_mut().zip(rows.iter().map(|row| &row[column])) {
            *line += &match column {
                0 => format!("{cell:width$}"),
                _ if column < names => format!("  {cell:width$}"),
                _ => format!("  {cell:>width$}"),
            };
        }
    }
    lines[0] = paint(DIM, &lines[0]);
    if more > 0 {
        lines.push(format!("and {more} more, which --format json lists"));
    }
    format!("\n{}\n", lines.join("\n"))
}

pub(crate) fn json(stats: &Stats) -> Value {
    let criteria = stats.criteria.iter().map(|criterion| {
        json!({
            "name": criterion.name,
            "contract": criterion.contract,
            "repository": criterion.repository,
            "failed": criterion.failed,
            "ticks": criterion.ticks,
            "flaky": criterion.flaky,
        })
    });
    let mut all = counts_json(&stats.total);
    all["since"] = json!(stats.since);
    all["unverified"] = stats.unverified.into();
    all["criteria"] = criteria.collect();
    all["repositories"] = groups_json(&stats.repositories);
    all["hosts"] = groups_json(&stats.hosts);
    all["harnesses"] = groups_json(&stats.harnesses);
    all
}

fn groups_json(groups: &BTreeMap<String, Counts>) -> Value {
    let groups = groups.iter().map(|(name, counts)| {
        let mut group = counts_json(counts);
        group["name"] = json!(Some(name).filter(|name| !name.is_empty()));
        group
    });
    groups.collect()
}

fn counts_json(counts: &Counts) -> Value {
    let time = counts.time_to_done().map(|time: TimeToDone| {
        json!({
            "count": time.count,
            "median_seconds": time.median.as_secs(),
            "p90_seconds": time.ninetieth.as_secs(),
        })
    });
    json!({
        "ticks": counts.ticks(),
        "done": counts.of(EntryKind::Done),
        "not_done": counts.of(EntryKind::NotDone),
        "blocked": counts.of(EntryKind::Blocked),
        "gave_up": counts.of(EntryKind::GaveUp),
        "refused": counts.of(EntryKind::Refused),
        "cheats": counts.cheats,
        "time_to_done": time,
    })
}
