//! Which commits a repository has, and how they descend from each other.

use std::collections::BTreeSet;

use super::{Repository, repository::Setting};
use crate::record::request::Fault;

/// No turn makes more commits than this, and no base is looked for further back.
const MAX_COMMITS: &str = "--max-count=2000";
const USUAL_DEFAULTS: [&str; 2] = ["main", "master"];

impl Repository {
    /// Those of the commits that are here.
    pub async fn present(&self, commits: &[&str]) -> Result<BTreeSet<String>, Fault> {
        let listing = self.rev_list(&["--no-walk"], commits, &[]).await?;
        Ok(listing.into_iter().collect())
    }

    /// What `tips` lead to and `known` do not, the newest first.
    pub async fn between(&self, tips: &[&str], known: &[&str]) -> Result<Vec<String>, Fault> {
        self.rev_list(&["--topo-order", MAX_COMMITS], tips, known)
            .await
    }

    /// Those of the commits that `tip` is, or descends from.
    pub async fn reached(&self, tip: &str, commits: &[&str]) -> Result<BTreeSet<String>, Fault> {
        let mut present = self.present(commits).await?;
        for beyond in self.rev_list(&[], commits, &[tip]).await? {
            present.remove(&beyond);
        }
        Ok(present)
    }

    /// Those of the commits from which none of the others descends.
    pub async fn newest(&self, commits: &[&str]) -> Result<BTreeSet<String>, Fault> {
        if commits.len() < 2 {
            return Ok(commits.iter().map(|&commit| commit.into()).collect());
        }
        let arguments = [&["merge-base", "--independent"], commits].concat();
        Ok(self
            .git()
            .output(&arguments)
            .await?
            .lines()
            .map(Into::into)
            .collect())
    }

    pub async fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>, Fault> {
        let found = self.git().run(&["merge-base", one, other]).await?;
        Ok(found.stdout.lines().next().map(Into::into))
    }

    /// The tip of each branch, by its name here or on a remote. Ours come last.
    #[cfg(feature = "cli")]
    pub async fn branches(&self) -> Result<Vec<(String, String)>, Fault> {
        let arguments = [
            "for-each-ref",
            "--sort=-refname",
            "--format=%(refname) %(objectname)",
            "refs/heads",
            "refs/remotes",
        ];
        let listing = self.git().output(&arguments).await?;
        let branches = listing.lines().filter_map(|line| {
            let (name, tip) = line.split_once(' ')?;
            let on_remote = || Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1);
            Some((
                name.strip_prefix("refs/heads/").or_else(on_remote)?.into(),
                tip.into(),
            ))
        });
        Ok(branches.collect())
    }

    pub async fn has_ancestor(&self, tip: &str, commit: &str) -> Result<bool, Fault> {
        Ok(!self.reached(tip, &[commit]).await?.is_empty())
    }

    /// The commits under any tip that `known` do not lead to.
    #[cfg(feature = "cli")]
    pub async fn since(&self, known: &[String]) -> Result<Vec<String>, Fault> {
        let known: Vec<&str> = known.iter().map(String::as_str).collect();
        self.rev_list(&[MAX_COMMITS, "--branches", "--remotes"], &["HEAD"], &known)
            .await
    }

    /// Whether a first commit of the other's history is here too.
    #[cfg(feature = "cli")]
    pub async fn has_root_of(&self, other: &Self) -> Result<bool, Fault> {
        let roots = other.rev_list(&["--max-parents=0"], &["HEAD"], &[]).await?;
        let roots: Vec<&str> = roots.iter().map(String::as_str).collect();
        Ok(!self.present(&roots).await?.is_empty())
    }

    async fn rev_list(
        &self,
        flags: &[&str],
        tips: &[&str],
        known: &[&str],
    ) -> Result<Vec<String>, Fault> {
        if tips.is_empty() {
            return Ok(Vec::new());
        }
        let known = known.iter().map(|commit| format!("^{commit}\n"));
        let input: String = tips
            .iter()
            .map(|tip| format!("{tip}\n"))
            .chain(known)
            .collect();
        let arguments = [&["rev-list", "--ignore-missing", "--stdin"], flags].concat();
        let listing = self.git().input(&input)?.output(&arguments).await?;
        Ok(listing.lines().map(Into::into).collect())
    }

    /// `origin`, or else the first.
    async fn main_remote(&self) -> Result<Option<String>, Fault> {
        let settings = self.settings().await?;
        let names = settings
            .iter()
            .filter_map(|Setting { key, .. }| key.strip_prefix("remote.")?.strip_suffix(".url"));
        Ok(names.min_by_key(|name| *name != "origin").map(Into::into))
    }

    /// The tip of the remote's default branch, which may not have been fetched.
    /// `None` if the remote does not say in time.
    #[cfg(feature = "cli")]
    pub async fn default_tip(&self, patience: std::time::Duration) -> Option<String> {
        let name = self.main_remote().await.ok()??;
        let remote = self.remote(&name).await.ok()?;
        let asking = tokio::time::timeout(patience, remote.default_branch(&USUAL_DEFAULTS));
        Some(asking.await.ok()?.ok()??.1)
    }

    /// The last commit of the remote's default branch that is here. Anyone can move a
    /// remote-tracking ref, so the remote itself is asked. `None` if there is no such branch,
    /// and `NotFound` if none of it is here.
    pub async fn default_branch(&self) -> Result<Option<String>, Fault> {
        let Some(name) = self.main_remote().await? else {
            return Ok(None);
        };
        let remote = self.remote(&name).await?;
        let Some((branch, tip)) = remote.default_branch(&USUAL_DEFAULTS).await? else {
            return Ok(None);
        };
        if self.present(&[&tip]).await?.contains(&tip) {
            return Ok(Some(tip));
        }
        if let Ok(fetched) = self.resolve(&format!("refs/remotes/{name}/{branch}")).await
            && remote
                .contains(&format!("refs/heads/{branch}"), &tip, &fetched.commit)
                .await?
        {
            return Ok(Some(fetched.commit));
        }
        Err(Fault::NotFound(format!(
            "{branch} of {name} has not been fetched; \
             run `git fetch {name} {branch}`, or set `base`"
        )))
    }

    /// The default branch as it was last fetched, for when the remote is out of reach.
    pub async fn fetched_default_branch(&self) -> Option<String> {
        let name = self.main_remote().await.ok()??;
        for branch in ["HEAD"].into_iter().chain(USUAL_DEFAULTS) {
            if let Ok(found) = self.resolve(&format!("refs/remotes/{name}/{branch}")).await {
                return Some(found.commit);
            }
        }
        None
    }
}
