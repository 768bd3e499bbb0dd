//! The `http-head` probe.

mod body;
mod redirect;
mod status;

use std::collections::BTreeMap;

use donegate_probe::{
    Error, Expect, Finding, Matcher, Result, files,
    http::{Header, Request},
    options::{HeaderValue, Many, Path, Url, UrlGlob},
    text,
};
use redirect::Journey;
use schemars::JsonSchema;
use serde::Deserialize;
use status::Statuses;

/// A URL is live, and serves what it should.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Options {
    /// The URL to ask for.
    url: Url,
    /// `auto`, the default, sends HEAD, and GET where the body matters or HEAD looks wrong.
    #[serde(default)]
    method: Method,
    /// A code, a range such as `"200-204"` or `"3xx"`, or a list of them. Default: `"2xx"`.
    #[serde(default)]
    status: Statuses,
    /// Where redirects must end: a URL or a path, in which `*` is any text. It grants that origin.
    final_url: Option<UrlGlob>,
    /// The media type. Parameters that it does not name are overlooked.
    content_type: Option<String>,
    /// Headers to send.
    #[serde(default)]
    headers: BTreeMap<String, HeaderValue>,
    /// A matcher for each response header.
    #[serde(default)]
    expect_headers: BTreeMap<String, Matcher>,
    /// Text that the body has.
    #[serde(default)]
    contains: Many<String>,
    /// Text that the body does not have.
    #[serde(default)]
    lacks: Many<String>,
    /// A matcher for each JSONPath in the body.
    #[serde(default)]
    expect: Expect,
    /// A local file that the body equals, byte for byte.
    same_as: Option<Path>,
    /// A PEM file of further roots to trust.
    ca_file: Option<Path>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Method {
    #[default]
    Auto,
    Head,
    Get,
}

impl Options {
    fn reads_text(&self) -> bool {
        !(self.contains.is_empty() && self.lacks.is_empty() && self.expect.is_empty())
    }

    fn reads_body(&self) -> bool {
        self.reads_text() || self.same_as.is_some()
    }

    fn request(&self, method: &str) -> Request {
        let mut headers: Vec<Header> =
            self.headers.iter().map(|(name, value)| Header { name: name.clone(), value: value.to_string() }).collect();
        // With anything else as a second choice, so that a wrong type is a finding and no 406.
        if let Some(wanted) = &self.content_type
            && !headers.iter().any(|header| header.name.eq_ignore_ascii_case("accept"))
        {
            headers.push(Header { name: "accept".into(), value: format!("{}, */*;q=0.1", type_parts(wanted)[0]) });
        }
        Request {
            method: method.into(),
            headers,
            keep_body: self.reads_body(),
            ca_file: self.ca_file.as_ref().map(Path::to_string),
            ..Request::get(&self.url)
        }
    }
}

fn check(options: Options) -> Result<Vec<Finding>> {
    match options.method {
        Method::Head if options.reads_body() => {
            Err(Error::Invalid("HEAD has no body to check; remove `method = \"head\"`".into()))
        }
        Method::Head => judge(&options, ask(&options, "HEAD")?),
        // Servers answer HEAD with all kinds of errors, so only its success counts.
        Method::Auto if !options.reads_body() && options.status.only_success() => match ask(&options, "HEAD") {
            Ok(journey) if journey.is_told_to_wait() => judge(&options, journey),
            head => match head.and_then(|journey| judge(&options, journey)) {
                Ok(findings) if findings.iter().all(|finding| finding.passed) => Ok(findings),
                _ => judge(&options, ask(&options, "GET")?),
            },
        },
        Method::Auto | Method::Get => judge(&options, ask(&options, "GET")?),
    }
}

fn ask(options: &Options, method: &str) -> Result<Journey> {
    Journey::follow(options.request(method), &options.status)
}

fn judge(options: &Options, journey: Journey) -> Result<Vec<Finding>> {
    let mut findings = Vec::from_iter(journey.check(options.final_url.as_deref()));
    if findings.iter().any(|finding| !finding.passed) {
        return Ok(findings);
    }
    let response = journey.response;
    let status = options.status.check(response.status, journey.end.as_str())?;
    if !status.passed {
        return Ok(vec![status]);
    }
    findings.push(status);

    if let Some(wanted) = &options.content_type {
        let served = response.header("content-type").unwrap_or_else(|| "no content type".into());
        findings.push(Finding::new("content_type", is_type(&served, wanted), wanted, served));
    }
    for (name, matcher) in &options.expect_headers {
        findings.push(check_header(name, matcher, response.header(name)));
    }
    if let Some(path) = &options.same_as {
        findings.push(text::same_as(path, &files::read(path)?, &response.body));
    }
    if options.reads_text() {
        findings.extend(check_text(options, &body::text(response, &options.lacks)?)?);
    }
    Ok(findings)
}

fn check_header(name: &str, matcher: &Matcher, value: Option<String>) -> Finding {
    let name = format!("header {name}");
    value.map_or_else(|| matcher.check_optional(&name, None), |text| matcher.check_text(&name, &text))
}

fn check_text(options: &Options, body: &str) -> Result<Vec<Finding>> {
    let mut findings = text::presence(&options.url, body, &options.contains, &options.lacks);
    if !options.expect.is_empty() {
        match serde_json::from_str(body).or_else(|_| serde_json::from_str(&text::mend_surrogates(body))) {
            Ok(document) => findings.extend(options.expect.check(&document)?),
            Err(error) => {
                findings.push(Finding::fail("body", "JSON", format!("{:?}: {error}", text::excerpt(body, 80))))
            }
        }
    }
    Ok(findings)
}

fn type_parts(content_type: &str) -> Vec<String> {
    content_type.split(';').map(|part| part.trim().replace('"', "").to_ascii_lowercase()).collect()
}

fn is_type(served: &str, wanted: &str) -> bool {
    let (served, wanted) = (type_parts(served), type_parts(wanted));
    let essence = match wanted[0].strip_suffix('*') {
        Some(family) => served[0].starts_with(family),
        None => served[0] == wanted[0],
    };
    essence && wanted[1..].iter().all(|parameter| served.contains(parameter))
}

donegate_probe::probe!(check);
