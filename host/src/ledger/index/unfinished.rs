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
}

impl Facts {
    /// The key is part of both ids, so that an entry which does not count can end nothing that does.
    fn work_id(&self) -> String {
        let source = &self.source;
        // With a conversation, replicas on several hosts follow one piece of work, across branches.
        match &*self.conversation {
            "" => self.place_id(),
            conversation => id(&(&source.key, &source.repository, &self.path, conversation)),
        }
    }

    /// Once the work is done, or a person has approved it, nobody waits in that checkout.
    fn ends_waiting(&self) -> bool {
        matches!(self.kind, Some(EntryKind::Done) | None)
    }

    fn place_id(&self) -> String {
        let source = &self.source;
        id(&(&source.key, &source.host, &self.path, &self.branch))
    }
}

impl Unfinished {
    pub fn load<'f>(tables: &Tables<'_>, facts: impl Iterator<Item = &'f Facts>) -> Result<Self> {
        let (mut ids, mut places) = (BTreeSet::new(), BTreeSet::new());
        for facts in facts {
            ids.insert(facts.work_id());
            if facts.ends_waiting() {
                places.insert(facts.place_id());
            }
        }
        let query = Query::new("SELECT id, place, since, need, rank, chain FROM unfinished")
            .then("WHERE id IN ? OR place IN ?")
            .bind(Vec::from_iter(ids.union(&places).cloned()))
            .bind(Vec::from_iter(places));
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
        })
    }

    /// If the entry finishes work that was not done before, gives the time at which that first showed.
    pub fn follow(&mut self, facts: &Facts, time: i64, entry: Cursor) -> Option<i64> {
        let (id, place) = (facts.work_id(), facts.place_id());
        if facts.ends_waiting() {
            // The others' clocks run on, until their own stops are done.
            for work in self.works.values_mut().filter(|work| work.place == place) {
                work.place.clear();
                work.need = None;
            }
            // An approval finishes no work.
            if facts.kind != Some(EntryKind::Done) {
                return None;
            }
            let own = self.works.remove(&id);
            self.works.remove(&place);
            return own.map(|own| own.since);
        }
        let need = match facts.kind {
            _ if facts.needs_review => Some(Need::Review),
            Some(EntryKind::GaveUp) => Some(Need::GaveUp),
            Some(EntryKind::Blocked) => Some(Need::Blocked),
            _ => None,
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
        if !self.loaded.is_empty() {
            tables.query(&Query::new("DELETE FROM unfinished WHERE id IN ?").bind(self.loaded))?;
        }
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
