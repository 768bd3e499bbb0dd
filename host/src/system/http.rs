//! What holds for every HTTP request that we make.

use std::time::Duration;

use reqwest::{Client, ClientBuilder, redirect::Policy};
use rustls::ClientConfig;
use url::Url;

use crate::text::url::is_loopback;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A client for this URL. It follows no redirect, and reaches loopback without a proxy.
pub(crate) fn client_builder(url: &Url, tls: ClientConfig) -> ClientBuilder {
    let builder = Client::builder()
        .tls_backend_preconfigured(tls)
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    if is_loopback(url) {
        builder.no_proxy()
    } else {
        builder
    }
}
