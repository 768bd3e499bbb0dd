//! Whether evidence still holds: the host asks its local requests again, and
//! compares the digests of the answers.

mod difference;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::SystemTime,
};

use bytes::Bytes;
use tokio_util::sync::CancellationToken;

pub(crate) use self::difference::Difference;
use self::difference::How;
use super::{
    World,
    authorise::{Authorised, Permissions},
    http::Session,
    perform::Allowance,
    process::{
        self,
        outputs::{Outputs, changed_by},
    },
};
use crate::{
    record::{
        Answer, Contents, Digest, Evidence, Exchange, Grants, Limits, Payload,
        request::{ChangeQuestion, Manifest, Request},
    },
    text::{self, name::to_path, summarise},
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum When {
    /// The check ended at this time, and its command may have written its output by then.
    EndOfTick(SystemTime),
    Later,
}

impl When {
    /// A query may be heavy or meet a lock, which is fair within a tick and not
    /// for a quick `status`.
    fn asks_again(self, request: &Request) -> bool {
        request.is_local() || self != Self::Later && matches!(request, Request::Sql { .. })
    }
}

/// A review for the top contract's folder, and one for each member's.
pub(crate) struct Reviews {
    world: Arc<World>,
    stop: CancellationToken,
    by_folder: HashMap<Option<String>, Review>,
}

impl Reviews {
    pub fn new(world: Arc<World>, stop: CancellationToken) -> Self {
        Self {
            world,
            stop,
            by_folder: HashMap::new(),
        }
    }

    pub fn at(&mut self, folder: Option<&str>) -> &mut Review {
        let entry = self.by_folder.entry(folder.map(Into::into));
        entry.or_insert_with(|| Review::new(self.world.at(folder).clone(), self.stop.clone()))
    }

    pub fn finish(self) {
        for review in self.by_folder.into_values() {
            review.finish();
        }
    }
}

/// Looks again. Checks that asked the same thing share one look, once each is authorised to ask.
pub(crate) struct Review {
    world: Arc<World>,
    stop: CancellationToken,
    /// By request, and by whether links are followed.
    looks: HashMap<String, Look>,
    digests: HashMap<(String, bool), Option<Digest>>,
    /// Looked up when a watched file first differs.
    outputs: Option<Outputs>,
    appeared: BTreeSet<String>,
}

/// How the world differs from a check's evidence.
pub(crate) struct Changes {
    pub described: Vec<String>,
    /// Each change is an addition at the end of a file.
    pub only_grew: bool,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.described.is_empty()
    }
}

/// The answer that a request gets now.
#[derive(Clone)]
struct Look {
    answer: Answer,
    /// The answer itself, where it is a listing or a manifest.
    listing: Option<Bytes>,
}

enum Comparison {
    Same,
    Grown(String),
    Different(Look),
    /// The host may not ask any more, so it cannot say that nothing changed.
    Denied(String),
}

impl Review {
    fn new(world: Arc<World>, stop: CancellationToken) -> Self {
        Self {
            world,
            stop,
            looks: HashMap::new(),
            digests: HashMap::new(),
            outputs: None,
            appeared: BTreeSet::new(),
        }
    }

    /// Says what changed. `contents` has the evidence's manifests, and gains
    /// those that the evidence is settled with.
    pub async fn changes(
        &mut self,
        when: When,
        grants: &Grants,
        evidence: &mut Evidence,
        contents: &mut Contents,
    ) -> Changes {
        let permissions = Permissions::new(grants);
        let (mut changes, mut grown, mut settled) = (Vec::new(), Vec::new(), Vec::new());
        for exchange in &evidence.exchanges {
            if !when.asks_again(&exchange.request) {
                continue;
            }
            let before = evidence.as_settled(exchange);
            match (self.compare(&permissions, before).await, &before.request) {
                (Comparison::Same, _) => {}
                (Comparison::Grown(path), _) => grown.push(format!("{path} changed")),
                (Comparison::Denied(why), request) => {
                    changes.push(format!("`{request}` cannot be asked again: {why}"))
                }
                (
                    Comparison::Different(Look {
                        listing: Some(now), ..
                    }),
                    Request::Watch { .. },
                ) => match self.settle(when, before, &now, contents).await {
                    Ok(exchange) => settled.push(exchange),
                    Err(edits) => changes.extend(edits),
                },
                (Comparison::Different(now), _) => changes.push(describe(before, &now, evidence)),
            }
        }
        evidence.settled.extend(settled);
        let only_grew = changes.is_empty();
        changes.append(&mut grown);
        let mut seen = BTreeSet::new();
        changes.retain(|change| seen.insert(change.clone()));
        Changes {
            described: changes,
            only_grew,
        }
    }

    /// Notes the files that appeared, for later ticks to take as output.
    fn finish(self) {
        if let Some(outputs) = self.outputs.filter(|_| !self.appeared.is_empty()) {
            outputs.remember(&self.appeared);
        }
    }

    /// The watch with a command's output in it, or the changes that are no output.
    /// Any other new file is left out of it, so that `status` sees that as new.
    async fn settle(
        &mut self,
        when: When,
        before: &Exchange,
        now: &[u8],
        contents: &mut Contents,
    ) -> Result<Exchange, Vec<String>> {
        let old = before
            .answer
            .digest()
            .and_then(|digest| contents.get(&digest));
        let parse = |json: &[u8]| serde_json::from_slice::<Manifest>(json).ok();
        let Some((old, new)) = old.and_then(|old| parse(old)).zip(parse(now)) else {
            return Err(vec!["the watched files changed".into()]);
        };
        let difference = Difference::between(&old, &new);
        let When::EndOfTick(ended) = when else {
            return Err(difference.all());
        };
        let watches_all =
            matches!(&before.request, Request::Watch { patterns } if patterns.is_empty());
        let outputs = match &mut self.outputs {
            Some(outputs) => outputs,
            unknown => unknown.insert(Outputs::recall(&self.world).await),
        };
        let (mut settled, mut edits) = (new.clone(), Vec::new());
        for change in &difference.0 {
            let is_in_time = changed_by(&self.world.root.path().join(to_path(change.path)), ended);
            let is_output = is_in_time && outputs.contains(change.path)
                || watches_all && outputs.is_report(change.path);
            match change.how {
                How::NowExecutable if is_in_time => {}
                How::New => {
                    self.appeared.insert(change.path.into());
                    if !is_output {
                        settled.remove(change.path);
                    }
                }
                _ if is_output => {}
                _ => edits.push(change.to_string()),
            }
        }
        if !edits.is_empty() {
            return Err(edits);
        }
        let payload = Payload::json(&settled, text::count(settled.len(), "file"));
        contents.insert(payload.digest(), payload.bytes.clone());
        Ok(Exchange {
            request: before.request.clone(),
            answer: Answer::of(&Ok(payload)),
        })
    }

    async fn compare(&mut self, permissions: &Permissions, before: &Exchange) -> Comparison {
        let world = self.world.clone();
        let authorised = match permissions.authorise(&world, &before.request) {
            Ok(authorised) => authorised,
            // The check was told no then, and would be told no now.
            Err(_) if before.answer.denial().is_some() => return Comparison::Same,
            Err(why) => return Comparison::Denied(why),
        };
        // Most files are as they were, and a digest shows that without holding them.
        if let (Request::Read { path }, Answer::Answer { sha256, size, .. }) =
            (&before.request, &before.answer)
        {
            if self.file_digest(path, &authorised) == Some(*sha256) {
                return Comparison::Same;
            }
            if authorised.file_digest(*size, &self.stop) == Some(*sha256) {
                return Comparison::Grown(path.clone());
            }
        }
        let now = self.look(authorised).await;
        if now.answer.says_same_as(&before.answer) {
            Comparison::Same
        } else {
            Comparison::Different(now)
        }
    }

    fn file_digest(&mut self, path: &str, read: &Authorised<'_>) -> Option<Digest> {
        let key = (path.into(), read.permissions().grants.follow_links);
        *self
            .digests
            .entry(key)
            .or_insert_with(|| read.file_digest(u64::MAX, &self.stop))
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
            http: &Session::default(),
            commands: &process::Session::default(),
        };
        let result = authorised.perform(allowance).await;
        let is_listing = matches!(request, Request::Watch { .. } | Request::Glob { .. });
        let look = Look {
            answer: Answer::of(&result),
            listing: result
                .ok()
                .filter(|_| is_listing)
                .map(|payload| payload.bytes),
        };
        self.looks.insert(key, look.clone());
        look
    }
}

fn describe(before: &Exchange, now: &Look, evidence: &Evidence) -> String {
    match (&before.request, &now.listing) {
        (Request::Glob { pattern, .. }, Some(listing)) => {
            describe_listing(pattern, listing, evidence)
        }
        (
            Request::Read { path }
            | Request::ReadRange { path, .. }
            | Request::Stat { path }
            | Request::Look { path, .. }
            | Request::List { path },
            _,
        ) => match (before.answer.digest(), now.answer.digest()) {
            (Some(_), None) => format!("{path} is gone"),
            (None, Some(_)) => format!("{path} is new"),
            _ => format!("{path} changed"),
        },
        (
            Request::Changed {
                patterns, question, ..
            },
            _,
        ) if *question != ChangeQuestion::IsUntouched => format!(
            "the changes to {} went from {} to {}",
            patterns.join(", "),
            before.answer.summary(),
            now.answer.summary()
        ),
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
    if read.is_empty() {
        format!("other files match {pattern}")
    } else if new.is_empty() {
        format!("fewer files match {pattern}")
    } else {
        format!("{pattern} now matches {}", summarise(&new))
    }
}
