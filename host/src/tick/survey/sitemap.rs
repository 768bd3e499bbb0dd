//! The pages of a sitemap, as sitemaps.org defines one: XML or plain text, gzipped or not, or an
//! index of those.

use std::collections::{BTreeSet, HashSet};

use roxmltree::{Document, Node};

use super::{MAX_ITEMS, MAX_LISTING, Surveyed, Surveyor, malformed, too_large, too_many};
use crate::{
    Reason,
    record::{
        Outcome, gzip,
        request::{HttpRequest, HttpResponse, Request},
    },
    text::{self, url::parse_url},
};

const MAX_SITEMAPS: usize = 1000;
const MAX_HOPS: usize = 20;

enum Sitemap {
    Pages(Vec<String>),
    Index(Vec<String>),
}

impl Surveyor<'_> {
    pub(super) async fn pages(&self, place: &str) -> Surveyed<Vec<String>> {
        let first = if place.contains("://") {
            self.fetch(place).await?
        } else {
            self.read(place).await?
        };
        let sitemaps = match parse(place, first)? {
            Sitemap::Pages(pages) => return Ok(pages),
            Sitemap::Index(sitemaps) => BTreeSet::from_iter(sitemaps),
        };
        if sitemaps.len() > MAX_SITEMAPS {
            let why =
                format!("{place} names over {MAX_SITEMAPS} sitemaps; name some in each check");
            return Err(Outcome::blocked(Reason::TooLarge, &why));
        }
        let mut pages = Vec::new();
        let mut seen = HashSet::new();
        for url in sitemaps {
            match parse(&url, self.fetch(&url).await?)? {
                Sitemap::Pages(more) => {
                    pages.extend(more.into_iter().filter(|page| seen.insert(page.clone())));
                }
                Sitemap::Index(_) => return Err(malformed(&url, "it is an index within an index")),
            }
            if pages.len() > MAX_ITEMS {
                return Err(too_many());
            }
        }
        Ok(pages)
    }

    async fn fetch(&self, start: &str) -> Surveyed<Vec<u8>> {
        let mut url = parse_url(start).map_err(|why| malformed(start, &why))?;
        for _ in 0..=MAX_HOPS {
            let request = HttpRequest {
                method: "GET".into(),
                url: url.to_string(),
                headers: Vec::new(),
                body: Vec::new(),
                keep_body: true,
                ca_file: self.check.ca_file().map(Into::into),
            };
            let HttpResponse {
                status,
                headers,
                body,
            } = self.ask(Request::Http(request)).await?;
            let location = headers.iter().find(|(name, _)| name == "location");
            match (status, location.and_then(|(_, to)| url.join(to).ok())) {
                (200, _) => return Ok(body),
                (301..=303 | 307 | 308, Some(next)) => url = next,
                // A server that turns us away has not said whether the sitemap is there.
                (401 | 403 | 407 | 429, _) => {
                    return Err(Outcome::blocked(
                        Reason::Unavailable,
                        &format!("{url} answered {status}"),
                    ));
                }
                _ => return Err(malformed(url.as_str(), &format!("it answered {status}"))),
            }
        }
        Err(malformed(start, "it redirects in a loop"))
    }
}

fn parse(place: &str, mut bytes: Vec<u8>) -> Surveyed<Sitemap> {
    if bytes.starts_with(&gzip::MAGIC) {
        bytes = gzip::unpack(&bytes, MAX_LISTING + 1)
            .map_err(|error| malformed(place, &error.to_string()))?;
    }
    if bytes.len() as u64 > MAX_LISTING {
        return Err(too_large(place));
    }
    let text = text::decode(&bytes).map_err(|why| malformed(place, &why))?;
    let text = text.trim_start();
    if !text.starts_with('<') {
        let mut seen = HashSet::new();
        let lines = text
            .split_whitespace()
            .filter(|line| seen.insert(*line))
            .take(MAX_ITEMS + 1);
        let pages = lines.map(|line| parse_url(line).map(|_| line.into()));
        let pages = pages.collect::<Result<_, _>>();
        return pages
            .map(Sitemap::Pages)
            .map_err(|why| malformed(place, &text::clean(&why, 200)));
    }
    let document = Document::parse(text)
        .map_err(|error| malformed(place, &format!("it is no sitemap: {error}")))?;
    let root = document.root_element();
    match root.tag_name().name() {
        "urlset" => locations(root).map(Sitemap::Pages),
        "sitemapindex" => locations(root).map(Sitemap::Index),
        other => Err(format!("it is no sitemap, but <{other}>")),
    }
    .map_err(|why| malformed(place, &why))
}

/// An image's `loc` lies deeper, and in a namespace of its own.
fn locations(root: Node<'_, '_>) -> Result<Vec<String>, String> {
    let space = root.tag_name().namespace();
    let own = |node: &Node<'_, '_>| node.is_element() && node.tag_name().namespace() == space;
    let mut locations = Vec::new();
    for entry in root.children().filter(own) {
        let loc = entry
            .children()
            .filter(own)
            .find(|node| node.tag_name().name() == "loc");
        let texts = loc.iter().flat_map(Node::children).filter(Node::is_text);
        let url: String = texts.filter_map(|text| text.text()).collect();
        if url.trim().is_empty() {
            return Err(format!("entry {} has no <loc>", locations.len() + 1));
        }
        locations.push(url.trim().into());
    }
    Ok(locations)
}
