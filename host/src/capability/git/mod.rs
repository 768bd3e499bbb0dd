//! The git capability.
//!
//! A repository's config can name programs, and whoever is being checked can
//! write it. So git runs inside the repository only for plumbing that starts no
//! program. Whatever looks at the work tree runs in a scratch repository that
//! borrows the objects, and whatever talks to a remote runs outside it.

mod ancestry;
mod clean;
mod command;
mod complaint;
mod destination;
mod head;
mod lfs;
mod listing;
mod parts;
mod remote;
mod repository;
mod scratch;
mod sparse;
mod status;
mod trees;

use std::path::Path;

pub(crate) use self::repository::Repository;
pub(super) use self::{
    listing::Listing, repository::Setting, scratch::Scratch, sparse::LeftOut, trees::Trees,
};
use super::World;
use crate::{
    record::{
        Payload,
        request::{Fault, FileState, GitQuery, Revision},
    },
    text::{self, pattern::normalise},
};

pub(super) async fn ask(world: &World, repo: &str, query: &GitQuery) -> Result<Payload, Fault> {
    let (root, moment) = (&world.root, world.moment());
    let repository = Repository::find(&root.resolve_within(&normalise(repo))?)
        .ok_or_else(|| Fault::NotFound(format!("{repo} is not in a git repository")))?;
    let settings = moment.settings(&repository);

    Ok(match query {
        GitQuery::Resolve { revision } => {
            let revision = repository.resolve(revision).await?;
            let branch = revision
                .current_branch
                .as_ref()
                .map(|branch| format!(" with {branch} checked out"))
                .unwrap_or_default();
            Payload::json(&revision, format!("{:.10}{branch}", revision.commit))
        }
        GitQuery::RemoteUrl { remote } => {
            let url = repository
                .remote_in(settings.await?, remote)
                .await?
                .public_url();
            Payload::json(&url, &url)
        }
        GitQuery::RemoteRef { remote, name } => {
            let tip = repository
                .remote_in(settings.await?, remote)
                .await?
                .tip(name)
                .await?;
            Payload::json(&tip, format!("{:.10}", tip.as_deref().unwrap_or("absent")))
        }
        GitQuery::RemoteContains {
            remote,
            name,
            tip,
            commit,
        } => {
            let contains = repository
                .remote_in(settings.await?, remote)
                .await?
                .contains(name, object_id(tip)?, object_id(commit)?)
                .await?;
            Payload::json(
                &contains,
                format!(
                    "{} {commit:.10}",
                    if contains { "contains" } else { "lacks" }
                ),
            )
        }
        GitQuery::Destinations { remote } => {
            let destinations = repository
                .destinations(&settings.await?, remote.as_deref())
                .await?;
            let urls = destinations
                .iter()
                .map(|place| format!("{} at {}", place.remote, place.urls[0]));
            Payload::json(&destinations, urls.collect::<Vec<_>>().join(", "))
        }
        GitQuery::MissingParts {
            remote,
            commit,
            parts,
        } => {
            let remote = repository.remote_in(settings.await?, remote).await?;
            let missing = remote.missing_parts(object_id(commit)?, *parts).await?;
            Payload::json(&missing, format!("{} missing", missing.len()))
        }
        GitQuery::Changes { ignore } => listing(repository.changes(root, ignore).await?),
        GitQuery::Compare { commit, path } => {
            listing(repository.compare(root, object_id(commit)?, path).await?)
        }
    })
}

/// What is checked out around a folder. `None` outside a repository, and before its first commit.
pub(crate) async fn head(folder: &Path) -> Option<(Repository, Revision)> {
    let repository = Repository::find(folder)?;
    let head = repository.resolve("HEAD").await.ok()?;
    Some((repository, head))
}

fn listing(entries: Vec<(String, FileState)>) -> Payload {
    let differing = entries
        .iter()
        .filter(|(_, state)| *state != FileState::Same)
        .count();
    Payload::json(&entries, text::count(differing, "difference"))
}

pub(super) fn object_id(text: &str) -> Result<&str, Fault> {
    if !matches!(text.len(), 40 | 64) || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Fault::Invalid(format!(
            "{text:?} is not the full id of a commit"
        )));
    }
    Ok(text)
}
