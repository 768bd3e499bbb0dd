//! Many ticks at once. They come newest first.

use std::collections::BTreeMap;

use super::terminal::{
    DIM, WARN, headline, name_width, origin, paint, status_style, verdict_style,
};
use crate::{
    Event, Status, Tick,
    text::{one_line, summarise},
};

/// The newest `limit` of both kinds.
pub(crate) fn list(ticks: &[Tick], events: &[Event], limit: usize) -> String {
    let ticks = ticks
        .iter()
        .map(|tick| (tick.record.link.sequence, line(tick)));
    let events = events
        .iter()
        .map(|event| (event.link.sequence, event_line(event)));
    let lines: BTreeMap<i64, String> = ticks.chain(events).collect();
    lines.into_values().rev().take(limit).collect()
}

fn event_line(event: &Event) -> String {
    format!(
        "{:12}  {:.0}  {}  {}{}\n",
        "",
        event.link.time,
        paint(WARN, format_args!("{:8}", event.kind())),
        event.contract(),
        paint(
            DIM,
            format_args!("  {}  {}", headline(event), origin(event.origin()))
        )
    )
}

fn line(tick: &Tick) -> String {
    let unmet: Vec<String> = tick.unmet().map(|check| check.name().into()).collect();
    let unmet = if unmet.is_empty() {
        String::new()
    } else {
        format!("  unmet: {}", summarise(&unmet))
    };
    format!(
        "{}  {:.0}  {}  {}{}\n",
        tick.id().short(),
        tick.record.link.time,
        paint(
            verdict_style(tick.verdict()),
            format_args!("{:8}", tick.verdict())
        ),
        tick.contract(),
        paint(
            DIM,
            format!("{unmet}  {}", origin(tick.origin())).trim_end()
        )
    )
}

/// For each check of each contract, a mark for each tick, the oldest on the left.
pub(crate) fn strips(ticks: &[Tick]) -> String {
    let mut contracts: BTreeMap<&str, Vec<&Tick>> = BTreeMap::new();
    for tick in ticks.iter().rev() {
        contracts
            .entry(&tick.record.contract.path)
            .or_default()
            .push(tick);
    }
    let page: String = contracts
        .values()
        .map(|ticks| contract_strips(ticks))
        .collect();
    let legend = [
        Status::Pass,
        Status::Fail,
        Status::Blocked,
        Status::NotRun,
        Status::Skipped,
    ]
    .map(|status| format!("{} {status}", mark(status)));
    page + &format!("\n{}; the newest is on the right\n", legend.join(", "))
}

/// The ticks are of one contract, the oldest first.
fn contract_strips(ticks: &[&Tick]) -> String {
    let Some(newest) = ticks.last() else {
        return String::new();
    };
    let path = paint(DIM, one_line(&newest.record.contract.path));
    let mut page = format!("{}  {path}\n", newest.contract());
    let by_name: Vec<_> = ticks.iter().map(|tick| statuses_by_name(tick)).collect();
    let width = name_width(&newest.checks);
    for name in newest.checks.iter().map(|check| check.name()) {
        let statuses: Vec<Option<Status>> =
            by_name.iter().map(|tick| tick.get(name).copied()).collect();
        let strip: String = statuses
            .iter()
            .map(|status| status.map_or_else(|| " ".into(), mark))
            .collect();
        page += &format!("  {name:width$}  {strip}  {}\n", remark(&statuses));
    }
    page
}

fn statuses_by_name(tick: &Tick) -> BTreeMap<&str, Status> {
    tick.checks
        .iter()
        .map(|check| (check.name(), check.status()))
        .collect()
}

fn mark(status: Status) -> String {
    let mark = match status {
        Status::Pass => '✓',
        Status::Fail => '✗',
        Status::Blocked => '!',
        Status::NotRun => '·',
        Status::Skipped => '-',
    };
    paint(status_style(status), mark)
}

fn remark(statuses: &[Option<Status>]) -> String {
    let passes: Vec<bool> = statuses
        .iter()
        .flatten()
        .filter(|status| !matches!(status, Status::NotRun | Status::Skipped))
        .map(|status| *status == Status::Pass)
        .collect();
    let passed = passes.iter().filter(|passed| **passed).count();
    // Breaking something and mending it is two turns. A third is a pattern.
    let turns = passes.windows(2).filter(|pair| pair[0] != pair[1]).count();
    let remark = if passed == 0 && !statuses.contains(&Some(Status::Skipped)) {
        "  never passed"
    } else if turns >= 3 {
        "  flaky"
    } else {
        ""
    };
    format!("{passed}/{}{remark}", passes.len())
}
