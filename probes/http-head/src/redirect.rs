//! Following redirects, and judging where they led.

use donegate_probe::{
    Error, Finding, Result,
    http::{self, Request, Response},
    text,
};
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use crate::status::Statuses;

/// Browsers give up at the same count.
const MAX_HOPS: usize = 20;

pub struct Journey {
    start: Url,
    /// The URL that answered last, or the one that its redirect points to.
    pub end: Url,
    pub response: Response,
    outcome: Outcome,
    /// A POST met a redirect that only says where the page is, so nothing may have taken it.
    lost_post: bool,
}

enum Outcome {
    Arrived,
    /// The contract asks for the redirect itself.
    AtRedirect,
    NotGranted,
    Loop,
}

impl Journey {
    pub fn follow(mut request: Request, wanted: &Statuses) -> Result<Self> {
        let start = Url::parse(&request.url).map_err(|error| Error::Invalid(format!("{}: {error}", request.url)))?;
        let mut end = start.clone();
        let mut hops = 0;
        let mut lost_post = false;
        loop {
            let response = http::send(&request)?;
            let is_redirect = matches!(response.status, 301..=303 | 307 | 308);
            let next =
                response.header("location").filter(|_| is_redirect).and_then(|location| end.join(&location).ok());
            let Some(next) = next else {
                return Ok(Self { start, end, response, outcome: Outcome::Arrived, lost_post });
            };
            // "http" sorts before "https".
            let is_downgrade = next.scheme() < end.scheme();
            if next.host() != end.host() || next.port() != end.port() || is_downgrade {
                let private = ["authorization", "cookie", "proxy-authorization", "host"];
                request.headers.retain(|header| !private.contains(&header.name.to_ascii_lowercase().as_str()));
            }
            // As in a browser, only these two repeat a POST.
            if request.method == "POST" && !matches!(response.status, 307 | 308) {
                lost_post = response.status != 303;
                request.method = "GET".into();
                request.body.clear();
                request.headers.retain(|header| !header.name.eq_ignore_ascii_case("content-type"));
            }
            end = next;
            hops += 1;
            let outcome = if wanted.accepts(response.status) && !wanted.accepts_success() {
                Outcome::AtRedirect
            } else if hops > MAX_HOPS {
                Outcome::Loop
            } else if !http::allowed(end.as_str()) {
                Outcome::NotGranted
            } else {
                request.url = end.to_string();
                continue;
            };
            return Ok(Self { start, end, response, outcome, lost_post });
        }
    }

    pub fn is_told_to_wait(&self) -> bool {
        matches!(self.response.status, 429 | 503) && self.response.header("retry-after").is_some()
    }

    pub fn check(&self, final_url: Option<&str>) -> Option<Finding> {
        let Self { start, end, .. } = self;
        let expected = final_url.unwrap_or(start.as_str());
        let observed = match (&self.outcome, final_url) {
            (Outcome::Loop, _) => format!("a redirect loop through {end}"),
            (Outcome::NotGranted, Some(_)) => {
                format!("redirected to {end}; if that is a step on the way, add its origin to `allow.http`")
            }
            (_, Some(pattern)) => return Some(Finding::new("final_url", self.ends_at(pattern), pattern, end.as_str())),
            (Outcome::AtRedirect, None) => return None,
            (Outcome::Arrived, None) if self.lost_post => {
                format!("redirected to {end}, which got a GET; post to that URL, or set `final_url`")
            }
            (Outcome::Arrived, None) if is_same_page(start, end) => return None,
            (_, None) => format!("redirected to {end}; if that is right, set `final_url`"),
        };
        Some(Finding::fail("final_url", expected, observed))
    }

    fn ends_at(&self, pattern: &str) -> bool {
        let pattern = if pattern.starts_with('/') {
            format!("{}{pattern}", &self.start[..Position::BeforePath])
        } else {
            pattern.into()
        };
        // A `*` that came from a variable is encoded, and must stay a plain one.
        let pattern = pattern.split('*').map(plain).collect::<Vec<_>>().join("*");
        // Otherwise `*/dashboard` would match `/login?next=/dashboard`.
        let end = plain(&self.end[..if pattern.contains('?') { Position::AfterQuery } else { Position::AfterPath }]);
        text::wildcard(&pattern, &end) || self.end.path() == "/" && text::wildcard(&pattern, end.trim_end_matches('/'))
    }
}

/// One spelling for a URL, however much of it is percent-encoded.
fn plain(url: &str) -> String {
    percent_decode_str(url).decode_utf8_lossy().replace('*', "%2A")
}

fn is_same_page(start: &Url, end: &Url) -> bool {
    let path = |url: &Url| plain(url.path().strip_suffix('/').unwrap_or(url.path()));
    let query = |url: &Url| plain(url.query().unwrap_or_default());
    (start.scheme() == end.scheme() || end.scheme() == "https")
        && (start.host(), start.port(), path(start), query(start)) == (end.host(), end.port(), path(end), query(end))
}
