//! HTTP with a registry: its address, its redirects, logging in, and its refusals.

use std::{collections::BTreeMap, error::Error as _, time::Duration};

use bytes::Bytes;
use http::{HeaderName, Method, StatusCode, header};
use reqwest::{Client, Response};
use serde_json::Value;
use url::Url;

use super::auth::{self, Challenge, Login};
use crate::{
    Error, Result,
    error::{SystemContext, require},
    probe::Reference,
    system::{
        http::{USER_AGENT, client_builder, root_cause},
        task::blocking,
        tls,
    },
    text::{
        self,
        units::show_size,
        url::{is_loopback, origin},
    },
};

const MAX_REDIRECTS: usize = 5;
/// Of a token, or of an error's words.
const MAX_ANSWER: u64 = 1 << 20;
/// A download that brings nothing for this long is given up.
const MAX_SILENCE: Duration = Duration::from_secs(30);

/// A request that can be sent again, after a login or to another place.
#[derive(Clone)]
pub(super) struct Call {
    method: Method,
    url: Url,
    headers: Vec<(HeaderName, String)>,
    body: Bytes,
}

impl Call {
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            headers: Vec::new(),
            body: Bytes::new(),
        }
    }

    pub fn header(mut self, name: HeaderName, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn body(self, media_type: &str, body: Bytes) -> Self {
        Self {
            body,
            ..self.header(header::CONTENT_TYPE, media_type)
        }
    }
}

pub(super) struct Session {
    /// As the user wrote it.
    registry: String,
    /// The repository's, with a `/` at its end.
    base: Url,
    scope: String,
    /// By origin.
    clients: BTreeMap<String, Client>,
    login: Option<Login>,
    /// It goes to the registry's own origin, and to no other.
    authorization: Option<String>,
}

impl Session {
    pub fn new(reference: &Reference, actions: &str) -> Result<Self> {
        let Reference {
            registry,
            repository,
            ..
        } = reference;
        let host = if registry == "docker.io" {
            "registry-1.docker.io"
        } else {
            registry
        };
        let mut base =
            Url::parse(&format!("https://{host}/v2/{repository}/")).map_err(|error| {
                Error::Usage(format!("{registry} is no registry's address: {error}"))
            })?;
        if is_loopback(&base) {
            base = Url::parse(&format!("http://{host}/v2/{repository}/")).unwrap_or(base);
        }
        Ok(Self {
            registry: registry.clone(),
            base,
            scope: format!("repository:{repository}:{actions}"),
            clients: BTreeMap::new(),
            login: None,
            authorization: None,
        })
    }

    pub fn url(&self, path: &str) -> Result<Url> {
        self.resolve(&self.base, path)
    }

    pub fn location(&self, response: &Response) -> Result<Url> {
        let location = response.headers().get(header::LOCATION);
        let location = location.and_then(|value| value.to_str().ok());
        let location = location.ok_or_else(|| {
            Error::Refused(format!("{} names no place to go on at", self.registry))
        })?;
        self.resolve(response.url(), location)
    }

    fn resolve(&self, from: &Url, to: &str) -> Result<Url> {
        match from.join(to) {
            Ok(url) if self.may_go_to(&url) => Ok(url),
            other => Err(Error::Refused(format!(
                "{} points to {}, and donegate follows it only to HTTPS, or within loopback",
                self.registry,
                other.as_ref().map_or("no URL".into(), origin)
            ))),
        }
    }

    /// Only a registry on loopback may send us there, and only there do we go without TLS.
    fn may_go_to(&self, url: &Url) -> bool {
        if is_loopback(url) {
            is_loopback(&self.base) && matches!(url.scheme(), "http" | "https")
        } else {
            url.scheme() == "https"
        }
    }

    /// Logs in when it is asked to, and follows redirects.
    pub async fn send(&mut self, call: &Call) -> Result<Response> {
        let mut call = call.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut response = self.send_once(&call).await?;
            if response.status() == StatusCode::UNAUTHORIZED
                && self.is_own(&call.url)
                && let Some(challenge) = Challenge::of(response.headers())
            {
                self.log_in(challenge).await?;
                response = self.send_once(&call).await?;
            }
            if !response.status().is_redirection() {
                return Ok(response);
            }
            call.url = self.location(&response)?;
        }
        Err(Error::Refused(format!(
            "{} redirects more than {MAX_REDIRECTS} times",
            self.registry
        )))
    }

    /// For a call that must succeed.
    pub async fn ask(&mut self, call: &Call) -> Result<Response> {
        let response = self.send(call).await?;
        self.accepted(response).await
    }

    /// The response, if it is a success.
    pub async fn accepted(&self, response: Response) -> Result<Response> {
        let (registry, status) = (&self.registry, response.status());
        if status.is_success() {
            return Ok(response);
        }
        let body = read_within(response, MAX_ANSWER, registry)
            .await
            .unwrap_or_default();
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        let answer = match json["errors"][0]["message"].as_str() {
            Some(words) => format!("{status} ({})", text::one_line(&text::clean(words, 200))),
            None => status.to_string(),
        };
        match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(Error::Refused(format!(
                "{registry} answers {answer}, {}; run `docker login {registry}`",
                self.login
                    .as_ref()
                    .map_or("and asks for no login".into(), Login::describe)
            ))),
            _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                Err(format!("it answers {answer}; try again later"))
                    .system_context(format_args!("use {registry}"))
            }
            _ => Err(Error::Refused(format!("{registry} answers {answer}"))),
        }
    }

    async fn log_in(&mut self, challenge: Challenge) -> Result<()> {
        let login = match self.login.take() {
            Some(login) => login,
            // Docker files its own registry under this name.
            None if self.registry == "docker.io" => {
                blocking(|| Login::find("https://index.docker.io/v1/")).await
            }
            None => {
                let registry = self.registry.clone();
                blocking(move || Login::find(&registry)).await
            }
        };
        let Challenge::Bearer { realm, service } = challenge else {
            self.authorization = self.login.insert(login).basic();
            return Ok(());
        };
        self.authorization = None;
        let realm = self.resolve(&self.base, &realm)?;
        let call = self
            .login
            .insert(login)
            .token_request(realm, service.as_deref(), &self.scope);
        let response = self.send_once(&call).await?;
        let answer = read_within(self.accepted(response).await?, MAX_ANSWER, "the token").await?;
        self.authorization = auth::bearer(&answer);
        require!(
            self.authorization.is_some(),
            "the login for {} gives no token",
            self.registry
        );
        Ok(())
    }

    async fn send_once(&mut self, call: &Call) -> Result<Response> {
        let mut request = self
            .client(&call.url)?
            .request(call.method.clone(), call.url.clone());
        for (name, value) in &call.headers {
            request = request.header(name, value);
        }
        if let Some(authorization) = &self.authorization
            && self.is_own(&call.url)
        {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        if [Method::POST, Method::PUT].contains(&call.method) {
            request = request
                .header(header::CONTENT_LENGTH, call.body.len())
                .body(call.body.clone());
        }
        request
            .send()
            .await
            .map_err(|error| unreachable(&call.url, &error))
    }

    fn client(&mut self, url: &Url) -> Result<&Client> {
        let origin = origin(url);
        if !self.clients.contains_key(&origin) {
            let tls = tls::config(url.scheme() == "https", None).system_context("set up TLS")?;
            let client = client_builder(url, tls).user_agent(USER_AGENT).build();
            self.clients
                .insert(origin.clone(), client.system_context("set up HTTP")?);
        }
        Ok(&self.clients[&origin])
    }

    fn is_own(&self, url: &Url) -> bool {
        url.origin() == self.base.origin()
    }
}

/// Refuses a longer body as soon as that shows.
pub(super) async fn read_within(mut response: Response, max: u64, what: &str) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let chunk = tokio::time::timeout(MAX_SILENCE, response.chunk()).await;
        let chunk = chunk
            .map_err(|_| "the registry has fallen silent")
            .system_context(format_args!("fetch {what}"))?;
        let Some(chunk) = chunk.map_err(|error| unreachable(response.url(), &error))? else {
            return Ok(body);
        };
        body.extend_from_slice(&chunk);
        require!(
            body.len() as u64 <= max,
            "{what} is over the limit of {}",
            show_size(max)
        );
    }
}

/// The rest of a URL can hold a signed token.
fn unreachable(url: &Url, error: &reqwest::Error) -> Error {
    let cause = error.source().map(root_cause);
    let advice = match url.scheme() {
        "https" => {
            "a registry that is not on loopback must be up, and speak HTTPS with a certificate that this machine trusts"
        }
        _ => "see that the registry is up",
    };
    Error::System {
        action: format!("reach {}", origin(url)),
        cause: format!(
            "{}; {advice}",
            cause.map_or("it gave no answer".into(), ToString::to_string)
        ),
    }
}
