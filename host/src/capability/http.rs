//! The http capability: one hop, with the check's secrets added and then scrubbed.

use std::{collections::HashMap, error::Error, sync::Mutex, time::Duration};

use crate::{
    record::{
        Digest, Grants, Payload,
        request::{Fault, HttpRequest, HttpResponse},
    },
    system::{task::lock, tls},
    text::{
        units::show_size,
        url::{is_loopback, origin, parse_url},
    },
};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use reqwest::Client;
use url::Url;

use super::{Files, too_large};

/// A body, after decompression. A gzip bomb ends here.
const MAX_BODY: u64 = 128 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Clients are made on first use: loading the system's roots takes milliseconds.
#[derive(Default)]
pub(crate) struct Clients(Mutex<HashMap<Route, Client>>);

#[derive(PartialEq, Eq, Hash)]
struct Route {
    direct: bool,
    /// False where TLS cannot come up, not even with a proxy.
    needs_roots: bool,
    extra_roots: Option<Digest>,
}

impl Clients {
    pub async fn send(
        &self,
        request: &HttpRequest,
        grants: &Grants,
        files: &Files<'_>,
        allowance: u64,
    ) -> Result<Payload, Fault> {
        let url = parse_url(&request.url).map_err(Fault::Denied)?;
        let method = Method::try_from(request.method.as_str())
            .ok()
            .filter(|method| method != Method::CONNECT);
        let method = method.ok_or_else(|| {
            Fault::Invalid(format!("{:?} is not a usable HTTP method", request.method))
        })?;
        let secrets = secrets(grants)?;
        let mut headers = HeaderMap::new();
        for (name, value) in &request.headers {
            let (name, value) = header(name, value)?;
            headers
                .try_append(name, value)
                .map_err(|_| Fault::TooLarge("the request has too many headers".into()))?;
        }
        if grants.http.first() == Some(&origin(&url)) {
            for (name, value) in &secrets {
                let (name, mut value) = header(name, value)?;
                value.set_sensitive(true);
                headers.insert(name, value);
            }
        }
        let roots = request.ca_file.as_ref().map(|path| {
            files
                .read(path, 0, u64::MAX, 16 << 20)
                .map_err(|fault| match fault {
                    Fault::NotFound(why) => Fault::Unavailable(format!("`ca_file`: {why}")),
                    other => other,
                })
        });
        let client = self.client(&url, roots.transpose()?.map(|payload| payload.bytes))?;

        let unavailable = |error: reqwest::Error| explain(&url, &error);
        let mut builder = client.request(method, url.clone()).headers(headers);
        if !request.body.is_empty() {
            builder = builder.body(request.body.clone());
        }
        let mut response = builder.send().await.map_err(unavailable)?;
        let (mut body, mut size) = (Vec::new(), 0);
        while let Some(chunk) = response.chunk().await.map_err(unavailable)? {
            size += chunk.len() as u64;
            match (request.keep_body, size > MAX_BODY) {
                (true, true) => {
                    return Err(Fault::TooLarge(format!(
                        "the body of {url} is over {}",
                        show_size(MAX_BODY)
                    )));
                }
                (true, false) if size > allowance => {
                    return Err(too_large(url.as_str(), allowance));
                }
                (true, false) => body.extend_from_slice(&chunk),
                (false, true) => break,
                (false, false) => {}
            }
        }

        let scrub = scrubber(&secrets);
        let text = |bytes: &[u8]| String::from_utf8_lossy(&scrub(bytes.into())).into_owned();
        let headers: Vec<_> = response
            .headers()
            .iter()
            .map(|(name, value)| (text(name.as_ref()), text(value.as_bytes())))
            .collect();
        let status = response.status().as_u16();
        let location = headers
            .iter()
            .find(|(name, _)| name == "location")
            .map(|(_, to)| format!(" to {to}"))
            .unwrap_or_default();
        Ok(Payload::json(
            &HttpResponse {
                status,
                headers,
                body: scrub(body),
            },
            format!("{status}{location}"),
        ))
    }

    fn client(&self, url: &Url, extra_roots: Option<Vec<u8>>) -> Result<Client, Fault> {
        let direct = is_loopback(url);
        let tls_proxy = || {
            std::env::vars_os().any(|(name, value)| {
                name.to_string_lossy().to_lowercase().ends_with("_proxy")
                    && value.to_string_lossy().starts_with("https:")
            })
        };
        let route = Route {
            direct,
            needs_roots: url.scheme() == "https" || !direct && tls_proxy(),
            extra_roots: extra_roots.as_ref().map(Digest::of),
        };
        let mut clients = lock(&self.0);
        if let Some(client) = clients.get(&route) {
            return Ok(client.clone());
        }
        let builder = Client::builder()
            .tls_backend_preconfigured(
                tls::config(route.needs_roots, extra_roots.as_deref())
                    .map_err(Fault::Unavailable)?,
            )
            .user_agent(concat!("donegate/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            // A kept connection could outlive a deploy, or the runtime that drives it.
            .pool_max_idle_per_host(0);
        let client = if direct { builder.no_proxy() } else { builder }
            .build()
            .map_err(|error| explain(url, &error))?;
        clients.insert(route, client.clone());
        Ok(client)
    }
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Fault> {
    // These would let a probe write a second request of its own into the first one's body.
    let frames_body = |name: &HeaderName| {
        [
            http::header::CONTENT_LENGTH,
            http::header::TRANSFER_ENCODING,
        ]
        .contains(name)
    };
    let header = HeaderName::try_from(name)
        .ok()
        .filter(|name| !frames_body(name))
        .zip(HeaderValue::from_bytes(value.as_bytes()).ok());
    header.ok_or_else(|| {
        Fault::Invalid(format!(
            "the header {name:?} cannot be sent with that name and value"
        ))
    })
}

fn secrets(grants: &Grants) -> Result<Vec<(&String, String)>, Fault> {
    let value = |(header, variable)| match std::env::var(variable) {
        Ok(value) if !value.trim().is_empty() => Ok((header, value.trim().to_owned())),
        _ => Err(Fault::Unavailable(format!(
            "`secret_headers` needs ${variable}, which is not set; export it"
        ))),
    };
    grants
        .secret_headers
        .iter()
        .map(|(header, variable): (_, &String)| value((header, variable)))
        .collect()
}

/// A server may echo a secret, or just its token after `Bearer`, plainly or in a URL or JSON.
fn scrubber(secrets: &[(&String, String)]) -> impl Fn(Vec<u8>) -> Vec<u8> {
    let parts = secrets
        .iter()
        .flat_map(|(_, value)| {
            [
                Some(value.as_str()),
                value.rsplit(' ').next().filter(|token| token.len() >= 6),
            ]
        })
        .flatten();
    let spellings = |c: char| match c {
        c if c.is_ascii_alphanumeric() || !c.is_ascii() => regex::escape(&c.to_string()),
        ' ' => r"(?: |\+|%20)".into(),
        c => format!(
            r"(?:\\?{}|(?i:%{1:02x}|\\u{1:04x}))",
            regex::escape(&c.to_string()),
            c as u8
        ),
    };
    let pattern = parts
        .map(|part| part.chars().map(spellings).collect::<String>())
        .collect::<Vec<_>>()
        .join("|");
    let regex = (!pattern.is_empty()).then(|| {
        regex::bytes::RegexBuilder::new(&pattern)
            .size_limit(usize::MAX)
            .build()
            .expect("escaped text is a valid regex")
    });
    move |bytes| {
        regex
            .as_ref()
            .map(|regex| regex.replace_all(&bytes, &b"REDACTED"[..]).into_owned())
            .unwrap_or(bytes)
    }
}

fn explain(url: &Url, error: &reqwest::Error) -> Fault {
    let cause = std::iter::successors(Some(error as &dyn Error), |&error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default();
    Fault::Unavailable(match error {
        _ if cause.contains("certificate") => {
            format!(
                "{url} has a certificate that is not trusted ({cause}); for a private CA, set `ca_file`"
            )
        }
        _ if error.is_body() || error.is_decode() => {
            format!("the body of {url} is cut short or damaged ({cause})")
        }
        _ => format!("no answer from {url} ({cause}); check that the server is up, or add `retry`"),
    })
}
