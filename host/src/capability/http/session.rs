//! What one run's requests remember of the answers before them.

use std::{
    collections::VecDeque,
    sync::Mutex,
    time::{Duration, SystemTime},
};

use http::{HeaderMap, HeaderValue, StatusCode, header};
use reqwest::cookie::{CookieStore, Jar};
use url::Url;

use crate::system::task::lock;

/// Each holds a server's cookies.
const MAX_REDIRECTS: usize = 1000;

/// The host keeps the cookies, so that none gets into the evidence, and from there the ledger.
#[derive(Default)]
pub(crate) struct Session {
    /// Those that have not been followed, the newest first.
    redirects: Mutex<VecDeque<Redirect>>,
    retry_after: Mutex<Option<Duration>>,
}

struct Redirect {
    to: Url,
    jar: Jar,
}

impl Session {
    /// Adds the cookies for a request that follows a redirect. Any other starts with none.
    pub(super) fn begin(&self, url: &Url, headers: &mut HeaderMap) -> Jar {
        let mut redirects = lock(&self.redirects);
        let place = redirects.iter().position(|redirect| redirect.to == *url);
        let followed = place.and_then(|place| redirects.remove(place));
        let jar = followed.map(|last| last.jar).unwrap_or_default();
        if let Some(cookies) = jar.cookies(url) {
            let all = headers.get_all(header::COOKIE).iter().chain([&cookies]);
            let joined = all
                .map(HeaderValue::as_bytes)
                .collect::<Vec<_>>()
                .join(&b"; "[..]);
            headers.insert(
                header::COOKIE,
                HeaderValue::from_bytes(&joined).unwrap_or(cookies),
            );
        }
        jar
    }

    pub(super) fn end(&self, url: &Url, jar: Jar, status: StatusCode, headers: &HeaderMap) {
        let text = |name| str::from_utf8(headers.get(name)?.as_bytes()).ok();
        let to = text(header::LOCATION).and_then(|location| url.join(location).ok());
        if let Some(to) = to.filter(|_| status.is_redirection()) {
            jar.set_cookies(&mut headers.get_all(header::SET_COOKIE).iter(), url);
            let mut redirects = lock(&self.redirects);
            redirects.truncate(MAX_REDIRECTS - 1);
            redirects.push_front(Redirect { to, jar });
        }
        let is_busy = matches!(status.as_u16(), 429 | 503);
        *lock(&self.retry_after) = text(header::RETRY_AFTER).filter(|_| is_busy).and_then(wait);
    }

    /// How long the last server asked us to stay away.
    pub fn retry_after(&self) -> Option<Duration> {
        *lock(&self.retry_after)
    }
}

/// Seconds, or a date.
fn wait(retry_after: &str) -> Option<Duration> {
    match retry_after.trim().parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => {
            let date = httpdate::parse_http_date(retry_after).ok()?;
            date.duration_since(SystemTime::now()).ok()
        }
    }
}
