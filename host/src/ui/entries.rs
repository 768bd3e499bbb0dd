//! A list of ticks and events, a page at a time.

use maud::{Markup, html};

use super::{
    Choice, Site,
    layout::{CONVERSATION, Text, badge, time},
};
use crate::{
    CheckResult, Origin, Reason, Result, TickFilter,
    gate::history::{Cursor, Heading, Listed, Logged},
    report::history::summary,
    text,
};

pub(super) struct Page {
    pub entries: Vec<Listed>,
    /// Where the next page starts, if there is one.
    pub next: Option<Cursor>,
}

impl Page {
    pub fn read(site: &Site, filter: TickFilter, size: u32) -> Result<Self> {
        let mut entries = site.gate.list(&filter.limit(size + 1))?;
        let has_more = entries.len() > size as usize;
        entries.truncate(size as usize);
        let next = entries.last().filter(|_| has_more).map(|last| last.cursor);
        Ok(Self { entries, next })
    }

    pub fn list(&self, site: &Site) -> Markup {
        html! {
            ol.entries {
                @for listed in &self.entries {
                    li {
                        @match &listed.entry {
                            Ok(entry) => (row(site, entry)),
                            Err(error) => (damage(error)),
                        }
                    }
                }
            }
        }
    }

    /// `words` are for the links to the first page and to the next.
    pub fn pager(&self, site: &Site, page: &str, choice: &Choice, words: [&str; 2]) -> Markup {
        let from = |after| {
            Choice {
                after,
                ..choice.clone()
            }
            .link(site, page)
        };
        html! {
            @if choice.after.is_some() || self.next.is_some() {
                nav.pager aria-label="Paging" {
                    @if choice.after.is_some() { a href=(from(None)) { (words[0]) } }
                    @if self.next.is_some() { a rel="next" href=(from(self.next)) { (words[1]) } }
                }
            }
        }
    }
}

fn row(site: &Site, entry: &Logged) -> Markup {
    let Heading { origin, link, .. } = entry.heading();
    html! {
        (kind(entry))
        .what {
            (title(site, entry))
            @let problem = problem(entry);
            @if !problem.is_empty() { p.problem { (Text(&text::clean(&problem, 240))) } }
            (place(site, origin))
        }
        (time(link.time))
    }
}

pub(super) fn damage(error: &crate::Error) -> Markup {
    html! {
        (badge("damaged"))
        .what { (Text(&error.to_string())) }
    }
}

pub(super) fn kind(entry: &Logged) -> Markup {
    if entry.is_verified() {
        badge(entry.heading().kind)
    } else {
        badge("unverified")
    }
}

/// The contract's name, which leads to the tick, or to the conversation of an event.
pub(super) fn title(site: &Site, entry: &Logged) -> Markup {
    let heading = entry.heading();
    let name = heading
        .origin
        .common_name(heading.contract, heading.path.folder());
    let link = match entry.verdict_and_checks() {
        Some((record, _)) => Some(format!("{}/ticks/{}", site.base, record.tick)),
        None => conversation_link(site, heading.origin),
    };
    html! {
        @match link {
            Some(link) => a.title href=(link) { (Text(name)) },
            None => span.title { (Text(name)) },
        }
    }
}

/// The first thing that is wrong. An event's reason may be feedback, whose first line says little.
fn problem(entry: &Logged) -> String {
    match entry {
        Logged::Tick(tick) => match tick.unmet().next() {
            Some(check) => format!("{}: {}", check.name(), headline(check)),
            None => tick.objection().unwrap_or_default(),
        },
        Logged::Event(event) => {
            let listed = event.reason().split_once("\n- ");
            text::one_line(listed.map_or(event.reason(), |(_, checks)| checks))
        }
        Logged::UnverifiedTick(..) | Logged::UnverifiedEvent(_) => summary(entry),
    }
}

/// A request for review is worded for the agent. A person wants to know which test.
fn headline(check: &CheckResult) -> String {
    match check.findings().iter().find(|finding| !finding.passed) {
        Some(test) if check.reason() == Some(Reason::Review) => {
            format!("{}, as the base has it: {}", test.name, test.observed)
        }
        _ => check.outcome.headline(),
    }
}

pub(super) fn place(site: &Site, origin: &Origin) -> Markup {
    let parts = [
        &origin.repository,
        &origin.branch,
        &origin.host,
        &origin.harness,
    ];
    html! {
        p.place {
            @for part in parts.into_iter().flatten() { span { (Text(part)) } " " }
            @if let Some(link) = conversation_link(site, origin) {
                span { a href=(link) { "conversation" } }
            }
        }
    }
}

pub(super) fn conversation_link(site: &Site, origin: &Origin) -> Option<String> {
    let choice = Choice {
        id: Some(origin.conversation.clone()?),
        ..Choice::default()
    };
    Some(choice.link(site, CONVERSATION))
}
