//! Which requests a check's `allow.http` covers.
//!
//! Of the grants that match an origin, the most exact one decides. So a wide grant beside a
//! narrowed one does not undo that.

use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

use super::public;
use crate::{
    record::{Grants, HttpRule, PUBLIC, request::HttpRequest},
    text::url::{origin, parse_url},
};

/// With these, a server or its proxy acts on another method, path or site than the one we judged.
const OVERRIDES: [&str; 11] = [
    "host",
    "x-forwarded-host",
    "x-forwarded-prefix",
    "x-forwarded-uri",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-middleware-subrequest",
    "x-original-uri",
    "x-original-url",
    "x-rewrite-url",
];
/// Servers differ on what these mean within a path's segment.
const AMBIGUOUS: [char; 7] = ['/', '\\', ';', '?', '#', '%', char::REPLACEMENT_CHARACTER];

pub(in crate::capability) struct HttpGrants(Vec<Grant>);

struct Grant {
    origin: String,
    /// With none, it is for the whole origin.
    rules: Vec<Rule>,
}

struct Rule {
    written: HttpRule,
    paths: Vec<Regex>,
}

/// The addresses that a request may go to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    Any,
    Public,
}

impl HttpGrants {
    pub fn new(grants: &Grants) -> Self {
        let grants = grants.http.iter().map(|origin| Grant {
            origin: origin.clone(),
            rules: grants.rules_of(origin).iter().map(Rule::new).collect(),
        });
        Self(grants.collect())
    }

    /// Whether some method may be sent there, as far as can be told without DNS.
    pub fn allow_url(&self, url: &Url) -> bool {
        self.deciding(url).is_ok_and(|grant| {
            grant.rules.is_empty() || grant.rules.iter().any(|rule| rule.allows_path(url))
        })
    }

    /// The error says what the contract would have to do.
    pub fn check(&self, request: &HttpRequest) -> Result<(), String> {
        let url = parse_url(&request.url)?;
        let refuse = |advice: String| {
            let method = &request.method;
            format!("the check may not {method} {url}; if it should, {advice}")
        };
        let grant = self.deciding(&url).map_err(refuse)?;
        grant.check(request, &url).map_err(refuse)
    }

    pub(super) fn reach(&self, url: &Url) -> Reach {
        match self.deciding(url) {
            Ok(grant) if grant.origin != PUBLIC => Reach::Any,
            _ => Reach::Public,
        }
    }

    fn deciding(&self, url: &Url) -> Result<&Grant, String> {
        let origin = origin(url);
        let matching = self.0.iter().filter_map(|grant| {
            let exactness = grant.exactness(url.scheme(), &origin)?;
            Some((exactness, grant))
        });
        let add = format!("add {origin:?} to `allow.http`");
        match matching.max_by_key(|(exactness, _)| *exactness) {
            Some((_, grant)) if grant.origin == PUBLIC && !public::may_be_public(url) => {
                Err(format!("{add}, since that is not a public address"))
            }
            Some((_, grant)) => Ok(grant),
            None => Err(add),
        }
    }
}

impl Grant {
    /// `None` if it does not match.
    fn exactness(&self, scheme: &str, origin: &str) -> Option<usize> {
        match self.origin.split_once("://*") {
            Some((own_scheme, domain)) => {
                (own_scheme == scheme && origin.ends_with(domain)).then_some(domain.len())
            }
            None if self.origin == PUBLIC => Some(0),
            None => (self.origin == origin).then_some(usize::MAX),
        }
    }

    fn check(&self, request: &HttpRequest, url: &Url) -> Result<(), String> {
        if self.rules.is_empty() {
            return Ok(());
        }
        let add = |what: &str, key: &str| {
            let origin = &self.origin;
            format!("add {what:?} to the `{key}` of {origin:?} in `allow.http`")
        };
        let on_path = Vec::from_iter(self.rules.iter().filter(|rule| rule.allows_path(url)));
        if on_path.is_empty() {
            return Err(add(url.path(), "paths"));
        }
        let method = &request.method;
        if !on_path
            .iter()
            .any(|rule| rule.written.allows_method(method))
        {
            return Err(add(method, "methods"));
        }
        let mut names = request.headers.iter().map(|(name, _)| name);
        // To a CGI program, `_` in a header's name is `-`.
        match names.find(|name| OVERRIDES.contains(&&*name.to_lowercase().replace('_', "-"))) {
            Some(name) => Err(format!(
                "leave out the header {name}, or grant the whole origin"
            )),
            None => Ok(()),
        }
    }
}

impl Rule {
    fn new(written: &HttpRule) -> Self {
        Self {
            written: written.clone(),
            paths: Vec::from_iter(written.paths.iter().filter_map(|path| matcher(path))),
        }
    }

    fn allows_path(&self, url: &Url) -> bool {
        let path = plain(url.path());
        self.written.paths.is_empty() || self.paths.iter().any(|paths| paths.is_match(&path))
    }
}

/// `*` stands for text within a segment, and `**` for any number of them. Neither stands for a `%`,
/// so `..;` and `..%2F` lead out of no pattern. `None` for one that is too long to compile.
fn matcher(pattern: &str) -> Option<Regex> {
    let (pattern, below) = match pattern.strip_suffix("/**") {
        Some(folder) => (folder, "(/[^%]*)?"),
        None => (pattern, ""),
    };
    let parts = pattern.split("**").map(|part| {
        let literals = part.split('*').map(|text| regex::escape(&plain(text)));
        Vec::from_iter(literals).join("[^%/]*")
    });
    Regex::new(&format!("^{}{below}$", Vec::from_iter(parts).join("[^%]*"))).ok()
}

/// One spelling for a path: decoded, but for what is ambiguous.
fn plain(path: &str) -> String {
    let segments = path.split('/').map(|segment| {
        let mut plain = String::new();
        for c in percent_decode_str(segment).decode_utf8_lossy().chars() {
            if c.is_control() || AMBIGUOUS.contains(&c) {
                plain += &format!("%{:02X}", u32::from(c));
            } else {
                plain.push(c);
            }
        }
        plain
    });
    Vec::from_iter(segments).join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_path_leads_out_of_its_pattern() {
        for (pattern, path, is_allowed) in [
            ("/v1/**", "/v1", true),
            ("/v1/**", "/v1/a/b?c=../d", true),
            ("/v1/**", "/%761/caf%C3%A9", true),
            ("/v1/**", "/v10", false),
            ("/v1/**", "/V1/a", false),
            ("/v1/**", "//v1/a", false),
            ("/v1/**", "/v1/../admin", false),
            ("/v1/**", "/v1/%2e%2E/admin", false),
            ("/v1/**", r"/v1/..\admin", false),
            ("/v1/**", "/v1/..;/admin", false),
            ("/v1/**", "/v1/..%2fadmin", false),
            ("/v1/**", "/v1/..%5Cadmin", false),
            ("/v1/**", "/v1/%252e%252e/admin", false),
            ("/v1/**", "/v1/%c0%ae%c0%ae/admin", false),
            ("/v1/**", "/v1%2Fa", false),
            ("/*.json", "/a.json", true),
            ("/*.json", "/a/b.json", false),
            ("/*.json", "/admin;.json", false),
            ("/*.json", "/admin%3F.json", false),
            ("/*.json", "/admin%00.json", false),
            ("/**/a", "/b/c/a", true),
            ("/café/a+b", "/caf%C3%A9/a%2Bb", true),
            ("/p/a%2Fb/*", "/p/a%2fb/jobs", true),
            ("/p/a%2Fb/*", "/p/a/b/jobs", false),
            ("/%2A", "/a", false),
        ] {
            let rule = Rule::new(&HttpRule {
                methods: Vec::new(),
                paths: vec![pattern.into()],
            });
            let url = parse_url(&format!("https://a.example{path}")).unwrap();
            assert_eq!(rule.allows_path(&url), is_allowed, "{pattern} and {path}");
        }
    }
}
