//! Whether evidence still holds: the host asks its local requests again, and
//! compares content. Sizes and times prove nothing here.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use tokio_util::sync::CancellationToken;

use super::{
    World,
    authorise::{Authorised, Permissions},
    perform::Allowance,
};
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
    /// A query may be heavy or meet a lock, which is fair within a tick and not
    /// for a quick `status`.
    fn asks_again(self, request: &Request) -> bool {
        request.is_local() || self == Self::EndOfTick && matches!(request, Request::Sql { .. })
    }
}

/// Looks again. Checks that asked the same thing share one look, once each is authorised to ask.
pub(crate) struct Review {
    world: Arc<World>,
    when: When,
    stop: CancellationToken,
    /// By request, and by whether links are followed.
    looks: HashMap<String, Look>,
    digests: HashMap<(String, bool), Option<Digest>>,
}

/// The answer that a request gets now.
#[derive(Clone)]
struct Look {
    answer: Answer,
    /// The answer itself, where it is a listing or a manifest.
    listing: Option<Arc<[u8]>>,
}

enum Comparison {
    Same,
    Different(Look),
    /// The host may not ask any more, so it cannot say that nothing changed.
    Denied(String),
}

impl Review {
    pub fn new(world: Arc<World>, when: When, stop: CancellationToken) -> Self {
        Self {
            world,
            when,
            stop,
            looks: HashMap::new(),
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
        let permissions = Permissions::new(grants);
        let mut changes = Vec::new();
        let mut settled = Vec::new();
        for exchange in &evidence.exchanges {
            if !self.when.asks_again(&exchange.request) {
                continue;
            }
            let before = evidence.as_settled(exchange);
            let now = match self.compare(&permissions, before).await {
                Comparison::Same => continue,
                Comparison::Different(now) => now,
                Comparison::Denied(why) => {
                    changes.push(format!("`{}` cannot be asked again: {why}", before.request));
                    continue;
                }
            };
            let (Request::Watch { .. }, Some(manifest)) = (&before.request, &now.listing) else {
                changes.push(describe(before, &now, evidence));
                continue;
            };
            let difference = Difference::of_watch(&before.answer, manifest, contents);
            // A command may add files. Its watch is then settled with them in it.
            if self.when == When::EndOfTick && difference.edited.is_empty() {
                contents.insert(Digest::of(manifest), manifest.to_vec());
                settled.push(Exchange {
                    request: before.request.clone(),
                    answer: now.answer,
                });
            } else {
                changes.extend(difference.all());
            }
        }
        evidence.settled.extend(settled);
        let mut seen = BTreeSet::new();
        changes.retain(|change| seen.insert(change.clone()));
        changes
    }

    async fn compare(&mut self, permissions: &Permissions, before: &Exchange) -> Comparison {
        let world = self.world.clone();
        let log_prefix = self.log_prefix(&permissions.grants, before);
        let authorised =
            match permissions.authorise(&world, log_prefix.as_ref().unwrap_or(&before.request)) {
                Ok(authorised) => authorised,
                // The check was told no then, and would be told no now.
                Err(_) if before.answer.denial().is_some() => return Comparison::Same,
                Err(why) => return Comparison::Denied(why),
            };
        // Most files are as they were, and a digest shows that without holding them.
        if let (Request::Read { path }, Some(digest)) = (&before.request, before.answer.digest())
            && self.file_digest(path, &authorised) == Some(digest)
        {
            return Comparison::Same;
        }
        let now = self.look(authorised).await;
        if now.answer.says_same_as(&before.answer) {
            Comparison::Same
        } else {
            Comparison::Different(now)
        }
    }

    /// Of a log that may have grown, only the part that was read must be the same.
    fn log_prefix(&self, grants: &Grants, before: &Exchange) -> Option<Request> {
        match (&before.request, &before.answer) {
            (Request::Read { path }, Answer::Answer { size, .. })
                if self.when == When::EndOfTick && grants.logs.contains(&normalise(path)) =>
            {
                Some(Request::ReadRange {
                    path: path.clone(),
                    offset: 0,
                    length: *size,
                })
            }
            _ => None,
        }
    }

    fn file_digest(&mut self, path: &str, read: &Authorised<'_>) -> Option<Digest> {
        let key = (path.into(), read.permissions().grants.follow_links);
        *self
            .digests
            .entry(key)
            .or_insert_with(|| read.file_digest(&self.stop))
    }

    async fn look(&mut self, authorised: Authorised<'_>) -> Look {
        let request = authorised.request();
        let key = text::json(&(request, authorised.permissions().grants.follow_links));
        if let Some(look) = self.looks.get(&key) {
            return look.clone();
        }
        let limits = Limits::default();
        let allowance = Allowance {
            bytes: limits.read,
            time: limits.time(),
            stop: &self.stop,
        };
        let result = authorised.perform(allowance).await;
        let is_listing = matches!(request, Request::Watch { .. } | Request::Glob { .. });
        let look = Look {
            answer: Answer::of(&result),
            listing: result
                .ok()
                .filter(|_| is_listing)
                .map(|payload| payload.bytes.into()),
        };
        self.looks.insert(key, look.clone());
        look
    }
}

/// How one set of files differs from another, in words.
pub(crate) struct Difference {
    /// Changed, or gone.
    edited: Vec<String>,
    added: Vec<String>,
}

impl Difference {
    pub fn between(before: &Manifest, now: &Manifest) -> Self {
        let edited = before
            .iter()
            .filter_map(|(path, digest)| match now.get(path) {
                None => Some(format!("{path} is gone")),
                Some(other) => (other != digest).then(|| format!("{path} changed")),
            });
        let added = now.keys().filter(|path| !before.contains_key(*path));
        Self {
            edited: edited.collect(),
            added: added.map(|path| format!("{path} is new")).collect(),
        }
    }

    fn of_watch(before: &Answer, now: &[u8], contents: &Contents) -> Self {
        let before = before.digest().and_then(|digest| contents.get(&digest));
        match (
            before.map(|bytes| serde_json::from_slice(bytes)),
            serde_json::from_slice(now),
        ) {
            (Some(Ok(before)), Ok(now)) => Self::between(&before, &now),
            _ => Self {
                edited: vec!["the watched files changed".into()],
                added: Vec::new(),
            },
        }
    }

    pub fn all(self) -> Vec<String> {
        [self.edited, self.added].concat()
    }
}

fn describe(before: &Exchange, now: &Look, evidence: &Evidence) -> String {
    match (&before.request, &now.listing) {
        (Request::Glob { pattern, .. }, Some(listing)) => {
            describe_listing(pattern, listing, evidence)
        }
        (Request::Read { path } | Request::ReadRange { path, .. } | Request::Stat { path }, _) => {
            match (before.answer.digest(), now.answer.digest()) {
                (Some(_), None) => format!("{path} is gone"),
                (None, Some(_)) => format!("{path} is new"),
                _ => format!("{path} changed"),
            }
        }
        (Request::Sql { database, .. }, _) => format!("the answer from {database} changed"),
        (request, _) => {
            format!(
                "{request} changed from {} to {}",
                before.answer.summary(),
                now.answer.summary()
            )
        }
    }
}

/// The old listing is not kept, but the files in it were read.
fn describe_listing(pattern: &str, listing: &[u8], evidence: &Evidence) -> String {
    let read: BTreeSet<&String> = evidence
        .exchanges
        .iter()
        .filter_map(|exchange| match &exchange.request {
            Request::Read { path } => Some(path),
            _ => None,
        })
        .collect();
    let mut new: Vec<String> = serde_json::from_slice(listing).unwrap_or_default();
    new.retain(|path| !read.contains(path));
    if new.is_empty() {
        format!("fewer files match {pattern}")
    } else {
        format!("{pattern} now matches {}", summarise(&new))
    }
}
