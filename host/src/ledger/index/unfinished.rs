//! Following each conversation from its first block to done.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Cursor,
    facts::{Facts, id},
};
use crate::{
    Result,
    ledger::{Tables, open::EntryKind, sql::Query},
};

/// Why work waits for a person.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Need {
    /// Tests have changed, and only a person can accept that.
    Review,
    GaveUp,
    Blocked,
}

struct Work {
    place: String,
    since: i64,
    need: Option<Need>,
    /// The entry that says so.
    entry: Cursor,
}

/// The rows that a group of entries touches.
pub(super) struct Unfinished {
    works: BTreeMap<String, Work>,
    loaded: Vec<String>,
    finished_places: BTreeSet<String>,
}

impl Facts {
    /// The key is part of both ids, so that an entry which does not count can end nothing that does.
    fn work_id(&self) -> String {
        let source = &self.source;
        let work = (&source.key, &source.repository, &self.path);
        // With a conversation, replicas on several hosts follow one piece of work, across branches.
        match &*self.conversation {
            "" => id(&(work, &source.host, &self.branch)),
            conversation => id(&(work, conversation)),
        }
    }

    fn place_id(&self) -> String {
        let source = &self.source;
        id(&(&source.key, &source.host, &self.path, &self.branch))
    }
}

impl Unfinished {
    pub fn load<'f>(tables: &Tables<'_>, facts: impl Iterator<Item = &'f Facts>) -> Result<Self> {
        let ids = BTreeSet::from_iter(facts.map(Facts::work_id));
        let query = Query::new("SELECT id, place, since, need, rank, chain FROM unfinished")
            .then("WHERE id IN ?")
            .bind(Vec::from_iter(ids));
        let works = tables.query(&query)?.into_iter().map(|mut row| {
            let id = row.text();
            let work = Work {
                place: row.text(),
                since: row.int(),
                need: row.text().parse().ok(),
                entry: Cursor::read(&mut row),
            };
            (id, work)
        });
        let works = BTreeMap::from_iter(works);
        Ok(Self {
            loaded: works.keys().cloned().collect(),
            works,
            finished_places: BTreeSet::new(),
        })
    }

    /// If the entry finishes work that was not done before, gives the time at which that first showed.
    pub fn follow(&mut self, facts: &Facts, time: i64, entry: Cursor) -> Option<i64> {
        let (id, place) = (facts.work_id(), facts.place_id());
        let need = match facts.kind {
            // Once the work is done, or a person has approved it, nobody waits in that checkout.
            Some(EntryKind::Done) | None => {
                let own = self.works.remove(&id);
                self.works.retain(|_, other| other.place != place);
                self.finished_places.insert(place);
                return own.filter(|_| facts.kind.is_some()).map(|own| own.since);
            }
            Some(_) if facts.needs_review => Some(Need::Review),
            Some(EntryKind::GaveUp) => Some(Need::GaveUp),
            Some(EntryKind::Blocked) => Some(Need::Blocked),
            Some(EntryKind::NotDone | EntryKind::Refused) => None,
        };
        let earlier = self.works.get(&id);
        // The hook lets an agent go that has told the user of its tests. Those still wait.
        if need == Some(Need::GaveUp) && earlier.is_some_and(|work| work.need == Some(Need::Review))
        {
            return None;
        }
        let work = Work {
            place,
            since: earlier.map_or(time, |work| work.since),
            need,
            entry,
        };
        self.works.insert(id, work);
        None
    }

    pub fn save(self, tables: &Tables<'_>) -> Result<()> {
        let stale = Query::new("DELETE FROM unfinished WHERE id IN ? OR place IN ?")
            .bind(self.loaded)
            .bind(Vec::from_iter(self.finished_places));
        tables.query(&stale)?;
        let rows = self.works.into_iter().map(|(id, work)| {
            let need = work.need.map(|need| need.to_string()).unwrap_or_default();
            vec![
                id.into(),
                work.place.into(),
                work.since.into(),
                need.into(),
                work.entry.rank.into(),
                work.entry.chain.into(),
            ]
        });
        tables.insert("unfinished", rows.collect(), "")
    }
}
