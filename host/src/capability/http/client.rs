//! HTTP clients, and what their errors mean for a check.

use std::{collections::HashMap, error::Error, io, iter, sync::Mutex};

use reqwest::Client;
use url::Url;

use crate::{
    record::{Digest, request::Fault},
    system::{http::client_builder, task::lock, tls},
    text::url::is_loopback,
};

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
    pub(super) fn get(&self, url: &Url, extra_roots: Option<&[u8]>) -> Result<Client, Fault> {
        let direct = is_loopback(url);
        let route = Route {
            direct,
            needs_roots: url.scheme() == "https" || !direct && has_tls_proxy(),
            extra_roots: extra_roots.map(Digest::of),
        };
        let mut clients = lock(&self.0);
        if let Some(client) = clients.get(&route) {
            return Ok(client.clone());
        }
        let tls = tls::config(route.needs_roots, extra_roots).map_err(Fault::Unavailable)?;
        let client = client_builder(url, tls)
            .user_agent(concat!("donegate/", env!("CARGO_PKG_VERSION")))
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

pub(super) fn explain(url: &Url, error: &reqwest::Error) -> Fault {
    let cause = root_cause(error);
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

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>() {
            // Its `source` would skip the error that it wraps.
            Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
            None => error.source(),
        }
    })
    .last()
    .unwrap_or(error)
}
