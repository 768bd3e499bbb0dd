//! The HTTP server and its client: the set-up in which the agent never holds the key.

mod client;
mod listen;
mod metrics;
mod refusal;
mod router;
mod routes;
mod token;

use std::{collections::BTreeMap, sync::Arc};

use tokio::sync::Semaphore;

use self::metrics::Metrics;
pub(crate) use self::{
    client::Client,
    listen::Listener,
    token::{own_token_file, read_token},
};
use crate::{Cancel, ContractPath, Error, Gate, Result, record::Digest, system::task::blocking};

/// The contracts that are served, by name.
pub(crate) struct Registry(BTreeMap<String, ContractPath>);

impl Registry {
    /// Loads every probe now, so that a mistake shows at the start and no request
    /// waits for a compile.
    pub async fn load(gate: &Gate, paths: Vec<ContractPath>) -> Result<Self> {
        let mut contracts = BTreeMap::new();
        for path in paths {
            let approved = gate.approved(&path).map_err(|error| {
                Error::Usage(format!(
                    "{error}, by running `donegate approve` as the server's user"
                ))
            })?;
            approved.verify()?;
            gate.propose(approved.contract(), approved.vars().clone())
                .await?;
            let name = approved.contract().name();
            if let Some(other) = contracts.insert(name.to_owned(), path) {
                return Err(Error::Usage(format!(
                    "two contracts are named `{name}`, one of them {other}; \
                     give each its own `name`"
                )));
            }
        }
        Ok(Self(contracts))
    }

    /// With no name, the only one.
    fn find(&self, name: Option<&str>) -> Option<&ContractPath> {
        match name {
            Some(name) => self.0.get(name),
            None if self.0.len() == 1 => self.paths().next(),
            None => None,
        }
    }

    fn has(&self, path: &ContractPath) -> bool {
        self.paths().any(|served| served == path)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    fn paths(&self) -> impl Iterator<Item = &ContractPath> {
        self.0.values()
    }
}

pub(crate) struct Options {
    pub token: Option<String>,
    /// Opens the pages, which `token` then does not.
    pub ui_token: Option<String>,
    pub max_running: u16,
    pub max_waiting: u16,
}

/// What the routes share.
pub(crate) struct App {
    gate: Gate,
    contracts: Registry,
    token: Option<Digest>,
    ui_token: Option<Digest>,
    /// A tick takes a place while it waits or runs. With none left, it is shed.
    places: Arc<Semaphore>,
    /// Of those, the ticks that run.
    running: Semaphore,
    capacity: u32,
    cancel: Cancel,
    metrics: Metrics,
}

impl App {
    pub fn new(gate: Gate, contracts: Registry, options: Options) -> Arc<Self> {
        gate.close_ledger();
        let capacity = u32::from(options.max_running) + u32::from(options.max_waiting);
        Arc::new(Self {
            gate,
            contracts,
            token: options.token.map(Digest::of),
            ui_token: options.ui_token.map(Digest::of),
            places: Arc::new(Semaphore::new(capacity as usize)),
            running: Semaphore::new(options.max_running.into()),
            capacity,
            cancel: Cancel::new(),
            metrics: Metrics::new().expect("the metrics have valid names, each its own"),
        })
    }

    /// Closes the ledger unless more than `own` ticks are in flight. An idle server then has
    /// nothing in SQLite's side files, which a backup would miss and a restore would mix in.
    async fn rest(self: &Arc<Self>, own: usize) {
        if self.places.available_permits() + own >= self.capacity as usize {
            self.blocking(|app| app.gate.close_ledger()).await;
        }
    }

    /// Reads the ledger or a contract on a thread, so that other requests go on.
    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let app = self.clone();
        blocking(move || work(&app)).await
    }
}
