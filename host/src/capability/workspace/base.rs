//! Choosing the base: the newest of the trusted commits that the work is built on.

use std::collections::BTreeSet;

use super::{Anchor, GitStart, History};
use crate::{
    capability::git::{Repository, Trees},
    record::{
        Base, BaseSource,
        request::{Fault, Revision},
    },
};

pub(super) struct Choice<'a> {
    pub history: &'a History,
    pub repository: &'a Repository,
    pub trees: &'a Trees,
    pub head: &'a Revision,
    pub work_tree: &'a str,
    /// The revision that the contract names, for want of a history.
    pub fallback: Option<&'a str>,
}

impl Choice<'_> {
    pub async fn make(&self) -> Result<Base, Fault> {
        let trusted = if self.history.anchors.is_empty() {
            vec![self.first_base().await?]
        } else {
            self.trusted().await?
        };
        let newest = self.repository.newest(&commits(&trusted)).await?;
        // Of two anchors at one commit, the first counts.
        let mut seen = BTreeSet::new();
        let mut chosen = trusted.iter().filter(|anchor| {
            newest.contains(&anchor.commit) && seen.insert(anchor.commit.as_str())
        });
        let first = chosen.next().ok_or_else(|| {
            let why = "no commit that was approved or done is in this repository any more; \
                       fetch it, or ask the user to approve again";
            Fault::Unavailable(why.into())
        })?;
        join(self.trees, first, chosen).await
    }

    /// For a ledger that knows nothing of this contract.
    async fn first_base(&self) -> Result<Anchor, Fault> {
        let (repository, head) = (self.repository, self.head.commit.as_str());
        let (tip, source) = match self.fallback {
            Some(revision) => (self.named(revision).await?, BaseSource::Named),
            None => match self.default_branch().await {
                Ok(Some(tip)) => (tip, BaseSource::Remote),
                Ok(None) => (head.into(), BaseSource::Head),
                Err(Fault::NotFound(why)) => return Err(Fault::Unavailable(why)),
                Err(fault) => {
                    let fetched = repository.fetched_default_branch().await;
                    (fetched.ok_or(fault)?, BaseSource::Remote)
                }
            },
        };
        let shared = repository.merge_base(head, &tip).await?.ok_or_else(|| {
            Fault::Unavailable(format!(
                "HEAD has no commit in common with {tip:.10}, so there is no base; \
                 in a shallow clone, fetch more history"
            ))
        })?;
        Ok(Anchor::new(shared, source))
    }

    async fn named(&self, revision: &str) -> Result<String, Fault> {
        let found = self.repository.resolve(revision).await.map_err(|fault| {
            Fault::Unavailable(format!("`base` is of no use, since {fault}; fetch it"))
        })?;
        Ok(found.commit)
    }

    async fn default_branch(&self) -> Result<Option<String>, Fault> {
        let Some(asked) = &self.history.default_branches else {
            return self.repository.default_branch().await;
        };
        let answer = asked.get(&self.repository.top).cloned();
        answer.unwrap_or_else(|| {
            Err(Fault::NotFound(
                "the repository was made during the tick; check again".into(),
            ))
        })
    }

    /// In the order of preference.
    async fn trusted(&self) -> Result<Vec<Anchor>, Fault> {
        let mut trusted = self.below(&self.head.commit).await?;
        if let Some(start) = &self.history.began
            && let Some(dropped) = self.dropped_since(start).await?
        {
            trusted.extend(self.below(&dropped).await?);
        }
        trusted.extend(self.floor().await?);
        // History that has nothing in common with ours is held to all that we trust.
        if trusted.is_empty() {
            trusted.clone_from(&self.history.anchors);
        }
        let present = self.repository.present(&commits(&trusted)).await?;
        trusted.retain(|anchor| present.contains(&anchor.commit));
        Ok(trusted)
    }

    /// The trusted commits that `tip` is built on.
    async fn below(&self, tip: &str) -> Result<Vec<Anchor>, Fault> {
        let mut anchors = self.history.anchors.clone();
        let reached = self.repository.reached(tip, &commits(&anchors)).await?;
        anchors.retain(|anchor| reached.contains(&anchor.commit));
        if let Some(commit) = self.pulled(tip, &commits(&anchors)).await? {
            anchors.insert(0, Anchor::new(commit, BaseSource::Remote));
        }
        Ok(anchors)
    }

    /// The newest commit beyond `anchors` that is on the remote's default branch, and was
    /// made in no turn.
    async fn pulled(&self, tip: &str, anchors: &[&str]) -> Result<Option<String>, Fault> {
        let Self {
            history,
            repository,
            ..
        } = self;
        if history.is_unwatched {
            return Ok(None);
        }
        let mut candidates = BTreeSet::from_iter(repository.between(&[tip], anchors).await?);
        candidates.retain(|commit| !history.made.contains(commit));
        for turn in &history.open_turns {
            let known: Vec<&str> = turn.known.iter().map(String::as_str).collect();
            for commit in repository.between(&[tip], &known).await? {
                candidates.remove(&commit);
            }
        }
        if candidates.is_empty() {
            return Ok(None);
        }
        // A remote that is out of reach leaves the base where it was.
        let Ok(Some(default)) = self.default_branch().await else {
            return Ok(None);
        };
        let mut shared = repository.merge_base(tip, &default).await?;
        // As in CI with no history: whoever pushed after the named revision may be an agent.
        if let Some((commit, revision)) = shared.as_ref().zip(self.fallback)
            && history.has_other_machines
            && !history.sees_turns
        {
            shared = repository
                .merge_base(commit, &self.named(revision).await?)
                .await?;
        }
        let Some(shared) = shared else {
            return Ok(None);
        };
        let on_default = repository.between(&[&shared], anchors).await?;
        Ok(on_default
            .into_iter()
            .find(|commit| candidates.contains(commit)))
    }

    /// The commit whose tests a turn has shed by moving refs, if it has.
    async fn dropped_since(&self, start: &GitStart) -> Result<Option<String>, Fault> {
        let Self {
            repository, head, ..
        } = self;
        let branch = head.current_branch.as_ref();
        let old_tip = branch.and_then(|branch| start.branches.get(branch));
        let before = old_tip.unwrap_or(&start.head.commit);
        if repository.has_ancestor(&head.commit, before).await? {
            return Ok(None);
        }
        let is_new_branch = branch.is_some() && old_tip.is_none();
        if let Some(fork) = repository.merge_base(&head.commit, before).await?
            && is_new_branch
            && !self.carries_on(before, &fork).await?
        {
            // It may lack the first branch's own work, and none of the default branch's.
            match self.default_branch().await {
                Ok(Some(default)) => return repository.merge_base(before, &default).await,
                _ if start.known.contains(&fork) => return Ok(None),
                _ => {}
            }
        }
        Ok(repository.present(&[before]).await?.pop_first())
    }

    /// Whether the work changes a file that the branch which it has left changed too.
    async fn carries_on(&self, left: &str, fork: &str) -> Result<bool, Fault> {
        let theirs = self.trees.changes(fork, left).await?.into_iter();
        let theirs: BTreeSet<String> = theirs.map(|(path, _)| path).collect();
        let ours = self.trees.changes(fork, self.work_tree).await?;
        Ok(ours.iter().any(|(path, _)| theirs.contains(path)))
    }

    /// Where this branch's base had got to. If we see the turns, only what one of them dropped
    /// is held to: between turns, a person may reset a branch or reuse its name.
    async fn floor(&self) -> Result<Option<Anchor>, Fault> {
        let mut floors = self.history.floors.iter();
        let Some(floor) =
            floors.find(|floor| Some(&floor.branch) == self.head.current_branch.as_ref())
        else {
            return Ok(None);
        };
        let holds = match &floor.used_at {
            _ if !self.history.sees_turns => true,
            Some(commit) => {
                !self
                    .repository
                    .has_ancestor(commit, &floor.anchor.commit)
                    .await?
            }
            None => false,
        };
        Ok(holds.then(|| floor.anchor.clone()))
    }
}

fn commits(anchors: &[Anchor]) -> Vec<&str> {
    anchors
        .iter()
        .map(|anchor| anchor.commit.as_str())
        .collect()
}

/// A branch that has merged the default one has the tests of both. One that conflicts is left out.
async fn join<'a>(
    trees: &Trees,
    first: &Anchor,
    others: impl Iterator<Item = &'a Anchor>,
) -> Result<Base, Fault> {
    let mut joined = with_edits(trees, first).await?;
    let mut merged = Vec::new();
    for other in others {
        if let Some(commit) = trees
            .merge(&joined, &with_edits(trees, other).await?)
            .await?
        {
            joined = commit;
            merged.push(other.commit.clone());
        }
    }
    trees.keep()?;
    Ok(Base {
        commit: first.commit.clone(),
        source: first.source,
        merged,
        tree: trees.of_commit(&joined).await?,
        vouches_for: None,
    })
}

async fn with_edits(trees: &Trees, anchor: &Anchor) -> Result<String, Fault> {
    match &anchor.edited {
        Some(tree) => trees.commit(tree, &[&anchor.commit]).await,
        None => Ok(anchor.commit.clone()),
    }
}
