//! The `http-head` probe.

mod body;
mod document;
mod redirect;
mod status;

use std::collections::BTreeMap;

use document::Document;
use donegate_probe::{
    Capture, Error, Expect, Finding, Matcher, Result, files,
    http::{Header, Request, Response},
    options::{Body, HeaderValue, Many, Path, Url, UrlGlob},
    text,
};
use heap as _;
use redirect::Journey;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use status::Statuses;
use url::form_urlencoded;

/// The host ends `retry` at a failed finding of this name.
const GIVE_UP: &str = "retry.give_up";

/// A URL is live, and serves what it should.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Options {
    /// The URL to ask for.
    url: Url,
    /// `auto`, the default, sends POST with `json`, `form` or `body`. Otherwise it sends HEAD, and GET where the body matters or HEAD looks wrong.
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
    /// A value to send as JSON.
    json: Option<Value>,
    /// Fields to send as a form.
    form: Option<BTreeMap<String, String>>,
    /// Text to send as it is, with its type in `headers`. A variable can only be all of it.
    body: Option<Body>,
    /// A matcher for each response header.
    #[serde(default)]
    expect_headers: BTreeMap<String, Matcher>,
    /// Text that the body has.
    #[serde(default)]
    contains: Many<String>,
    /// Text that the body does not have.
    #[serde(default)]
    lacks: Many<String>,
    /// A matcher for each JSONPath in the body, which is JSON or XML.
    #[serde(default)]
    expect: Expect,
    /// A matcher for each JSONPath in a body that reports a failure for good. If all of these match, `retry` ends at once.
    #[serde(default)]
    give_up: Expect,
    /// Values for later checks: a JSONPath for each name.
    #[serde(default)]
    capture: Capture,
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
    Post,
}

impl Options {
    fn reads_values(&self) -> bool {
        !(self.expect.is_empty() && self.give_up.is_empty() && self.capture.is_empty())
    }

    fn reads_text(&self) -> bool {
        !self.contains.is_empty() || !self.lacks.is_empty() || self.reads_values()
    }

    /// What to send, and its type.
    fn payload(&self) -> Result<Option<(String, &'static str)>> {
        Ok(match (&self.json, &self.form, &self.body) {
            (None, None, None) => None,
            (Some(json), None, None) => Some((json.to_string(), "application/json")),
            (None, Some(fields), None) => {
                let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
                Some((form, "application/x-www-form-urlencoded"))
            }
            (None, None, Some(text)) => Some((text.to_string(), "text/plain; charset=utf-8")),
            _ => return Err(Error::Invalid("a request has one body; keep one of `json`, `form` and `body`".into())),
        })
    }

    fn reads_body(&self) -> bool {
        self.reads_text() || self.same_as.is_some()
    }

    fn request(&self, method: &str) -> Result<Request> {
        let mut headers: Vec<Header> =
            self.headers.iter().map(|(name, value)| Header { name: name.clone(), value: value.to_string() }).collect();
        // With anything else as a second choice, so that a wrong type is a finding and no 406.
        if let Some(wanted) = &self.content_type {
            add_unless_given(&mut headers, "accept", &format!("{}, */*;q=0.1", type_parts(wanted)[0]));
        }
        let (body, kind) = self.payload()?.unzip();
        if let Some(kind) = kind {
            add_unless_given(&mut headers, "content-type", kind);
        }
        Ok(Request {
            method: method.into(),
            headers,
            body: body.unwrap_or_default().into(),
            keep_body: self.reads_body(),
            ca_file: self.ca_file.as_ref().map(Path::to_string),
            ..Request::get(&self.url)
        })
    }
}

fn add_unless_given(headers: &mut Vec<Header>, name: &str, value: &str) {
    if !headers.iter().any(|header| header.name.eq_ignore_ascii_case(name)) {
        headers.push(Header { name: name.into(), value: value.into() });
    }
}

fn check(options: Options) -> Result<Vec<Finding>> {
    let sends_body = options.payload()?.is_some();
    match options.method {
        Method::Head if options.reads_body() => {
            Err(Error::Invalid("HEAD has no body to check; remove `method = \"head\"`".into()))
        }
        Method::Head if sends_body => Err(Error::Invalid("HEAD sends no body; remove `method = \"head\"`".into())),
        Method::Post => judge(&options, ask(&options, "POST")?),
        Method::Auto if sends_body => judge(&options, ask(&options, "POST")?),
        Method::Head => judge(&options, ask(&options, "HEAD")?),
        Method::Auto if !options.reads_body() && options.status.only_success() => head_then_get(&options),
        Method::Auto | Method::Get => judge(&options, ask(&options, "GET")?),
    }
}

/// Servers answer HEAD with all kinds of errors, so only its success counts.
fn head_then_get(options: &Options) -> Result<Vec<Finding>> {
    if let Ok(journey) = ask(options, "HEAD") {
        if journey.is_told_to_wait() {
            return judge(options, journey);
        }
        if let Ok(findings) = judge(options, journey)
            && findings.iter().all(|finding| finding.passed)
        {
            return Ok(findings);
        }
    }
    judge(options, ask(options, "GET")?)
}

fn ask(options: &Options, method: &str) -> Result<Journey> {
    Journey::follow(options.request(method)?, &options.status)
}

fn judge(options: &Options, journey: Journey) -> Result<Vec<Finding>> {
    let mut findings = Vec::from_iter(journey.check(options.final_url.as_deref()));
    if findings.iter().any(|finding| !finding.passed) {
        return Ok(findings);
    }
    let response = journey.response;
    if let Some(failure) = check_give_up(options, &response)? {
        return Ok(vec![failure]);
    }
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
    if !options.expect.is_empty() || !options.capture.is_empty() {
        match Document::parse(body)? {
            // A proxy or a bucket answers in XML where JSON was meant, and that has no `$.errors` either.
            Ok(Document { is_xml: true, .. }) if !options.expect.wants_a_value() && options.capture.is_empty() => {
                let observed = format!("XML, {:?}; to judge that, also expect a value in it", text::excerpt(body, 80));
                findings.push(Finding::fail("body", "JSON", observed));
            }
            Ok(Document { value, typing, .. }) => {
                findings.extend(options.expect.check_as(&value, &typing)?.into_iter().map(|(finding, _)| finding));
                findings.extend(options.capture.take(&value, &typing)?);
            }
            Err(malformed) => findings.push(malformed),
        }
    }
    Ok(findings)
}

/// Whatever the status is: a server may say that a job has failed with a 500.
fn check_give_up(options: &Options, response: &Response) -> Result<Option<Finding>> {
    if options.give_up.is_empty() {
        return Ok(None);
    }
    let Ok(Document { value, typing, .. }) = Document::parse(&body::text(response.clone(), &[])?)? else {
        return Ok(None);
    };
    let mut signs = Vec::new();
    for (sign, _) in options.give_up.check_as(&value, &typing)? {
        if !sign.passed {
            return Ok(None);
        }
        signs.push(format!("{} is {}", sign.name, sign.observed));
    }
    Ok(Some(Finding::fail(GIVE_UP, "no failure for good", signs.join(", and "))))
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
