//! One conversation, from its first stop to its last.

use jiff::Timestamp;
use maud::{Markup, html};

use super::{
    Choice, Site,
    entries::{self, Page},
    layout::{CONVERSATION, Text, badge, frame, time},
    tick::findings,
};
use crate::{
    Error, Origin, Result, Tick, TickFilter,
    gate::history::{EntryKind, Logged},
    report::{history::summary, stats::show_time},
};

const PAGE_SIZE: u32 = 50;
/// Of each tick's unmet checks, and of each one's failures. Its own page has them all.
const SHOWN: usize = 3;

pub(super) fn page(site: &Site, choice: &Choice) -> Result<Markup> {
    let no_such = || Error::Usage("there is no such conversation".into());
    let id = choice.id.as_deref().ok_or_else(no_such)?;
    let filter = TickFilter {
        is_oldest_first: true,
        ..choice.filter()
    };
    let page = Page::read(site, filter, PAGE_SIZE)?;
    let first = page.entries.first().ok_or_else(no_such)?;
    let mut clock = Clock::default();
    let body = html! {
        h1 { "Conversation " span.id { (Text(id)) } }
        @if let Ok(first) = &first.entry {
            @let origin = first.heading().origin.clone();
            (entries::place(site, &Origin { conversation: None, ..origin }))
        }
        ol.timeline {
            @for listed in &page.entries {
                @match &listed.entry {
                    Ok(entry) => (step(site, entry, clock.note(entry))),
                    Err(error) => li { (entries::damage(error)) },
                }
            }
        }
        (page.pager(site, CONVERSATION, choice, ["From the start", "Later"]))
    };
    Ok(frame(site, "Conversation", None, choice, body))
}

/// Follows how long the work has not been done, as far as this page shows.
#[derive(Default)]
struct Clock {
    first_block: Option<Timestamp>,
}

impl Clock {
    fn note(&mut self, entry: &Logged) -> Option<String> {
        if !entry.is_verified() {
            return None;
        }
        let heading = entry.heading();
        let now = heading.link.time;
        let is_done = heading.kind == EntryKind::Done;
        let began = self.first_block;
        if is_done {
            self.first_block = None;
        } else if began.is_none() {
            self.first_block = Some(now);
        }
        match began {
            Some(began) => {
                let since = show_time(now.duration_since(began).unsigned_abs());
                Some(format!("{since} after the first block"))
            }
            None => (!is_done).then(|| "the first block".into()),
        }
    }
}

fn step(site: &Site, entry: &Logged, since: Option<String>) -> Markup {
    html! {
        li class=[entry.is_verified().then(|| entry.heading().kind)] {
            p.step {
                (entries::kind(entry))
                @if entry.verdict_and_checks().is_some() { (entries::title(site, entry)) }
                (time(entry.heading().link.time))
                @if let Some(since) = since { span.since { (since) } }
            }
            @match entry {
                Logged::Tick(tick) => (unmet(tick)),
                Logged::Event(event) => pre { (Text(event.reason())) },
                _ => p { (summary(entry)) },
            }
        }
    }
}

fn unmet(tick: &Tick) -> Markup {
    html! {
        p.place { (tick.tally()) }
        @if let Some(objection) = tick.objection() { p { (Text(&objection)) } }
        @for check in tick.unmet().take(SHOWN) {
            .card {
                p { (badge(check.status())) " " strong { (Text(check.name())) } }
                @if let Some(message) = check.message() { p.message { (Text(message)) } }
                (findings(check.findings().iter().filter(|finding| !finding.passed).take(SHOWN)))
            }
        }
    }
}
