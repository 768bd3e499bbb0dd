//! Stubs for git, which has several questions, each with an answer of its own shape.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use toml::Value;

use super::stubs::{Stub, always};
use crate::{
    Capability,
    record::{
        Payload,
        request::{Destination, Fault, FileState, GitQuery, Request, Revision},
    },
    text::pattern::normalise,
};

/// Of `revision`, `remote`, `name` and `path`, those that are set must be the request's.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Git {
    ask: Ask,
    repo: Option<String>,
    revision: Option<String>,
    remote: Option<String>,
    name: Option<String>,
    path: Option<String>,
    answer: Option<Value>,
    error: Option<Fault>,
}

/// The functions of the WIT.
#[derive(Clone, Copy, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
enum Ask {
    Resolve,
    RemoteUrl,
    RemoteRef,
    RemoteContains,
    Destinations,
    MissingParts,
    Changes,
    Compare,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Resolved {
    commit: String,
    current_branch: Option<String>,
}

impl Git {
    pub fn stub(&self) -> Result<Stub, String> {
        let own = self.clone();
        let folder = normalise(self.repo.as_deref().unwrap_or("."));
        Ok(Stub {
            kind: Capability::Git,
            grant: folder.clone().into(),
            matches: Box::new(move |request| match request {
                Request::Git { repo, query } => normalise(repo) == folder && own.matches(query),
                _ => false,
            }),
            answer: always(match &self.error {
                Some(fault) => Err(fault.clone()),
                None => Ok(self.payload()?),
            }),
        })
    }

    fn matches(&self, query: &GitQuery) -> bool {
        let (ask, [revision, remote, name, path]) = match query {
            GitQuery::Resolve { revision } => (Ask::Resolve, [Some(revision), None, None, None]),
            GitQuery::RemoteUrl { remote } => (Ask::RemoteUrl, [None, Some(remote), None, None]),
            GitQuery::RemoteRef { remote, name } => {
                (Ask::RemoteRef, [None, Some(remote), Some(name), None])
            }
            GitQuery::RemoteContains { remote, name, .. } => {
                (Ask::RemoteContains, [None, Some(remote), Some(name), None])
            }
            GitQuery::Destinations { remote } => {
                (Ask::Destinations, [None, remote.as_ref(), None, None])
            }
            GitQuery::MissingParts { remote, .. } => {
                (Ask::MissingParts, [None, Some(remote), None, None])
            }
            GitQuery::Changes { .. } => (Ask::Changes, [None; 4]),
            GitQuery::Compare { path, .. } => (Ask::Compare, [None, None, None, Some(path)]),
        };
        let fits = |wanted: &Option<String>, asked| wanted.is_none() || wanted.as_ref() == asked;
        ask == self.ask
            && fits(&self.revision, revision)
            && fits(&self.remote, remote)
            && fits(&self.name, name)
            && fits(&self.path, path)
    }

    fn payload(&self) -> Result<Payload, String> {
        Ok(match self.ask {
            Ask::Resolve => {
                let Resolved {
                    commit,
                    current_branch,
                } = self.answer(r#"{ commit = "…", current_branch = "main" }"#)?;
                stubbed(&Revision {
                    commit,
                    current_branch,
                })
            }
            Ask::RemoteUrl => stubbed(&self.answer::<String>("a URL")?),
            Ask::RemoteRef if self.answer == Some(false.into()) => stubbed(&None::<String>),
            Ask::RemoteRef => stubbed(&self.answer::<String>("a commit, or false for none")?),
            Ask::RemoteContains => stubbed(&self.answer::<bool>("true or false")?),
            Ask::Destinations => stubbed(
                &self.answer::<Vec<Destination>>(r#"[{ remote = "origin", urls = ["…"] }]"#)?,
            ),
            Ask::MissingParts => stubbed(&self.answer::<Vec<String>>("a list of sentences")?),
            Ask::Changes | Ask::Compare => {
                let files: BTreeMap<String, FileState> =
                    self.answer(r#"{ "a.md" = "modified" }"#)?;
                stubbed(&Vec::from_iter(files))
            }
        })
    }

    fn answer<T: DeserializeOwned>(&self, shape: &str) -> Result<T, String> {
        let answer = self
            .answer
            .clone()
            .and_then(|answer| answer.try_into().ok());
        answer.ok_or_else(|| format!("a git stub for `{}` needs `answer`: {shape}", self.ask))
    }
}

fn stubbed(answer: &impl Serialize) -> Payload {
    Payload::json(answer, "stubbed")
}
