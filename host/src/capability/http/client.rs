//! HTTP clients, and what their errors mean for a check.

use std::{collections::HashMap, sync::Mutex};

use http::{HeaderMap, header};
use reqwest::Client;
use url::Url;

use super::{
    grants::Reach,
    public::{self, NotPublic},
};
use crate::{
    record::{Digest, request::Fault},
    system::{
        http::{USER_AGENT, client_builder, root_cause},
        task::lock,
        tls,
    },
    text::url::{is_loopback, origin},
};

/// Clients are made on first use: loading the system's roots takes milliseconds.
#[derive(Default)]
pub(crate) struct Clients(Mutex<HashMap<Route, Client>>);

#[derive(PartialEq, Eq, Hash)]
struct Route {
    reach: Reach,
    /// The host, if it is reached without a proxy.
    loopback: Option<String>,
    /// HTTP/2 has no place for a `Host` that differs from the URL's.
    sets_host: bool,
    /// False where TLS cannot come up, not even with a proxy.
    needs_roots: bool,
    extra_roots: Option<Digest>,
}

impl Clients {
    pub(super) fn get(
        &self,
        url: &Url,
        reach: Reach,
        headers: &HeaderMap,
        extra_roots: Option<&[u8]>,
    ) -> Result<Client, Fault> {
        let direct = is_loopback(url);
        let route = Route {
            reach,
            loopback: url.host_str().filter(|_| direct).map(Into::into),
            sets_host: headers.contains_key(header::HOST),
            needs_roots: url.scheme() == "https" || !direct && has_tls_proxy(),
            extra_roots: extra_roots.map(Digest::of),
        };
        let mut clients = lock(&self.0);
        if let Some(client) = clients.get(&route) {
            return Ok(client.clone());
        }
        let mut tls = tls::config(route.needs_roots, extra_roots).map_err(Fault::Unavailable)?;
        if !route.sets_host {
            tls.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        }
        let builder = match reach {
            Reach::Any => client_builder(url, tls),
            Reach::Public => public::restrict(client_builder(url, tls)),
        };
        let client = builder
            .user_agent(USER_AGENT)
            // A kept connection could outlive a deploy, or the runtime that drives it.
            .pool_max_idle_per_host(0)
            .build()
            .map_err(|error| explain(url, &error))?;
        clients.insert(route, client.clone());
        Ok(client)
    }
}

fn has_tls_proxy() -> bool {
    std::env::vars_os().any(|(name, value)| {
        name.to_string_lossy().to_lowercase().ends_with("_proxy")
            && value.to_string_lossy().starts_with("https:")
    })
}

pub(in crate::capability) fn explain(url: &Url, error: &reqwest::Error) -> Fault {
    let cause = root_cause(error);
    if cause.is::<NotPublic>() {
        return Fault::Denied(format!(
            "the check may not reach {url}: {cause}; if it should, add {:?} to `allow.http`",
            origin(url)
        ));
    }
    let is_untrusted = matches!(
        cause.downcast_ref(),
        Some(rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented)
    );
    Fault::Unavailable(if is_untrusted {
        format!(
            "{url} has a certificate that is not trusted ({cause}); for a private CA, set `ca_file`"
        )
    } else if error.is_body() || error.is_decode() {
        format!("the body of {url} is cut short or damaged ({cause})")
    } else {
        format!("no answer from {url} ({cause}); check that the server is up, or add `retry`")
    })
}
