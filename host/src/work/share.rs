//! Sharing probes through a registry: a signed push, and pulls into the local store.

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use super::trial::{self, Inspection};
use crate::{
    Contract, Error, Result,
    contract::ParsedCheck,
    error::{SystemContext, require},
    probe::{
        Code, ProbeRef, Reference, Shared,
        registry::{About, Artifact, Repository},
        stored,
    },
    record::{Digest, Limits, Locked, Published},
    system::file,
    text::units::show_duration,
    tick::{Runner, tasks},
};

pub(crate) struct Sharing<'a> {
    runner: &'a Runner,
    /// For each transfer.
    timeout: Duration,
}

/// What a reference stands for now.
pub(crate) struct Update {
    pub reference: Reference,
    pub locked: Locked,
    pub probe: Inspection,
    pub change: Change,
    /// What its publisher has signed, if a check names one.
    pub published: Option<Published>,
    /// Of the checks that name it.
    pub mismatches: Vec<String>,
}

pub(crate) enum Change {
    New,
    None,
    /// The same component, under another manifest or signature.
    Repushed,
    /// From another component. It has no inspection if it is gone, or no longer trusted.
    From(Digest, Option<Box<Inspection>>),
}

/// The checks that name one reference.
struct Users<'c> {
    contract: &'c Contract,
    checks: Vec<&'c ParsedCheck>,
}

impl<'a> Sharing<'a> {
    pub fn new(runner: &'a Runner, timeout: Duration) -> Self {
        Self { runner, timeout }
    }

    /// Gives the probe, and its manifest's digest.
    pub async fn push(
        &self,
        probe: ProbeRef,
        to: &Reference,
        limits: Limits,
    ) -> Result<(Inspection, Digest)> {
        let mut repository = Repository::to_push(to)?;
        let code =
            Code::read(&probe, Path::new(""), &self.runner.access.state).map_err(Error::Usage)?;
        let probe = trial::inspect_code(self.runner, &code, limits).await?;
        let statement = Published {
            name: to.name().into(),
            tag: to.tag.clone(),
            sha256: code.digest,
        };
        let about = About {
            name: &probe.name,
            version: &probe.version,
            summary: &probe.summary,
            imports: &probe.imports,
            signature: self.runner.key()?.sign(&statement).envelope(),
        };
        let component = code.bytes().map_err(Error::Refused)?.into_owned();
        let manifest = self
            .in_time(to, repository.push(component.into(), &about))
            .await?;
        Ok((probe, manifest))
    }

    /// For a probe that no contract names yet. Gives its file in the store, and its digest.
    pub async fn pull(&self, reference: &Reference) -> Result<(ProbeRef, Digest)> {
        let Locked { sha256, .. } = self.fetch(reference, None, |_| Ok(())).await?;
        let path = stored(&self.runner.access.state, sha256);
        Ok((ProbeRef::File(path.to_string_lossy().into()), sha256))
    }

    /// Resolves each of the contract's references, and stores what it stands for.
    pub async fn update(&self, contract: &Contract) -> Result<Vec<Update>> {
        let mut updates = Vec::new();
        for (reference, users) in users(contract) {
            let verify = |locked: &Locked| users.verify(reference, locked).map(drop);
            let found = self.fetch(reference, None, verify).await?;
            let (locked, change) = self.compare(reference, found, &users).await;
            let probe = self.inspect(reference, &locked, &users).await?;
            updates.push(Update {
                reference: reference.clone(),
                mismatches: users.mismatches(&probe),
                probe,
                published: users.verify(reference, &locked)?,
                locked,
                change,
            });
        }
        Ok(updates)
    }

    /// Gives what to lock. An entry that still serves is kept, since an approval may pin it.
    async fn compare(
        &self,
        reference: &Reference,
        found: Locked,
        users: &Users<'_>,
    ) -> (Locked, Change) {
        let mut entries = users
            .checks
            .iter()
            .filter_map(|check| check.probe.as_shared()?.locked.as_ref());
        let other = entries.clone().find(|before| before.sha256 != found.sha256);
        let Some(before) = other.or(entries.next()) else {
            return (found, Change::New);
        };
        if before.sha256 != found.sha256 {
            let probe = self.inspect_earlier(reference, before, users).await;
            return (found, Change::From(before.sha256, probe.ok().map(Box::new)));
        }
        let still_serves = *before == found
            || users.verify(reference, before).is_ok()
                && self
                    .fetch(reference, Some(before.manifest), same_as(reference, before))
                    .await
                    .is_ok();
        if still_serves {
            (before.clone(), Change::None)
        } else {
            (found, Change::Repushed)
        }
    }

    /// Stores what is locked, for open tasks too, and asks a registry only for what is missing.
    pub async fn restore(&self, contract: &Contract) -> Result<Vec<(Reference, Digest)>> {
        let contract = tasks::add_current(self.runner, contract)?;
        let mut stored = Vec::new();
        for check in contract.checks() {
            let Some(shared) = check.probe.as_shared() else {
                continue;
            };
            let locked = shared.require_locked(check.path()).map_err(Error::Usage)?;
            let entry = (shared.reference.clone(), locked.sha256);
            if !stored.contains(&entry) {
                let users = Users {
                    contract: &contract,
                    checks: vec![check],
                };
                self.fetch_locked(&shared.reference, locked, &users).await?;
                stored.push(entry);
            }
        }
        Ok(stored)
    }

    async fn inspect_earlier(
        &self,
        reference: &Reference,
        locked: &Locked,
        users: &Users<'_>,
    ) -> Result<Inspection> {
        self.fetch_locked(reference, locked, users).await?;
        self.inspect(reference, locked, users).await
    }

    async fn inspect(
        &self,
        reference: &Reference,
        locked: &Locked,
        users: &Users<'_>,
    ) -> Result<Inspection> {
        let probe = ProbeRef::Shared(Arc::new(Shared {
            reference: reference.clone(),
            locked: Some(locked.clone()),
        }));
        trial::inspect(self.runner, probe, users.limits()).await
    }

    async fn fetch_locked(
        &self,
        reference: &Reference,
        locked: &Locked,
        users: &Users<'_>,
    ) -> Result<()> {
        users.verify(reference, locked)?;
        if self.has(locked.sha256) {
            return Ok(());
        }
        self.fetch(reference, Some(locked.manifest), same_as(reference, locked))
            .await
            .map(drop)
    }

    /// The component is fetched only once `accept` has passed what the manifest says of it.
    async fn fetch(
        &self,
        reference: &Reference,
        manifest: Option<Digest>,
        accept: impl FnOnce(&Locked) -> Result<()>,
    ) -> Result<Locked> {
        let mut repository = Repository::to_pull(reference)?;
        self.in_time(reference, async {
            let artifact = repository.resolve(manifest).await?;
            accept(&artifact.locked)?;
            if !self.has(artifact.locked.sha256) {
                self.store(&artifact, &repository.component(&artifact).await?)?;
            }
            Ok(artifact.locked)
        })
        .await
    }

    fn has(&self, sha256: Digest) -> bool {
        file::digest(&stored(&self.runner.access.state, sha256)).is_ok_and(|found| found == sha256)
    }

    fn store(&self, artifact: &Artifact, component: &[u8]) -> Result<()> {
        let path = stored(&self.runner.access.state, artifact.locked.sha256);
        file::overwrite_private(&path, component)
            .system_context(format_args!("write {}", path.display()))
    }

    async fn in_time<T>(
        &self,
        reference: &Reference,
        transfer: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let late = format!(
            "it took over {}; if the registry is only slow, raise --timeout",
            show_duration(self.timeout)
        );
        let result = tokio::time::timeout(self.timeout, transfer).await;
        result
            .map_err(|_| late)
            .system_context(format_args!("transfer {reference}"))?
    }
}

fn users(contract: &Contract) -> BTreeMap<&Reference, Users<'_>> {
    let mut all = BTreeMap::new();
    for check in contract.checks() {
        if let Some(Shared { reference, .. }) = check.probe.as_shared() {
            let users = all.entry(reference).or_insert(Users {
                contract,
                checks: Vec::new(),
            });
            users.checks.push(check);
        }
    }
    all
}

fn same_as(reference: &Reference, locked: &Locked) -> impl FnOnce(&Locked) -> Result<()> {
    move |found| {
        require!(
            found.sha256 == locked.sha256,
            "the lock has two digests for {reference} that do not belong together; \
             restore it, or run `donegate probe update`"
        );
        Ok(())
    }
}

impl Users<'_> {
    /// What each of them asks of a component before it is compiled.
    fn verify(&self, reference: &Reference, locked: &Locked) -> Result<Option<Published>> {
        let mut published = None;
        for check in &self.checks {
            if let Some(publisher) = &check.publisher {
                published = Some(
                    publisher
                        .verify(reference, locked)
                        .map_err(Error::Refused)?,
                );
            }
            require!(
                check.sha256.is_none_or(|pinned| pinned == locked.sha256),
                "{reference} has the sha256 {}, not the one that `{}` pins; \
                 if you trust these bytes, update the pin",
                locked.sha256,
                check.name
            );
        }
        Ok(published)
    }

    fn mismatches(&self, probe: &Inspection) -> Vec<String> {
        let mut all = Vec::new();
        for check in &self.checks {
            let found = probe.mismatches(&check.options).into_iter();
            all.extend(found.map(|how| format!("the check `{}` {how}", check.name)));
        }
        all
    }

    fn limits(&self) -> Limits {
        let limits = self
            .checks
            .iter()
            .map(|check| self.contract.limits(check, Limits::default()));
        limits.reduce(Limits::widest).unwrap_or_default()
    }
}
