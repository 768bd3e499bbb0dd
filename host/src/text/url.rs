//! The URLs that we are willing to ask.

use url::{Host, Url};

/// Parses an HTTP or HTTPS URL. User info is refused: it makes one host look
/// like another, and would put a password in the record.
pub(crate) fn parse_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| format!("{text:?} is not a URL that starts with http:// or https://"))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(format!(
            "the URL for {} has a user name or password; use `secret_headers`",
            origin(&url)
        ));
    }
    Ok(url)
}

pub(crate) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}
