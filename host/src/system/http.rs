//! What holds for every HTTP request that we make.

use std::{
    error::Error,
    io, iter,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use reqwest::{Client, ClientBuilder, redirect::Policy};
use rustls::ClientConfig;
use url::Url;

use crate::text::url::is_loopback;

pub(crate) const USER_AGENT: &str = concat!("donegate/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Port 0 stands for the URL's own.
const LOOPBACK: [SocketAddr; 2] = [
    SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0),
    SocketAddr::new(std::net::IpAddr::V6(Ipv6Addr::LOCALHOST), 0),
];

/// A client for this URL. It follows no redirect, and reaches loopback without a proxy.
pub(crate) fn client_builder(url: &Url, tls: ClientConfig) -> ClientBuilder {
    let builder = Client::builder()
        .tls_backend_preconfigured(tls)
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    match (is_loopback(url), url.domain()) {
        (false, _) => builder,
        (true, None) => builder.no_proxy(),
        // RFC 6761 gives `*.localhost` to loopback, and few resolvers know that.
        (true, Some(name)) => builder.no_proxy().resolve_to_addrs(name, &LOOPBACK),
    }
}

pub(crate) fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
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
