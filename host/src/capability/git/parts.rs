//! What a clone fetches besides a commit: its submodules' commits, and its LFS objects.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;

use super::{Repository, destination::Address, remote::Remote, repository::Setting};
use crate::record::request::{Fault, Parts};

/// A line of `ls-tree`.
pub(super) struct TreeEntry<'a> {
    pub mode: &'a str,
    pub id: &'a str,
    pub path: &'a str,
}

/// A submodule's settings in `.gitmodules`, by their last word.
type Module<'a> = BTreeMap<&'a str, &'a str>;

impl Remote<'_> {
    /// A sentence for each part that a clone would not get.
    pub async fn missing_parts(&self, commit: &str, parts: Parts) -> Result<Vec<String>, Fault> {
        let git = self.repository.git();
        let listing = git
            .output(&["ls-tree", "-r", "-z", "--full-tree", commit])
            .await?;
        let entries: Vec<TreeEntry<'_>> =
            listing.split('\0').filter_map(TreeEntry::parse).collect();
        let mut missing = Vec::new();
        if parts.lfs {
            missing.extend(self.missing_objects(commit, &entries).await?);
        }
        let links: Vec<_> = entries
            .iter()
            .filter(|entry| entry.mode == "160000")
            .collect();
        if parts.submodules && !links.is_empty() {
            let settings = self
                .repository
                .committed_settings(commit, ".gitmodules")
                .await?;
            let modules = modules(&settings);
            for batch in links.chunks(8) {
                let asking = batch
                    .iter()
                    .map(|link| self.missing_submodule(link, modules.get(link.path), parts));
                missing.extend(try_join_all(asking).await?.concat());
            }
        }
        Ok(missing)
    }

    async fn missing_submodule(
        &self,
        link: &TreeEntry<'_>,
        module: Option<&Module<'_>>,
        parts: Parts,
    ) -> Result<Vec<String>, Fault> {
        let TreeEntry { id, path, .. } = link;
        let Some((module, written)) = module.and_then(|module| Some((module, module.get("url")?)))
        else {
            return Ok(vec![format!(
                "{path} is a repository with no URL in .gitmodules; add it with `git submodule add`"
            )]);
        };
        if module.get("update") == Some(&"none") {
            return Ok(Vec::new());
        }
        let checkout = self.repository.nested(path);
        let repository = checkout.as_ref().unwrap_or(self.repository);
        let url = self.relative(written);
        let settings = self.repository.settings().await?;
        let address = Address::new(&settings, &format!("the remote of {path}"), &url);
        let remote = repository.remote_at(address, settings).await?;
        if remote.path().is_some() && self.path().is_none() {
            return Ok(vec![format!(
                "the submodule {path} comes from {url}, which only this machine has; fix .gitmodules"
            )]);
        }
        if !remote.has_commit(id).await? {
            return Ok(vec![format!(
                "the submodule {path} is at {id:.10}, which {} lacks; push from inside it",
                remote.public_url()
            )]);
        }
        // What is not checked out here was not made here.
        if checkout.is_none() || repository.present(&[id]).await?.is_empty() {
            return Ok(Vec::new());
        }
        let inner = Box::pin(remote.missing_parts(id, parts)).await?;
        Ok(inner
            .iter()
            .map(|why| format!("in {path}, {why}"))
            .collect())
    }

    /// A submodule's URL may start from its parent's.
    fn relative(&self, mut url: &str) -> String {
        if !url.starts_with("./") && !url.starts_with("../") {
            return url.into();
        }
        let mut base = format!("{}/", self.location().trim_end_matches('/'));
        while let Some((step @ ("." | ".."), rest)) = url.split_once('/') {
            if step == ".." {
                base.pop();
                base.truncate(base.rfind(['/', ':']).map_or(0, |end| end + 1));
            }
            url = rest;
        }
        base + url
    }
}

impl Repository {
    /// Those of a config file in a commit. None if it has no such file.
    pub(super) async fn committed_settings(
        &self,
        commit: &str,
        file: &str,
    ) -> Result<Vec<Setting>, Fault> {
        let blob = format!("--blob={commit}:{file}");
        let listing = self
            .git()
            .run(&["config", &blob, "--no-includes", "--list", "-z"])
            .await?;
        let entries = listing.stdout.split_terminator('\0');
        Ok(entries
            .map(|entry| Setting::parse("local", entry))
            .collect())
    }
}

impl<'a> TreeEntry<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (head, path) = line.split_once('\t')?;
        Some(Self {
            mode: head.split(' ').next()?,
            id: head.rsplit(' ').next()?,
            path,
        })
    }
}

/// By path.
fn modules(settings: &[Setting]) -> BTreeMap<&str, Module<'_>> {
    let mut by_name: BTreeMap<&str, Module<'_>> = BTreeMap::new();
    for setting in settings {
        if let Some((name, key)) = setting.key.rsplit_once('.') {
            by_name.entry(name).or_default().insert(key, &setting.value);
        }
    }
    let modules = by_name.into_values();
    modules
        .filter_map(|module| Some((*module.get("path")?, module)))
        .collect()
}
