//! Choosing the base: the newest of the trusted commits that the work is built on.

use std::collections::BTreeSet;

use crate::{
    capability::git::{Repository, Trees},
    record::{
        Base, BaseSource,
        request::{Fault, Revision},
    },
};

/// What the ledger and the turns know, which an agent's git commands cannot change.
#[derive(Default)]
pub(crate) struct History {
    /// Commits that were approved or done, the newest first.
    pub anchors: Vec<Anchor>,
    /// Where the base of each branch has got to. It never moves back.
    pub floors: Vec<(String, Anchor)>,
    /// HEAD as the turn began.
    pub began_at: Option<Revision>,
    /// The commits that appeared during turns which have ended.
    pub made: BTreeSet<String>,
    pub open_turns: Vec<OpenTurn>,
    /// An agent is at work whose turn we did not see begin, so it may have made any commit.
    pub is_unwatched: bool,
    /// False in the middle of a turn, or an agent could move the base in small steps.
    pub may_vouch: bool,
    /// The last approval's place in the ledger. Notes from before it are void.
    pub approval: i64,
}

#[derive(Clone)]
pub(crate) struct Anchor {
    pub commit: String,
    /// The tree that a person saw, if it is not the commit's.
    pub edited: Option<String>,
    pub source: BaseSource,
}

pub(crate) struct OpenTurn {
    /// The tips that there were as it began.
    pub known: Vec<String>,
}

impl Anchor {
    pub fn new(commit: String, source: BaseSource) -> Self {
        Self {
            commit,
            edited: None,
            source,
        }
    }
}

impl History {
    pub(super) async fn choose(
        &self,
        repository: &Repository,
        trees: &Trees,
        head: &Revision,
        fallback: Option<&str>,
    ) -> Result<Base, Fault> {
        let trusted = if self.anchors.is_empty() {
            vec![first_base(repository, &head.commit, fallback).await?]
        } else {
            self.trusted(repository, head).await?
        };
        let newest = repository.newest(&commits(&trusted)).await?;
        // Of two anchors at one commit, the later one has the last word.
        let mut seen = BTreeSet::new();
        let mut chosen = trusted.iter().filter(|anchor| {
            newest.contains(&anchor.commit) && seen.insert(anchor.commit.as_str())
        });
        let first = chosen.next().ok_or_else(|| {
            let why = "no commit that was approved or done is in this repository any more; \
                       fetch it, or ask the user to approve again";
            Fault::Unavailable(why.into())
        })?;
        join(trees, first, chosen).await
    }

    /// In the order of preference.
    async fn trusted(
        &self,
        repository: &Repository,
        head: &Revision,
    ) -> Result<Vec<Anchor>, Fault> {
        let mut trusted = self.below(repository, &head.commit).await?;
        if let Some(left) = self.left_behind(repository, head).await? {
            trusted.extend(self.below(repository, &left).await?);
        }
        let floor = self
            .floors
            .iter()
            .find(|(branch, _)| Some(branch) == head.current_branch.as_ref());
        trusted.extend(floor.map(|(_, anchor)| anchor.clone()));
        // History that has nothing in common with ours is held to the latest that we trust.
        if trusted.is_empty() {
            trusted.extend(self.anchors.first().cloned());
        }
        let present = repository.present(&commits(&trusted)).await?;
        trusted.retain(|anchor| present.contains(&anchor.commit));
        Ok(trusted)
    }

    /// The trusted commits that `tip` is built on.
    async fn below(&self, repository: &Repository, tip: &str) -> Result<Vec<Anchor>, Fault> {
        let reached = repository.reached(tip, &commits(&self.anchors)).await?;
        let mut anchors = self.anchors.clone();
        anchors.retain(|anchor| reached.contains(&anchor.commit));
        if let Some(commit) = self.pulled(repository, tip, &commits(&anchors)).await? {
            anchors.insert(0, Anchor::new(commit, BaseSource::Remote));
        }
        Ok(anchors)
    }

    /// The newest commit beyond `anchors` that is on the remote's default branch, and was
    /// made in no turn.
    async fn pulled(
        &self,
        repository: &Repository,
        tip: &str,
        anchors: &[&str],
    ) -> Result<Option<String>, Fault> {
        if self.is_unwatched {
            return Ok(None);
        }
        let mut candidates = BTreeSet::from_iter(repository.between(&[tip], anchors).await?);
        candidates.retain(|commit| !self.made.contains(commit));
        for turn in &self.open_turns {
            let known: Vec<&str> = turn.known.iter().map(String::as_str).collect();
            for commit in repository.between(&[tip], &known).await? {
                candidates.remove(&commit);
            }
        }
        if candidates.is_empty() {
            return Ok(None);
        }
        // A remote that is out of reach leaves the base where it was.
        let Ok(Some(default)) = repository.default_branch().await else {
            return Ok(None);
        };
        let Some(shared) = repository.merge_base(tip, &default).await? else {
            return Ok(None);
        };
        let on_default = repository.between(&[&shared], anchors).await?;
        Ok(on_default
            .into_iter()
            .find(|commit| candidates.contains(commit)))
    }

    /// What the turn began on and has since dropped. Another branch may lack the first one's
    /// own work, but going back along the default branch sheds no test.
    async fn left_behind(
        &self,
        repository: &Repository,
        head: &Revision,
    ) -> Result<Option<String>, Fault> {
        let Some(began) = &self.began_at else {
            return Ok(None);
        };
        if !repository
            .reached(&head.commit, &[&began.commit])
            .await?
            .is_empty()
        {
            return Ok(None);
        }
        if began.current_branch == head.current_branch || head.current_branch.is_none() {
            return Ok(repository.present(&[&began.commit]).await?.pop_first());
        }
        match repository.default_branch().await {
            Ok(Some(default)) => repository.merge_base(&began.commit, &default).await,
            _ => Ok(None),
        }
    }
}

fn commits(anchors: &[Anchor]) -> Vec<&str> {
    anchors
        .iter()
        .map(|anchor| anchor.commit.as_str())
        .collect()
}

/// For a ledger that knows nothing of this contract.
async fn first_base(
    repository: &Repository,
    head: &str,
    fallback: Option<&str>,
) -> Result<Anchor, Fault> {
    let (tip, source) = match fallback {
        Some(revision) => {
            let found = repository.resolve(revision).await.map_err(|fault| {
                Fault::Unavailable(format!("`base` is of no use, since {fault}; fetch it"))
            })?;
            (found.commit, BaseSource::Named)
        }
        None => match repository.default_branch().await {
            Ok(Some(tip)) => (tip, BaseSource::Remote),
            Ok(None) => (head.into(), BaseSource::Head),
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
