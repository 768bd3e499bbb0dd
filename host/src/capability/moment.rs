//! Sharing a look at the files among those who ask at the same point of a tick.

use std::{
    collections::HashMap,
    hash::Hash,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use tokio::sync::OnceCell;

use super::git::{Listing, Repository, Setting};
use crate::{
    record::{Payload, request::Fault},
    system::task::lock,
};

/// It lasts until a command, a check or a retry's wait ends. So checks that start together walk the
/// tree once, and one that has waited for another sees what that wrote.
#[derive(Default)]
pub(super) struct Moment {
    /// These two are by the top of the work tree.
    listings: Shared<PathBuf, Arc<Listing>>,
    settings: Arc<Shared<PathBuf, Vec<Setting>>>,
    /// By folder and patterns.
    pub watches: Shared<(PathBuf, Vec<String>), Payload>,
}

impl Moment {
    /// It keeps git's settings. Only a command writes those, and its own end drops them.
    pub fn after_check(&self) -> Self {
        Self {
            settings: self.settings.clone(),
            ..Self::default()
        }
    }

    pub async fn listing(&self, repository: &Repository) -> Result<Arc<Listing>, Fault> {
        let list = async { repository.listing().await.map(Arc::new) };
        self.listings.get(repository.top.clone(), list).await
    }

    pub async fn settings(&self, repository: &Repository) -> Result<Vec<Setting>, Fault> {
        let top = repository.top.clone();
        self.settings.get(top, repository.settings()).await
    }
}

/// The first to ask does the work, and the others wait for it. If that fails or is stopped, the
/// next one tries.
pub(super) struct Shared<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl<K: Eq + Hash, V: Clone> Shared<K, V> {
    pub async fn get(
        &self,
        key: K,
        work: impl Future<Output = Result<V, Fault>>,
    ) -> Result<V, Fault> {
        let cell = lock(&self.0).entry(key).or_default().clone();
        cell.get_or_try_init(|| work).await.cloned()
    }
}

impl<K, V> Default for Shared<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
