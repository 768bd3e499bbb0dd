//! The frame of every page, and the small parts that several have.

use axum::http::StatusCode;
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, Render, html};

use super::{Choice, Site};
use crate::text;

pub(super) const OVERVIEW: &str = "";
pub(super) const HISTORY: &str = "/history";
pub(super) const CONVERSATION: &str = "/conversation";

const MAX_TEXT: usize = 8000;

/// Someone else's text: escaped as all text is, and with nothing that reorders or hides a line.
pub(super) struct Text<'a>(pub &'a str);

impl Render for Text<'_> {
    fn render_to(&self, page: &mut String) {
        text::clean(self.0, MAX_TEXT).render_to(page);
    }
}

/// `here` is the page's path, if the menu has it.
pub(super) fn frame(
    site: &Site,
    title: &str,
    here: Option<&str>,
    choice: &Choice,
    body: Markup,
) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (Text(title)) " · donegate" }
                link rel="stylesheet" href={ (site.base) "/style.css" };
                link rel="icon" href={ (site.base) "/icon.svg" };
            }
            body {
                a.skip href="#main" { "Skip to the content" }
                header {
                    span.brand {
                        img src={ (site.base) "/icon.svg" } alt="" width="20" height="20";
                        "donegate"
                    }
                    nav aria-label="Pages" {
                        @for (page, name) in [(OVERVIEW, "Overview"), (HISTORY, "History")] {
                            a href=(choice.source().link(site, page))
                                aria-current=[(here == Some(page)).then_some("page")] { (name) }
                        }
                    }
                }
                main #main tabindex="-1" { (body) }
                footer { "Times are in UTC. Only what a trusted key signed counts." }
            }
        }
    }
}

pub(super) fn problem(site: &Site, status: StatusCode, why: &str) -> Markup {
    let title = match status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::CONFLICT => "This entry is not verified",
        StatusCode::SERVICE_UNAVAILABLE => "The ledger cannot be read",
        _ => "This address is wrong",
    };
    let body = html! {
        h1 { (title) }
        p.notice.bad { (Text(why)) }
    };
    frame(site, title, None, &Choice::default(), body)
}

/// `word` is a verdict, a status or the like, and picks the colour. It never goes by colour alone.
pub(super) fn badge(word: impl ToString) -> Markup {
    let word = word.to_string();
    html! { span class={ "badge " (word) } { (word.replace('-', " ")) } }
}

pub(super) fn time(time: Timestamp) -> Markup {
    html! { time datetime=(format!("{time:.0}")) { (time.strftime("%Y-%m-%d %H:%M:%S")) } }
}

/// A table that is too wide scrolls by itself, by keyboard too.
pub(super) fn table(name: &str, heads: &[&str], rows: Markup) -> Markup {
    html! {
        .scroll role="region" aria-label=(name) tabindex="0" {
            table {
                thead { tr { @for head in heads { th scope="col" { (head) } } } }
                tbody { (rows) }
            }
        }
    }
}
