//! Committing ticks in groups. One lock and one wait for the disk then serve many.
//!
//! Whoever finds nobody writing leads: it takes the lock, and then all the ticks that have queued
//! meanwhile. So a tick that is alone waits for nothing, and a group grows with the load.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use jiff::Timestamp;

use super::{
    HOME, Store, Tables, Wait,
    index::{self, Facts, Indexed},
    next_link,
    sql::NewEntry,
};
use crate::{
    Error, Result,
    keys::Key,
    record::{Contents, Digest, Signed, VerdictRecord},
    system::task::lock,
};

/// Bounds how long the lock is held.
const MAX_GROUP: usize = 256;
/// How often a tick that is queued looks whether it is still wanted.
const POLL: Duration = Duration::from_millis(100);

/// A tick that lacks only its place in the chain. All else is done before the lock is taken.
pub(super) struct Draft {
    pub key: Key,
    /// Its link is replaced.
    pub record: VerdictRecord,
    pub results: Vec<Signed>,
    pub evidence: Arc<Contents>,
    pub facts: Facts,
    /// In place of the time at which it is signed.
    pub time: Option<Timestamp>,
}

type Sealed = (VerdictRecord, Signed);

#[derive(Default)]
pub(super) struct Queue(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    /// The leader's own is the first, until it has the lock.
    jobs: VecDeque<Job>,
    has_leader: bool,
}

struct Job {
    draft: Arc<Draft>,
    reply: mpsc::Sender<Reply>,
}

enum Reply {
    Lead,
    Written(Box<Sealed>),
}

impl Queue {
    pub fn append(&self, store: &Store, wait: &Wait, draft: &Arc<Draft>) -> Result<Sealed> {
        let (reply, replies) = mpsc::channel();
        let mut waiting = lock(&self.0);
        if !std::mem::replace(&mut waiting.has_leader, true) {
            let _ = reply.send(Reply::Lead);
        }
        waiting.jobs.push_back(Job {
            draft: draft.clone(),
            reply,
        });
        drop(waiting);
        loop {
            match replies.recv_timeout(POLL) {
                Ok(Reply::Lead) => self.lead(store, wait, draft)?,
                Ok(Reply::Written(sealed)) => return Ok(*sealed),
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    if wait.is_cancelled() && self.withdraw(draft, &replies) {
                        return Err(Error::Cancelled);
                    }
                }
                // Its group has failed, perhaps for another's fault. If that group did land after
                // all, the store refuses the tick's id, so it is never there twice.
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    return store.write(wait, |tables| Ok(write(tables, &[&**draft])?.remove(0)));
                }
            }
        }
    }

    /// An error is the leader's alone. The jobs of a group that fails are dropped with no reply.
    fn lead(&self, store: &Store, wait: &Wait, own: &Arc<Draft>) -> Result<()> {
        let _handover = Handover { queue: self, own };
        let mut group: Vec<Job> = Vec::new();
        let written = store.write(wait, |tables| {
            if group.is_empty() {
                let jobs = &mut lock(&self.0).jobs;
                group.extend(jobs.drain(..jobs.len().min(MAX_GROUP)));
            }
            write(tables, &Vec::from_iter(group.iter().map(|job| &*job.draft)))
        });
        match written {
            Ok(sealed) => {
                for (Job { draft, reply }, sealed) in group.into_iter().zip(sealed) {
                    drop(draft);
                    let _ = reply.send(Reply::Written(Box::new(sealed)));
                }
                Ok(())
            }
            Err(_) if group.len() > 1 => Ok(()),
            Err(Error::Cancelled) => Err(Error::Cancelled),
            Err(error) => {
                // Or each would lead in its turn, and wait as long again for a store that is gone.
                lock(&self.0).jobs.clear();
                Err(error)
            }
        }
    }

    /// False if it is too late: the tick is being written, or is to lead.
    fn withdraw(&self, draft: &Arc<Draft>, replies: &mpsc::Receiver<Reply>) -> bool {
        let jobs = &mut lock(&self.0).jobs;
        let Some(place) = jobs.iter().position(|job| Arc::ptr_eq(&job.draft, draft)) else {
            return false;
        };
        if let Ok(lead) = replies.try_recv() {
            let _ = jobs[place].reply.send(lead);
            return false;
        }
        jobs.remove(place);
        true
    }
}

/// Names the next leader, after a panic too.
struct Handover<'a> {
    queue: &'a Queue,
    own: &'a Arc<Draft>,
}

impl Drop for Handover<'_> {
    fn drop(&mut self) {
        let mut waiting = lock(&self.queue.0);
        waiting
            .jobs
            .retain(|job| !Arc::ptr_eq(&job.draft, self.own));
        waiting.has_leader = !waiting.jobs.is_empty();
        if let Some(next) = waiting.jobs.front() {
            let _ = next.reply.send(Reply::Lead);
        }
    }
}

fn write(tables: &Tables<'_>, drafts: &[&Draft]) -> Result<Vec<Sealed>> {
    if !drafts.iter().all(|draft| draft.record.fits_format_1()) {
        tables.upgrade()?;
    }
    let start = tables.head(HOME)?;
    let mut sealed = Vec::new();
    let mut indexed: Vec<Indexed<'_>> = Vec::new();
    for draft in drafts {
        let mut link = next_link(indexed.last().map_or(&start, |last| &last.head), &draft.key);
        link.time = draft.time.unwrap_or(link.time);
        let record = VerdictRecord {
            link,
            ..draft.record.clone()
        };
        let signed = draft.key.sign(&record);
        indexed.push(Indexed::new(&record.link, &signed, Some(&draft.facts)));
        sealed.push((record, signed));
    }

    let evidence = drafts.iter().flat_map(|draft| draft.evidence.iter());
    let mut evidence: Vec<(Digest, &[u8])> =
        evidence.map(|(digest, body)| (*digest, &**body)).collect();
    evidence.sort_by_key(|(digest, _)| *digest);
    evidence.dedup_by_key(|(digest, _)| *digest);
    tables.keep_evidence(&evidence)?;

    let entries = drafts
        .iter()
        .zip(&sealed)
        .map(|(draft, (record, signed))| NewEntry {
            sequence: record.link.sequence,
            signed,
            results: draft.results.iter().collect(),
        });
    tables.append(HOME, &Vec::from_iter(entries))?;
    index::extend(tables, HOME, &start, &indexed)?;
    Ok(sealed)
}
