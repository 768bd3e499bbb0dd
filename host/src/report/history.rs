//! Many ticks at once. They come newest first.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::Style;

use super::terminal::{BAD, DIM, GOOD, WARN, headline, name_width, origin, paint, status_style};
use crate::{
    CheckResult, Status, Tick,
    gate::history::{EntryKind, Logged},
    record::Digest,
    text::{one_line, summarise},
};

/// What stands for the evidence that a check passed or failed on, if it can be flaky.
type JudgedOn<'a> = &'a dyn Fn(&CheckResult) -> Option<Digest>;

pub(crate) fn list(entries: &[Logged]) -> String {
    entries.iter().map(line).collect()
}

fn line(entry: &Logged) -> String {
    let heading = entry.heading();
    let id = entry
        .verdict_and_checks()
        .map(|(record, _)| record.tick.short());
    let kind = if entry.is_verified() {
        paint(kind_style(heading.kind), format_args!("{:8}", heading.kind))
    } else {
        paint(DIM, "unverified")
    };
    let notes = [summary(entry), origin(heading.origin)];
    let notes = notes.iter().filter(|note| !note.is_empty());
    format!(
        "{:12}  {:.0}  {kind}  {}{}\n",
        id.unwrap_or_default(),
        heading.link.time,
        one_line(heading.contract),
        paint(
            DIM,
            String::from_iter(notes.map(|note| format!("  {note}")))
        )
    )
}

/// What is wrong, on one line. Empty for a tick that is done.
pub(crate) fn summary(entry: &Logged) -> String {
    match entry {
        Logged::Tick(tick) => {
            let unmet: Vec<String> = tick.unmet().map(|check| check.name().into()).collect();
            if unmet.is_empty() {
                return String::new();
            }
            format!("unmet: {}", summarise(&unmet))
        }
        Logged::Event(event) => headline(event),
        Logged::UnverifiedTick(..) | Logged::UnverifiedEvent(_) => {
            let heading = entry.heading();
            let key = heading.link.signer.key.short();
            format!("claims {} under the unknown key {key}", heading.kind)
        }
    }
}

fn kind_style(kind: EntryKind) -> Style {
    match kind {
        EntryKind::Done => GOOD,
        EntryKind::NotDone => BAD,
        EntryKind::Blocked | EntryKind::GaveUp | EntryKind::Refused => WARN,
    }
}

/// For each check of each contract, a mark for each tick, the oldest on the left.
pub(crate) fn strips(ticks: &[Tick], judged_on: JudgedOn<'_>) -> String {
    let mut contracts: BTreeMap<(Option<&str>, &str), Vec<&Tick>> = BTreeMap::new();
    for tick in ticks.iter().rev() {
        contracts
            .entry((
                tick.origin().repository.as_deref(),
                &tick.record.contract.path,
            ))
            .or_default()
            .push(tick);
    }
    let page: String = contracts
        .values()
        .map(|ticks| contract_strips(ticks, judged_on))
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
fn contract_strips(ticks: &[&Tick], judged_on: JudgedOn<'_>) -> String {
    let Some(newest) = ticks.last() else {
        return String::new();
    };
    let path = paint(DIM, one_line(&newest.record.contract.path));
    let mut page = format!("{}  {path}\n", newest.contract());
    let by_name: Vec<_> = ticks.iter().map(|tick| results_by_name(tick)).collect();
    let width = name_width(&newest.checks);
    for name in newest.checks.iter().map(|check| check.name()) {
        let results: Vec<Option<&CheckResult>> =
            by_name.iter().map(|tick| tick.get(name).copied()).collect();
        let strip: String = results
            .iter()
            .map(|result| result.map_or_else(|| " ".into(), |result| mark(result.status())))
            .collect();
        let remark = remark(&Vec::from_iter(results.into_iter().flatten()), judged_on);
        page += &format!("  {name:width$}  {strip}  {remark}\n");
    }
    page
}

fn results_by_name(tick: &Tick) -> BTreeMap<&str, &CheckResult> {
    tick.checks
        .iter()
        .map(|check| (check.name(), check))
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

fn remark(results: &[&CheckResult], judged_on: JudgedOn<'_>) -> String {
    let with = |status| {
        results
            .iter()
            .filter(move |result| result.status() == status)
    };
    let evidence =
        |status| BTreeSet::from_iter(with(status).filter_map(|result| judged_on(result)));
    let passed = with(Status::Pass).count();
    let ran = passed + with(Status::Fail).count() + with(Status::Blocked).count();
    let remark = if passed == 0 && with(Status::Skipped).next().is_none() {
        "  never passed"
    } else if passed < ran && !evidence(Status::Fail).is_disjoint(&evidence(Status::Pass)) {
        "  flaky"
    } else {
        ""
    };
    format!("{passed}/{ran}{remark}")
}
