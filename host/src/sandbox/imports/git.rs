//! The `git` import.

use serde::de::DeserializeOwned;

use super::Answered;
use crate::{
    record::request::{self as data, FileState, GitQuery, Request},
    sandbox::{bindings::donegate::probe::git, run::Guest},
};

impl Guest {
    async fn git<Data: DeserializeOwned, T>(
        &mut self,
        repo: String,
        query: GitQuery,
        convert: impl FnOnce(Data) -> T,
    ) -> Answered<T> {
        self.ask(Request::Git { repo, query }, convert).await
    }
}

impl git::Host for Guest {
    async fn resolve(&mut self, repo: String, revision: String) -> Answered<git::Revision> {
        let query = GitQuery::Resolve { revision };
        self.git(repo, query, |found: data::Revision| git::Revision {
            commit: found.commit,
            current_branch: found.current_branch,
        })
        .await
    }

    async fn remote_url(&mut self, repo: String, remote: String) -> Answered<String> {
        self.git(repo, GitQuery::RemoteUrl { remote }, |url| url)
            .await
    }

    async fn remote_ref(
        &mut self,
        repo: String,
        remote: String,
        name: String,
    ) -> Answered<Option<String>> {
        self.git(repo, GitQuery::RemoteRef { remote, name }, |tip| tip)
            .await
    }

    async fn remote_contains(
        &mut self,
        repo: String,
        remote: String,
        name: String,
        tip: String,
        commit: String,
    ) -> Answered<bool> {
        let query = GitQuery::RemoteContains {
            remote,
            name,
            tip,
            commit,
        };
        self.git(repo, query, |contains| contains).await
    }

    async fn destinations(
        &mut self,
        repo: String,
        remote: Option<String>,
    ) -> Answered<Vec<git::Destination>> {
        self.git(repo, GitQuery::Destinations { remote }, destinations)
            .await
    }

    async fn missing_parts(
        &mut self,
        repo: String,
        remote: String,
        commit: String,
        git::Parts { submodules, lfs }: git::Parts,
    ) -> Answered<Vec<String>> {
        let parts = data::Parts { submodules, lfs };
        let query = GitQuery::MissingParts {
            remote,
            commit,
            parts,
        };
        self.git(repo, query, |missing| missing).await
    }

    async fn changes(&mut self, repo: String, ignore: Vec<String>) -> Answered<Vec<git::Entry>> {
        self.git(repo, GitQuery::Changes { ignore }, entries).await
    }

    async fn compare(
        &mut self,
        repo: String,
        commit: String,
        path: String,
    ) -> Answered<Vec<git::Entry>> {
        self.git(repo, GitQuery::Compare { commit, path }, entries)
            .await
    }
}

fn destinations(found: Vec<data::Destination>) -> Vec<git::Destination> {
    let found = found.into_iter().map(|place| git::Destination {
        remote: place.remote,
        urls: place.urls,
        upstream: place.upstream,
    });
    found.collect()
}

pub(super) fn entries(entries: Vec<(String, FileState)>) -> Vec<git::Entry> {
    let entries = entries.into_iter().map(|(path, state)| git::Entry {
        path,
        state: state.into(),
    });
    entries.collect()
}

impl From<FileState> for git::State {
    fn from(state: FileState) -> Self {
        match state {
            FileState::Same => Self::Same,
            FileState::Modified => Self::Modified,
            FileState::Missing => Self::Missing,
            FileState::Untracked => Self::Untracked,
            FileState::Ignored => Self::Ignored,
        }
    }
}
