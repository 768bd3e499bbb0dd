//! Every tick and event, the newest first.

use maud::{Markup, html};

use super::{
    Choice, Site,
    entries::Page,
    layout::{HISTORY, frame},
};
use crate::{Result, TickFilter};

const PAGE_SIZE: u32 = 50;

pub(super) fn page(site: &Site, choice: &Choice) -> Result<Markup> {
    let page = Page::read(site, choice.filter(), PAGE_SIZE)?;
    let everything = site.gate.stats(&TickFilter::new())?;
    let body = html! {
        h1 { "History" }
        (choice.form(site, HISTORY, &everything, true))
        @if !page.entries.is_empty() {
            (page.list(site))
        } @else if everything.is_empty() {
            p.empty { "Nothing is recorded yet." }
        } @else {
            p.empty {
                "Nothing fits these filters. " a href=(Choice::default().link(site, HISTORY)) {
                    "Clear them"
                }
            }
        }
        (page.pager(site, HISTORY, choice, ["Newest", "Older"]))
    };
    Ok(frame(site, "History", Some(HISTORY), choice, body))
}
