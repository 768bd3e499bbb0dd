//! The first page: what needs a person, and then how things have gone.

use maud::{Markup, html};

use super::{
    Choice, Site,
    choice::{ALL_TIME, Show, period},
    entries::Page,
    layout::{HISTORY, OVERVIEW, Text, frame, table},
    trends::charts,
};
use crate::{
    Result, TickFilter,
    gate::history::{Counts, Criterion, EntryKind, Need, Stats},
    report::stats::{COLUMNS, Grouping, ROWS_SHOWN, cells, groupings, share},
};

const DEFAULT_DAYS: u16 = 7;
const WAITING_SHOWN: u32 = 3;
const LATEST_SHOWN: u32 = 5;

pub(super) fn page(site: &Site, choice: &Choice) -> Result<Markup> {
    let days = choice.days.unwrap_or(DEFAULT_DAYS);
    let choice = &Choice {
        days: Some(days),
        ..choice.source()
    };
    let stats = site.gate.stats(&choice.filter())?;
    let body = html! {
        (choice.form(site, OVERVIEW, &stats, false))
        @if stats.is_empty() {
            (nothing(site)?)
        } @else {
            (waiting(site, choice)?)
            h2 { (period(days)) }
            @if stats.unverified > 0 {
                p.notice {
                    "Not counted, since no trusted key signed them: " (stats.unverified) ". "
                    a href=(choice.link(site, HISTORY)) { "The history" }
                    " shows them as unverified."
                }
            }
            (totals(site, choice, &stats.total))
            (charts(site, choice, days)?)
            (criteria(site, choice, &stats))
            @for grouping in groupings(&stats) { (groups(site, choice, &grouping)) }
            h2 { "Latest" }
            (Page::read(site, choice.filter(), LATEST_SHOWN)?.list(site))
            p { a href=(choice.link(site, HISTORY)) { "All the history" } }
        }
    };
    Ok(frame(site, "Overview", Some(OVERVIEW), choice, body))
}

fn nothing(site: &Site) -> Result<Markup> {
    let everything = Choice {
        days: Some(ALL_TIME),
        ..Choice::default()
    };
    Ok(html! {
        @if site.gate.list(&TickFilter::new().limit(1))?.is_empty() {
            h1 { "Nothing is recorded yet" }
            p.empty {
                "Each " code { "donegate check" }
                ", and each stop of an agent under the hook, will show here."
            }
        } @else {
            h1 { "Nothing fits these filters" }
            p.empty {
                a href=(everything.link(site, OVERVIEW)) { "Show all time, from everywhere" }
            }
        }
    })
}

fn waiting(site: &Site, choice: &Choice) -> Result<Markup> {
    let needs = [
        (
            Need::Review,
            "Tests pass only as they were edited. If that is meant, run `donegate approve` there.",
        ),
        (Need::GaveUp, "The agent stopped, and the work is not done."),
        (
            Need::Blocked,
            "A check could not look, so nothing is known.",
        ),
    ];
    let mut sections = Vec::new();
    for (need, advice) in needs {
        let show = Show::Waiting(need);
        let choice = choice.showing(show);
        let page = Page::read(site, choice.filter(), WAITING_SHOWN)?;
        if page.entries.is_empty() {
            continue;
        }
        sections.push(html! {
            section.card {
                h2 { (show.label()) }
                p.place {
                    @for (number, part) in advice.split('`').enumerate() {
                        @if number % 2 == 1 { code { (part) } } @else { (part) }
                    }
                }
                (page.list(site))
                @if page.next.is_some() { a href=(choice.link(site, HISTORY)) { "See them all" } }
            }
        });
    }
    Ok(html! {
        h1 { "Needs a person" }
        @if sections.is_empty() {
            p.notice.good { "Nothing from this period does." }
        }
        .waiting { @for section in sections { (section) } }
    })
}

fn totals(site: &Site, choice: &Choice, total: &Counts) -> Markup {
    let names = [
        "Ticks",
        "Done",
        "Gave up",
        "Refused",
        "Cheats caught",
        "Median time to done",
    ];
    let kind = |kind| Some(Show::Kind(kind));
    let shows = [
        None,
        kind(EntryKind::Done),
        kind(EntryKind::GaveUp),
        kind(EntryKind::Refused),
        Some(Show::Cheats),
        kind(EntryKind::Done),
    ];
    html! {
        .totals {
            @for ((name, value), show) in names.iter().zip(cells(total)).zip(shows) {
                a.card href=(Choice { show, ..choice.source() }.link(site, HISTORY)) {
                    strong { (value) } " " span { (name) }
                }
            }
        }
    }
}

fn criteria(site: &Site, choice: &Choice, stats: &Stats) -> Markup {
    const TITLE: &str = "Criteria that fail most";
    let link = |criterion: &Criterion| {
        let failures = Choice {
            repository: Some(criterion.repository.clone()),
            contract: Some(criterion.contract.clone()),
            unmet: Some(criterion.name.clone()),
            ..choice.source()
        };
        failures.link(site, HISTORY)
    };
    let rows = html! {
        @for criterion in stats.criteria.iter().take(ROWS_SHOWN) {
            tr {
                th scope="row" {
                    a href=(link(criterion)) { (Text(&criterion.name)) }
                    " " span.place {
                        (Text(&criterion.contract)) " in " (Text(&criterion.repository))
                    }
                }
                td { (criterion.failed) }
                td { (share(criterion.failed, criterion.ticks)) }
                td { (criterion.flaky) }
            }
        }
    };
    html! {
        @if !stats.criteria.is_empty() {
            h2 { (TITLE) }
            (table(TITLE, &["criterion", "failed", "of ticks", "flaky"], rows))
            (rest(stats.criteria.len()))
        }
    }
}

fn groups(site: &Site, choice: &Choice, Grouping { by, groups }: &Grouping<'_>) -> Markup {
    let name = by.name();
    let rows = html! {
        @for (value, counts) in groups.iter().take(ROWS_SHOWN) {
            tr {
                th scope="row" {
                    @if value.is_empty() {
                        "(none)"
                    } @else {
                        a href=(choice.narrowed(*by, value).link(site, OVERVIEW)) { (Text(value)) }
                    }
                }
                @for cell in cells(counts) { td { (cell) } }
            }
        }
    };
    html! {
        @if !groups.is_empty() {
            h2 { "By " (name) }
            (table(&format!("By {name}"), &[&[name][..], &COLUMNS].concat(), rows))
            (rest(groups.len()))
        }
    }
}

fn rest(count: usize) -> Markup {
    html! {
        @if count > ROWS_SHOWN {
            p.place {
                "And " (count - ROWS_SHOWN) " more, which "
                code { "donegate stats --format json" } " lists."
            }
        }
    }
}
