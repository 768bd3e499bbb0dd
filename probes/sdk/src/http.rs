//! Making HTTP requests, under the `http` grant.
//!
//! ```no_run
//! use donegate_probe::http::{self, Request};
//!
//! let response = http::send(&Request::get("https://blog.example/feed.xml"))?;
//! let is_feed = response.header("content-type").is_some_and(|kind| kind.contains("xml"));
//! # Ok::<(), donegate_probe::Error>(())
//! ```

pub use crate::{
    bindings::donegate::probe::http::{Header, Request, Response},
    host::http::{allowed, send, send_all},
};

impl Request {
    /// A GET that keeps the response body.
    pub fn get(url: &str) -> Self {
        Self {
            method: "GET".into(),
            url: url.into(),
            headers: Vec::new(),
            body: Vec::new(),
            keep_body: true,
            ca_file: None,
        }
    }
}

impl Response {
    /// The value of a header, in any letter case. Repeats are joined by commas.
    pub fn header(&self, name: &str) -> Option<String> {
        let named = self.headers.iter().filter(|header| header.name.eq_ignore_ascii_case(name));
        let values: Vec<&str> = named.map(|header| header.value.as_str()).collect();
        (!values.is_empty()).then(|| values.join(", "))
    }
}
