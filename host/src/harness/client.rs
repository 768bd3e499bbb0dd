//! Asking `donegate serve` for a tick, and believing only what its pinned key has signed.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Contract, Error, PublicKey, Result, Tick, Verifier,
    error::{SystemContext, require},
    system::{random, tls},
    text::{
        self,
        url::{is_loopback, parse_url},
    },
};

const MAX_ANSWER: usize = 256 << 20;

#[derive(Clone)]
pub(crate) struct Server {
    /// A URL, or `unix:` and a path.
    pub address: String,
    pub key: PublicKey,
    pub token: Option<String>,
    /// The contract to ask for, in place of the local one's name.
    pub name: Option<String>,
}

#[derive(Deserialize)]
struct Registered {
    name: String,
    sha256: crate::record::Fingerprint,
    open_vars: Vec<String>,
}

impl Server {
    /// `offered` are values to send only where the contract has a use for them.
    pub async fn tick(
        &self,
        local: Option<&Contract>,
        mut vars: BTreeMap<String, String>,
        offered: BTreeMap<String, String>,
        nonce: Option<String>,
    ) -> Result<Tick> {
        let registered: Vec<Registered> = self.call("/v1/contracts", None).await?;
        let wanted = self.name.as_deref().or(local.map(Contract::name));
        let contract = match (wanted, registered.as_slice()) {
            (None, [only]) => only,
            _ => registered.iter().find(|contract| Some(contract.name.as_str()) == wanted).ok_or_else(|| {
                let hint =
                    text::suggest(wanted.unwrap_or_default(), registered.iter().map(|contract| contract.name.as_str()));
                Error::Usage(format!("the server does not have this contract, or it has changed since its approval; restore it. For another, pass --name: {hint}"))
            })?,
        };
        let local = local.filter(|_| self.name.is_none());
        if let Some(local) = local {
            require!(
                local.fingerprint() == contract.sha256,
                "{} is not the contract that the server has approved as `{}`; restore it",
                local.path(),
                contract.name
            );
        }
        vars.extend(
            offered
                .into_iter()
                .filter(|(name, _)| contract.open_vars.contains(name)),
        );
        let nonce = nonce.map_or_else(|| random::<16>().map(hex::encode), Ok)?;
        let answer: Value = self
            .call(
                "/v1/ticks",
                Some(json!({ "contract": contract.name, "vars": vars, "nonce": nonce })),
            )
            .await?;

        let verifier = vars.into_iter().fold(
            Verifier::new([self.key.clone()]).nonce(nonce),
            |verifier, (name, value)| verifier.var(name, value),
        );
        let tick = verifier
            .open(answer["receipt"].as_str().unwrap_or_default())
            .map_err(|error| {
                Error::Refused(format!("the server's answer does not verify: {error}"))
            })?;
        require!(
            tick.contract() == contract.name && tick.record.contract.fingerprint == contract.sha256,
            "the server answered for another contract"
        );
        Ok(tick)
    }

    async fn call<T: DeserializeOwned>(&self, route: &str, body: Option<Value>) -> Result<T> {
        let socket = self
            .address
            .strip_prefix("unix:")
            .map(|path| path.strip_prefix("//").unwrap_or(path));
        let base = if socket.is_some() {
            "http://localhost"
        } else {
            self.address.trim_end_matches('/')
        };
        let url = parse_url(&format!("{base}{route}"))
            .map_err(|why| Error::Usage(format!("--server takes a URL or unix:PATH: {why}")))?;
        let action = format!("get a verdict from {}", self.address);
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(
                tls::config(url.scheme() == "https", None).system_context(&action)?,
            )
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10));
        if is_loopback(&url) {
            builder = builder.no_proxy();
        }
        if let Some(path) = socket {
            builder = builder.unix_socket(path);
        }
        let client = builder.build().system_context(&action)?;
        let mut request = body.map_or_else(
            || client.get(url.clone()),
            |body| client.post(url.clone()).json(&body),
        );
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }

        let fetch = async {
            let (mut response, mut bytes) = (request.send().await?, Vec::new());
            while let Some(chunk) = response.chunk().await?.filter(|_| bytes.len() < MAX_ANSWER) {
                bytes.extend(chunk);
            }
            anyhow::Ok((response.status(), bytes))
        };
        let (status, bytes) = fetch.await.system_context(&action)?;
        if status.is_success() {
            return serde_json::from_slice(&bytes).system_context(&action);
        }
        let said = serde_json::from_slice::<Value>(&bytes).unwrap_or_default();
        let why = format!(
            "the server says {status}: {}",
            text::one_line(said["error"].as_str().unwrap_or_default())
        );
        if status.is_client_error() {
            Err(Error::Usage(why))
        } else {
            Err(why).system_context(&action)
        }
    }
}
