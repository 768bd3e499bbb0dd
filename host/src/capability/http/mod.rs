//! The http capability: one hop, with the check's secrets added and then scrubbed.

mod client;
mod coding;
mod grants;
mod public;
mod secrets;
mod session;

use http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use reqwest::Response;
use url::Url;

use self::secrets::Secrets;
pub(super) use self::{
    client::{Clients, explain},
    grants::HttpGrants,
    session::Session,
};
use super::{authorise::Permissions, files::Files, too_large};
use crate::{
    record::{
        Payload,
        request::{Fault, HttpRequest, HttpResponse},
    },
    text::{
        units::show_size,
        url::{origin, parse_url},
    },
};

/// A body, after decompression. A gzip bomb ends here.
const MAX_BODY: u64 = 128 << 20;
const MAX_CA_FILE: u64 = 16 << 20;

pub(super) async fn send(
    clients: &Clients,
    request: &HttpRequest,
    permissions: &Permissions,
    files: &Files<'_>,
    session: &Session,
    allowance: u64,
) -> Result<Payload, Fault> {
    let grants = &permissions.grants;
    let url = parse_url(&request.url).map_err(Fault::Denied)?;
    let method = method(&request.method)?;
    let secrets = Secrets::from_env(&grants.secret_headers)?;
    let mut headers = headers(&request.headers)?;
    if grants.http.first() == Some(&origin(&url)) {
        for (name, value) in secrets.headers() {
            let value = format!("{}{value}", grants.secret_prefix(name));
            let (name, mut value) = header(name, &value)?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
    }
    let roots = request
        .ca_file
        .as_deref()
        .map(|path| ca_file(files, path))
        .transpose()?;

    // A range of a compressed body could not be decoded.
    if !headers.contains_key(header::RANGE) {
        headers
            .entry(header::ACCEPT_ENCODING)
            .or_insert(HeaderValue::from_static("gzip"));
    }
    // Some servers answer 411 without it.
    if request.body.is_empty() && [Method::POST, Method::PUT, Method::PATCH].contains(&method) {
        headers.insert(header::CONTENT_LENGTH, 0.into());
    }
    let jar = session.begin(&url, &mut headers);
    let mut builder = clients
        .get(
            &url,
            permissions.http.reach(&url),
            &headers,
            roots.as_deref(),
        )?
        .request(method, url.clone())
        .headers(headers);
    if !request.body.is_empty() {
        builder = builder.body(request.body.clone());
    }
    let mut response = builder
        .send()
        .await
        .map_err(|error| explain(&url, &error))?;
    session.end(&url, jar, response.status(), response.headers());
    let body = if request.keep_body {
        keep_body(&mut response, &url, allowance).await?
    } else {
        drop_body(&mut response, &url).await?;
        Vec::new()
    };
    Ok(answer(&response, body, &secrets))
}

fn method(name: &str) -> Result<Method, Fault> {
    match Method::try_from(name) {
        Ok(method) if method != Method::CONNECT => Ok(method),
        _ => Err(Fault::Invalid(format!(
            "{name:?} is not a usable HTTP method"
        ))),
    }
}

fn headers(given: &[(String, String)]) -> Result<HeaderMap, Fault> {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        let (name, value) = header(name, value)?;
        headers
            .try_append(name, value)
            .map_err(|_| Fault::TooLarge("the request has too many headers".into()))?;
    }
    Ok(headers)
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Fault> {
    // These would let a probe write a second request of its own into the first one's body.
    let framing = [header::CONTENT_LENGTH, header::TRANSFER_ENCODING];
    match (
        HeaderName::try_from(name),
        HeaderValue::from_bytes(value.as_bytes()),
    ) {
        (Ok(name), Ok(value)) if !framing.contains(&name) => Ok((name, value)),
        _ => Err(Fault::Invalid(format!(
            "the header {name:?} cannot be sent with that name and value"
        ))),
    }
}

fn ca_file(files: &Files<'_>, path: &str) -> Result<Vec<u8>, Fault> {
    match files.read(path, 0, u64::MAX, MAX_CA_FILE) {
        Ok(payload) => Ok(payload.bytes.into()),
        Err(Fault::NotFound(why)) => Err(Fault::Unavailable(format!("`ca_file`: {why}"))),
        Err(other) => Err(other),
    }
}

/// The body with its codings undone. The headers then describe it so.
async fn keep_body(response: &mut Response, url: &Url, allowance: u64) -> Result<Vec<u8>, Fault> {
    let max = allowance.min(MAX_BODY);
    let mut body = receive(response, url, max).await?;
    if !body.is_empty() {
        let codings = coding::codings(response.headers()).map_err(|unknown| {
            Fault::Unavailable(format!(
                "the body of {url} is encoded with {unknown}, which donegate cannot undo; \
                 have the server send gzip, deflate, br, zstd or no coding"
            ))
        })?;
        body = coding::decode(body, &codings, max).map_err(|error| damaged(url, &error))?;
        if !codings.is_empty() {
            response.headers_mut().remove(header::CONTENT_ENCODING);
            response.headers_mut().remove(header::CONTENT_LENGTH);
        }
    }
    match body.len() as u64 {
        size if size > MAX_BODY => Err(Fault::TooLarge(format!(
            "the body of {url} is over {}",
            show_size(MAX_BODY)
        ))),
        size if size > allowance => Err(too_large(url.as_str(), allowance)),
        _ => Ok(body),
    }
}

/// It is still read, so that one which is cut short or damaged shows.
async fn drop_body(response: &mut Response, url: &Url) -> Result<(), Fault> {
    let codings = coding::codings(response.headers()).unwrap_or_default();
    if !codings.is_empty() {
        let packed = receive(response, url, MAX_BODY).await?;
        return coding::decode(packed, &codings, MAX_BODY)
            .map(drop)
            .map_err(|error| damaged(url, &error));
    }
    let mut size = 0;
    while size <= MAX_BODY
        && let Some(chunk) = response
            .chunk()
            .await
            .map_err(|error| explain(url, &error))?
    {
        size += chunk.len() as u64;
    }
    Ok(())
}

/// Stops as soon as it has more than `max`.
pub(in crate::capability) async fn receive(
    response: &mut Response,
    url: &Url,
    max: u64,
) -> Result<Vec<u8>, Fault> {
    let mut body = Vec::new();
    while body.len() as u64 <= max
        && let Some(chunk) = response
            .chunk()
            .await
            .map_err(|error| explain(url, &error))?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

fn damaged(url: &Url, error: &std::io::Error) -> Fault {
    Fault::Unavailable(format!(
        "the body of {url} is cut short or damaged ({error})"
    ))
}

fn answer(response: &Response, body: Vec<u8>, secrets: &Secrets) -> Payload {
    let status = response.status().as_u16();
    let headers: Vec<(String, String)> = response
        .headers()
        .iter()
        .map(|(name, value)| {
            (
                secrets.scrub_text(name.as_ref()),
                secrets.scrub_text(value.as_bytes()),
            )
        })
        .collect();
    let summary = match headers.iter().find(|(name, _)| name == "location") {
        Some((_, to)) => format!("{status} to {to}"),
        None => status.to_string(),
    };
    Payload::json(
        &HttpResponse {
            status,
            headers,
            body: secrets.scrub(body),
        },
        summary,
    )
}
