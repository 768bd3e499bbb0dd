//! Asking `donegate serve` for a tick, and believing only what its pinned key has signed.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use reqwest::{RequestBuilder, StatusCode};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use url::Url;

use crate::{
    Contract, Error, Gate, PublicKey, Result, Tick, Verifier,
    error::{SystemContext, require},
    record::Fingerprint,
    system::{WorkTree, host_name, http::client_builder, random, tls},
    text::{self, url::parse_url},
    turn::Caller,
    work::turn::{has_commit, share_history},
};

const MAX_ANSWER: usize = 256 << 20;
/// For any answer but a tick.
const ANSWER_WAIT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) struct Client {
    /// A URL, or `unix:` and a path.
    pub address: String,
    pub key: PublicKey,
    pub token: Option<String>,
    /// The contract to ask for, in place of the local one's name.
    pub name: Option<String>,
}

/// A contract, as the server lists it.
#[derive(Deserialize)]
struct Registered {
    name: String,
    #[serde(rename = "sha256")]
    fingerprint: Fingerprint,
    open_vars: Vec<String>,
    /// Both are `None` from a server of release 0.1.0.
    root: Option<PathBuf>,
    host: Option<String>,
}

impl Client {
    /// `folders` are where the work is. `offered` are values to send only where the contract
    /// has a use for them.
    pub async fn tick(
        &self,
        folders: &[PathBuf],
        local: Option<&Contract>,
        mut vars: BTreeMap<String, String>,
        offered: BTreeMap<String, String>,
        nonce: Option<String>,
        caller: &Caller,
    ) -> Result<Tick> {
        let registered: Vec<Registered> = self.call("/v1/contracts", None).await?;
        let contract = self.choose(&registered, local)?;
        vars.extend(
            offered
                .into_iter()
                .filter(|(name, _)| contract.open_vars.contains(name)),
        );
        let nonce = match nonce {
            Some(nonce) => nonce,
            None => hex::encode(random::<16>()?),
        };
        let checkout = local.filter(|local| {
            local.fingerprint() == contract.fingerprint && WorkTree::find(local.root()).is_some()
        });
        let mut request = json!({ "contract": contract.name, "vars": vars, "nonce": nonce });
        if let Some(root) = &contract.root {
            request["harness"] = json!(caller.harness);
            request["conversation"] = json!(caller.conversation);
            let is_elsewhere =
                checkout.is_some_and(|local| !is_here(local, root, contract.host.as_ref()));
            request["sign_files"] = is_elsewhere.into();
        }
        let answer: Value = tokio::select! {
            answer = self.call("/v1/ticks", Some(request)) => answer?,
            silence = self.falls_silent() => return Err(silence),
        };

        let mut verifier = Verifier::new([self.key.clone()]).nonce(nonce);
        for (name, value) in vars {
            verifier = verifier.var(name, value);
        }
        let tick = verifier
            .open(answer["receipt"].as_str().unwrap_or_default())
            .map_err(|error| {
                Error::Refused(format!("the server's answer does not verify: {error}"))
            })?;
        let signed = &tick.record.contract;
        require!(
            signed.name == contract.name && signed.fingerprint == contract.fingerprint,
            "the server answered for another contract"
        );
        match checkout {
            Some(local) => require_same_work(local, &tick).await?,
            None => refuse_other_checkout(folders, &tick).await?,
        }
        if let Some(local) = local {
            require_local_tasks(local, &tick)?;
        }
        Ok(tick)
    }

    /// A tick may take long, so it is the server that must keep answering. One that is shutting
    /// down refuses us, and still finishes its ticks.
    async fn falls_silent(&self) -> Error {
        loop {
            tokio::time::sleep(ANSWER_WAIT).await;
            let asking = self.exchange("/v1/key", None);
            if let Err(silence) = self.in_time(asking).await {
                return silence;
            }
        }
    }

    async fn in_time<T>(&self, asking: impl Future<Output = T>) -> Result<T> {
        let why = format!("it has not answered for {} seconds", ANSWER_WAIT.as_secs());
        let answer = tokio::time::timeout(ANSWER_WAIT, asking).await;
        answer.map_err(|_| why).system_context(self.action())
    }

    /// Succeeds if the server is up, takes the token, and signs with the pinned key.
    pub async fn check_key(&self) -> Result<()> {
        let pem = self.send("/v1/key", None).await?;
        require!(
            PublicKey::from_pem(&String::from_utf8_lossy(&pem))? == self.key,
            "the server has another key than --key, so its answer does not verify"
        );
        Ok(())
    }

    fn choose<'r>(
        &self,
        registered: &'r [Registered],
        local: Option<&Contract>,
    ) -> Result<&'r Registered> {
        let wanted = self.name.as_deref().or(local.map(Contract::name));
        let found = match (wanted, registered) {
            (None, [only]) => Some(only),
            (None, _) => None,
            (Some(name), _) => registered.iter().find(|contract| contract.name == name),
        };
        let Some(contract) = found else {
            let names = registered.iter().map(|contract| contract.name.as_str());
            return Err(Error::Usage(format!(
                "the server does not have this contract, or it has changed since its approval; \
                 restore it. For another, pass --name: {}",
                text::suggest(wanted.unwrap_or_default(), names)
            )));
        };
        if let (None, Some(local)) = (&self.name, local) {
            require!(
                local.fingerprint() == contract.fingerprint,
                "{} is not the contract that the server has approved as `{}`; restore it",
                local.path(),
                contract.name
            );
        }
        Ok(contract)
    }

    async fn call<T: DeserializeOwned>(&self, route: &str, body: Option<Value>) -> Result<T> {
        serde_json::from_slice(&self.send(route, body).await?).system_context(self.action())
    }

    /// A POST if there is a body, and otherwise a GET.
    async fn send(&self, route: &str, body: Option<Value>) -> Result<Vec<u8>> {
        match body {
            Some(_) => self.exchange(route, body).await,
            None => self.in_time(self.exchange(route, None)).await?,
        }
    }

    async fn exchange(&self, route: &str, body: Option<Value>) -> Result<Vec<u8>> {
        let base = match self.socket() {
            Some(_) => "http://localhost",
            None => self.address.trim_end_matches('/'),
        };
        let url = parse_url(&format!("{base}{route}"))
            .map_err(|why| Error::Usage(format!("--server takes a URL or unix:PATH: {why}")))?;
        let client = self.http_client(&url).system_context(self.action())?;
        let mut request = match body {
            Some(body) => client.post(url).json(&body),
            None => client.get(url),
        };
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }

        let (status, bytes) = fetch(request).await.system_context(self.action())?;
        if status.is_success() {
            return Ok(bytes);
        }
        let said = serde_json::from_slice::<Value>(&bytes).unwrap_or_default();
        let said = text::one_line(said["error"].as_str().unwrap_or_default());
        let why = format!("the server says {status}: {said}");
        if status.is_client_error() {
            return Err(Error::Usage(why));
        }
        Err(why).system_context(self.action())
    }

    fn socket(&self) -> Option<&str> {
        let path = self.address.strip_prefix("unix:")?;
        Some(path.strip_prefix("//").unwrap_or(path))
    }

    fn http_client(&self, url: &Url) -> anyhow::Result<reqwest::Client> {
        let tls = tls::config(url.scheme() == "https", None).map_err(anyhow::Error::msg)?;
        let mut builder = client_builder(url, tls);
        if let Some(path) = self.socket() {
            builder = builder.unix_socket(path);
        }
        Ok(builder.build()?)
    }

    pub fn action(&self) -> String {
        format!("get a verdict from {}", self.address)
    }
}

fn is_here(local: &Contract, root: &Path, host: Option<&String>) -> bool {
    local.root() == root && host.is_none_or(|host| *host == host_name())
}

/// A tick of another checkout speaks for this one only if they hold the same files.
async fn require_same_work(local: &Contract, tick: &Tick) -> Result<()> {
    let (root, host) = (&tick.record.root, tick.origin().host.as_ref());
    require!(
        is_here(local, Path::new(root), host)
            || tick.record.files == Some(Gate::open()?.files_digest(local).await?),
        "the server judged {}, whose files are not those of {}; \
         bring the server's checkout up to date, or work in that one",
        text::one_line(root),
        local.root().display()
    );
    Ok(())
}

/// Taking the contract out of a clone must not make the server's tick speak for that.
async fn refuse_other_checkout(folders: &[PathBuf], tick: &Tick) -> Result<()> {
    let served = WorkTree::find(Path::new(&tick.record.root));
    let trees: Vec<WorkTree> = folders
        .iter()
        .filter_map(|folder| WorkTree::find(folder))
        .collect();
    if served.as_ref().is_some_and(|served| trees.contains(served)) {
        return Ok(());
    }
    for tree in &trees {
        let is_same_project = match (&served, &tick.origin().commit) {
            (Some(served), _) => share_history(served, tree).await,
            (None, Some(commit)) => has_commit(tree, commit).await,
            (None, None) => false,
        };
        require!(
            !is_same_project,
            "the work is in {}, which lacks the contract that the server judged \
             in its own checkout; restore it",
            tree.top.display()
        );
    }
    Ok(())
}

/// An `anyhow` error shows its causes, which say more than reqwest's own words.
async fn fetch(request: RequestBuilder) -> anyhow::Result<(StatusCode, Vec<u8>)> {
    let mut response = request.send().await?;
    let mut bytes = Vec::new();
    while bytes.len() < MAX_ANSWER
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend(chunk);
    }
    Ok((response.status(), bytes))
}

/// A server knows only the tasks in its own ledger. A client need not have a state folder, but a
/// ledger that it cannot read may hold a task.
fn require_local_tasks(local: &Contract, tick: &Tick) -> Result<()> {
    let Ok(gate) = Gate::open() else {
        return Ok(());
    };
    for task in gate.tasks()? {
        let has_run = tick.record.tasks.iter().any(|ran| ran.name == task.name());
        require!(
            has_run || task.contract() != local.path() || !task.holds_now(),
            "the server does not know the task `{}`; \
             the user must drop it here, and start it as the server's user",
            task.name()
        );
    }
    Ok(())
}
