//! Asking an LFS server, by its batch API. git-lfs itself can only tell by downloading.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use reqwest::{Client, Proxy, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::Object;
use crate::{
    capability::{
        git::{remote::Remote, repository::Setting},
        http::{explain, receive},
    },
    record::request::Fault,
    system::{http::client_builder, tls},
    text::base64,
};

/// What git-lfs sends at once, and what servers take.
const BATCH: usize = 100;
const MAX_ANSWER: u64 = 16 << 20;
const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";

/// As `git-lfs-authenticate` gives it.
#[derive(Deserialize)]
struct Endpoint {
    href: String,
    #[serde(default)]
    header: BTreeMap<String, String>,
}

struct Server<'a> {
    remote: &'a Remote<'a>,
    client: Client,
    url: Url,
    headers: BTreeMap<String, String>,
}

/// The ids of those objects that the server offers. `is_endpoint` if the remote's URL is the API's.
pub(super) async fn present(
    remote: &Remote<'_>,
    objects: &[Object],
    is_endpoint: bool,
) -> Result<BTreeSet<String>, Fault> {
    let answer = ask_all(remote, objects, is_endpoint).await;
    answer.map_err(|why| {
        let name = &remote.address.name;
        Fault::Unavailable(format!(
            "cannot ask {name} for its LFS objects: {why}; `lfs = false` leaves them out"
        ))
    })
}

async fn ask_all(
    remote: &Remote<'_>,
    objects: &[Object],
    is_endpoint: bool,
) -> Result<BTreeSet<String>, Fault> {
    let mut server = Server::new(remote, endpoint(remote, is_endpoint).await?).await?;
    let mut present = BTreeSet::new();
    for batch in objects.chunks(BATCH) {
        let answer = server.ask(batch).await?;
        for object in answer["objects"].as_array().into_iter().flatten() {
            if is_offered(object)
                && let Some(oid) = object["oid"].as_str()
            {
                present.insert(oid.to_owned());
            }
        }
    }
    Ok(present)
}

fn is_offered(object: &Value) -> bool {
    object["actions"]["download"].is_object() && object["error"].is_null()
}

async fn endpoint(remote: &Remote<'_>, is_endpoint: bool) -> Result<Endpoint, Fault> {
    let url = remote.address.rewritten.trim_end_matches('/');
    if url.starts_with("http://") || url.starts_with("https://") {
        let href = if is_endpoint {
            url.into()
        } else {
            format!("{}.git/info/lfs", url.strip_suffix(".git").unwrap_or(url))
        };
        return Ok(Endpoint {
            href,
            header: BTreeMap::new(),
        });
    }
    let mut ssh = Vec::new();
    let (host, path) = match url
        .strip_prefix("ssh://")
        .and_then(|rest| rest.split_once('/'))
    {
        Some((authority, path)) => {
            let (host, port) = authority.rsplit_once(':').unwrap_or((authority, ""));
            if !port.is_empty() {
                ssh.extend(["-p", port]);
            }
            (host, format!("/{path}"))
        }
        None => url
            .split_once(':')
            .map(|(host, path)| (host, path.into()))
            .unwrap_or_default(),
    };
    let path = shlex::try_quote(&path).map_err(unavailable)?;
    let command = format!("git-lfs-authenticate {path} download");
    ssh.extend(["--", host, &command]);
    serde_json::from_str(&remote.ssh(&ssh).await?).map_err(unavailable)
}

impl<'a> Server<'a> {
    /// With the `http` settings that git has for its URL.
    async fn new(remote: &'a Remote<'a>, endpoint: Endpoint) -> Result<Self, Fault> {
        let url = format!("{}/objects/batch", endpoint.href.trim_end_matches('/'));
        let mut url = Url::parse(&url).map_err(unavailable)?;
        let mut headers = endpoint.header;
        if let Some(password) = url.password() {
            let plain = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
            headers.insert(
                "Authorization".into(),
                basic(&plain(url.username()), &plain(password)),
            );
        }
        let _ = url.set_password(None);
        let _ = url.set_username("");

        let git = remote.git(Path::new("/dev/null"))?;
        let listing = git
            .run(&["config", "-z", "--get-urlmatch", "http", url.as_str()])
            .await?
            .stdout;
        let settings = listing
            .split_terminator('\0')
            .map(|entry| Setting::parse("", entry));
        let settings: BTreeMap<String, String> = settings
            .map(|setting| (setting.key, setting.value))
            .collect();
        if let Some((name, value)) = settings
            .get("http.extraheader")
            .and_then(|line| line.split_once(':'))
        {
            headers.insert(name.into(), value.trim().into());
        }
        let roots = std::env::var("GIT_SSL_CAINFO")
            .ok()
            .or_else(|| settings.get("http.sslcainfo").cloned());
        let roots = roots.map(fs::read).transpose().map_err(unavailable)?;
        let tls = tls::config(url.scheme() == "https", roots.as_deref()).map_err(unavailable)?;
        let mut client = client_builder(&url, tls).user_agent("git-lfs (donegate)");
        if let Some(proxy) = settings.get("http.proxy").filter(|proxy| !proxy.is_empty()) {
            client = client.proxy(Proxy::all(proxy).map_err(unavailable)?);
        }
        Ok(Self {
            remote,
            client: client.build().map_err(unavailable)?,
            url,
            headers,
        })
    }

    async fn ask(&mut self, objects: &[Object]) -> Result<Value, Fault> {
        let mut response = self.post(objects).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.headers
                .insert("Authorization".into(), self.credentials().await?);
            response = self.post(objects).await?;
        }
        if !response.status().is_success() {
            return Err(unavailable(format_args!(
                "{} answered {}",
                self.url,
                response.status()
            )));
        }
        serde_json::from_slice(&receive(&mut response, &self.url, MAX_ANSWER).await?)
            .map_err(unavailable)
    }

    async fn post(&self, objects: &[Object]) -> Result<reqwest::Response, Fault> {
        let mut request = self
            .client
            .post(self.url.clone())
            .header("Accept", MEDIA_TYPE)
            .header("Content-Type", MEDIA_TYPE);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let batch = json!({ "operation": "download", "transfers": ["basic"], "objects": objects });
        request
            .body(batch.to_string())
            .send()
            .await
            .map_err(|error| explain(&self.url, &error))
    }

    /// From the user's own helpers, for the repository's URL.
    async fn credentials(&self) -> Result<String, Fault> {
        let url = self
            .url
            .as_str()
            .split("/info/lfs/")
            .next()
            .unwrap_or_default();
        let git = self
            .remote
            .git(Path::new("/dev/null"))?
            .input(&format!("url={url}\n\n"))?;
        let answer = git.output(&["credential", "fill"]).await?;
        let field = |name| {
            answer
                .lines()
                .find_map(|line| line.strip_prefix(name))
                .unwrap_or_default()
        };
        Ok(basic(field("username="), field("password=")))
    }
}

fn basic(user: &str, password: &str) -> String {
    format!(
        "Basic {}",
        base64::encode(format!("{user}:{password}").as_bytes())
    )
}

fn unavailable(why: impl std::fmt::Display) -> Fault {
    Fault::Unavailable(why.to_string())
}
