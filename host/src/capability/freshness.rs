//! Whether evidence still holds: the host asks its local requests again, and
//! compares content. Sizes and times prove nothing here.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use tokio_util::sync::CancellationToken;

use super::{Broker, Files, Source, World};
use crate::{
    record::{
        Answer, Contents, Digest, Evidence, Exchange, Grants, Limits,
        request::{Manifest, Request},
    },
    text::{self, pattern::normalise, summarise},
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum When {
    /// A harness may have added to its log, and a command may have added files.
    EndOfTick,
    Later,
}

impl When {
    /// A query may be heavy or meet a lock, which is fair within a tick and not for a quick `status`.
    fn asks_again(self, request: &Request) -> bool {
        request.is_local() || self == Self::EndOfTick && matches!(request, Request::Sql { .. })
    }
}

/// Looks again. Checks that asked the same thing share one look.
pub(crate) struct Review {
    world: Arc<World>,
    when: When,
    stop: CancellationToken,
    seen: HashMap<String, (Answer, Option<Vec<u8>>)>,
    digests: HashMap<(String, bool), Option<Digest>>,
}

impl Review {
    pub fn new(world: Arc<World>, when: When, stop: CancellationToken) -> Self {
        Self {
            world,
            when,
            stop,
            seen: HashMap::new(),
            digests: HashMap::new(),
        }
    }

    /// Says what changed. `contents` has the evidence's manifests, and gains
    /// those that the evidence is settled with.
    pub async fn changes(
        &mut self,
        grants: &Grants,
        evidence: &mut Evidence,
        contents: &mut Contents,
    ) -> Vec<String> {
        let broker = Broker::new(
            Source::Nothing,
            grants,
            Limits::default(),
            false,
            self.stop.clone(),
        );
        let (when, mut changes, mut settled) = (self.when, Vec::new(), Vec::new());
        for exchange in evidence
            .exchanges
            .iter()
            .filter(|exchange| when.asks_again(&exchange.request))
        {
            let Exchange {
                request,
                answer: before,
            } = evidence
                .settled
                .iter()
                .find(|later| later.request == exchange.request)
                .unwrap_or(exchange);
            if let (Request::Read { path }, Some(digest)) = (request, before.digest())
                && self.digest(&broker, path) == Some(digest)
            {
                continue;
            }
            let (now, bytes) = self.look(&broker, grants, request, before).await;
            if now.digest() == before.digest() && (now.digest().is_some() || now == before) {
                continue;
            }
            match (request, bytes) {
                (Request::Watch { .. }, Some(bytes)) => {
                    let parse = |bytes: &Vec<u8>| serde_json::from_slice::<Manifest>(bytes).ok();
                    let (edited, added) = match (
                        before
                            .digest()
                            .and_then(|digest| parse(contents.get(&digest)?)),
                        parse(bytes),
                    ) {
                        (Some(before), Some(now)) => compare(&before, &now),
                        _ => (vec!["the watched files changed".into()], Vec::new()),
                    };
                    if when == When::EndOfTick && edited.is_empty() {
                        contents.insert(Digest::of(bytes), bytes.clone());
                        settled.push(Exchange {
                            request: request.clone(),
                            answer: now.clone(),
                        });
                    } else {
                        changes.extend(edited.into_iter().chain(added));
                    }
                }
                (Request::Glob { pattern, .. }, Some(bytes)) => {
                    changes.push(listing_change(pattern, bytes, evidence))
                }
                (
                    Request::Read { path }
                    | Request::ReadRange { path, .. }
                    | Request::Stat { path },
                    _,
                ) => {
                    changes.push(match (before.digest(), now.digest()) {
                        (Some(_), None) => format!("{path} is gone"),
                        (None, Some(_)) => format!("{path} is new"),
                        _ => format!("{path} changed"),
                    });
                }
                (Request::Sql { database, .. }, _) => {
                    changes.push(format!("the answer from {database} changed"))
                }
                _ => changes.push(format!(
                    "{request} changed from {} to {}",
                    before.summary(),
                    now.summary()
                )),
            }
        }
        evidence.settled.extend(settled);
        let mut seen = BTreeSet::new();
        changes.retain(|change| seen.insert(change.clone()));
        changes
    }

    /// Most files are as they were, and a digest shows that without holding them.
    fn digest(&mut self, broker: &Broker, path: &str) -> Option<Digest> {
        let files = Files {
            root: &self.world.root,
            grants: &broker.files,
            stop: &self.stop,
        };
        *self
            .digests
            .entry((path.into(), broker.grants.follow_links))
            .or_insert_with(|| files.digest(path))
    }

    async fn look(
        &mut self,
        broker: &Broker,
        grants: &Grants,
        request: &Request,
        before: &Answer,
    ) -> (&Answer, Option<&Vec<u8>>) {
        let request = match (request, before) {
            (Request::Read { path }, Answer::Answer { size, .. })
                if self.when == When::EndOfTick && grants.logs.contains(&normalise(path)) =>
            {
                &Request::ReadRange {
                    path: path.clone(),
                    offset: 0,
                    length: *size,
                }
            }
            _ => request,
        };
        let key = text::json(&(request, grants.follow_links));
        if !self.seen.contains_key(&key) {
            let result = broker
                .perform(&self.world, request, Limits::default().read)
                .await;
            let answer = Answer::of(&result);
            let listing = result
                .ok()
                .filter(|_| matches!(request, Request::Watch { .. } | Request::Glob { .. }));
            self.seen
                .insert(key.clone(), (answer, listing.map(|payload| payload.bytes)));
        }
        let (answer, bytes) = &self.seen[&key];
        (answer, bytes.as_ref())
    }
}

/// What was edited or removed, and what was added.
pub(crate) fn compare(before: &Manifest, now: &Manifest) -> (Vec<String>, Vec<String>) {
    let edited = before
        .iter()
        .filter_map(|(path, digest)| match now.get(path) {
            None => Some(format!("{path} is gone")),
            Some(other) => (other != digest).then(|| format!("{path} changed")),
        });
    (
        edited.collect(),
        now.keys()
            .filter(|path| !before.contains_key(*path))
            .map(|path| format!("{path} is new"))
            .collect(),
    )
}

/// The old listing is not kept, but the files in it were read.
fn listing_change(pattern: &str, now: &[u8], evidence: &Evidence) -> String {
    let read: BTreeSet<&String> = evidence
        .exchanges
        .iter()
        .filter_map(|exchange| {
            if let Request::Read { path } = &exchange.request {
                Some(path)
            } else {
                None
            }
        })
        .collect();
    let listed: Vec<String> = serde_json::from_slice(now).unwrap_or_default();
    match listed
        .into_iter()
        .filter(|path| !read.contains(path))
        .collect::<Vec<_>>()
        .as_slice()
    {
        [] => format!("fewer files match {pattern}"),
        new => format!("{pattern} now matches {}", summarise(new)),
    }
}
