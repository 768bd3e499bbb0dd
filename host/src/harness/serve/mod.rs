//! The HTTP server: the set-up in which the agent never holds the key.

mod listen;
mod metrics;
mod routes;

use std::{collections::BTreeMap, fs, path::PathBuf, sync::Arc};

use tokio::sync::Semaphore;

pub(crate) use self::listen::Listener;
use self::metrics::Metrics;
use crate::{
    Cancel, Error, Gate, Result,
    error::SystemContext,
    record::Digest,
    system::{file, random},
};

pub(crate) struct Settings {
    /// The path of each contract to serve.
    pub contracts: Vec<crate::ContractPath>,
    pub token: Option<String>,
    pub max_running: usize,
    pub max_waiting: usize,
}

pub(crate) struct App {
    gate: Gate,
    /// From name to path.
    contracts: BTreeMap<String, crate::ContractPath>,
    token: Option<Digest>,
    /// A tick takes a place while it waits or runs. With none left, it is shed.
    places: Arc<Semaphore>,
    turns: Semaphore,
    capacity: usize,
    cancel: Cancel,
    metrics: Metrics,
}

impl App {
    /// Loads every probe now, so that a mistake shows at the start and no request waits for a
    /// compile. `gate` is the server's own, or a clone that shows progress.
    pub async fn warm(&self, gate: &Gate) -> Result<()> {
        for path in self.contracts.values() {
            let approved = gate.approved(path)?;
            approved.verify()?;
            gate.propose(approved.contract(), approved.vars().clone())
                .await?;
        }
        Ok(())
    }

    pub fn new(gate: Gate, settings: Settings) -> Result<Arc<Self>> {
        let mut contracts = BTreeMap::new();
        for path in settings.contracts {
            let approved = gate.approved(&path).map_err(|error| {
                Error::Usage(format!(
                    "{error}, by running `donegate approve` as the server's user"
                ))
            })?;

            if let Some(other) = contracts.insert(approved.contract().name().to_owned(), path) {
                return Err(Error::Usage(format!(
                    "two contracts are named `{}`, one of them {other}; give each its own `name`",
                    approved.contract().name()
                )));
            }
        }
        let capacity = settings.max_running + settings.max_waiting;
        Ok(Arc::new(Self {
            gate,
            contracts,
            token: settings.token.map(Digest::of),
            places: Arc::new(Semaphore::new(capacity)),
            turns: Semaphore::new(settings.max_running),
            capacity,
            cancel: Cancel::new(),
            metrics: Metrics::default(),
        }))
    }
}

/// The file with the server's own token, which is made on first use.
pub(crate) fn own_token_file(gate: &Gate) -> Result<PathBuf> {
    let (path, token) = (
        gate.state().keys().join("serve.token"),
        hex::encode(random::<32>()?),
    );
    file::create_once(&path, |draft| fs::write(draft, token + "\n"))
        .system_context(format_args!("write {}", path.display()))?;
    Ok(path)
}
