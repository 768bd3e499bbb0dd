//! Listing ticks and events. The index only finds them: each is then read and verified.

use std::{collections::HashMap, fmt, str::FromStr};

use super::{
    facts::{id, name},
    write::{CHEAT, EVENT, unmet_term},
};
use crate::{
    Event, Result, Tick,
    ledger::{
        Ledger, Logged, TickFilter,
        filter::Kinds,
        query::Reader,
        sql::{Fields, Query},
    },
};

/// An entry's place among those of all chains.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cursor {
    pub(super) rank: i64,
    pub(super) chain: i64,
}

pub(crate) struct Listed {
    #[cfg(feature = "cli")]
    pub cursor: Cursor,
    /// An error if it does not hold up. That must not hide the rest.
    pub entry: Result<Logged>,
}

impl Cursor {
    pub(super) fn read(fields: &mut Fields) -> Self {
        Self {
            rank: fields.int(),
            chain: fields.int(),
        }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.rank, self.chain)
    }
}

impl FromStr for Cursor {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (rank, chain) = text.split_once('.').unwrap_or((text, ""));
        Ok(Self {
            rank: rank.parse()?,
            chain: chain.parse()?,
        })
    }
}

impl Ledger {
    /// With those that no trusted key has signed.
    #[cfg(feature = "cli")]
    pub fn list(&self, filter: &TickFilter) -> Result<Vec<Listed>> {
        self.read_index(|reader| list(reader, filter, None))
    }

    pub fn trusted_ticks(&self, filter: &TickFilter) -> Result<Vec<Tick>> {
        let mut ticks = Vec::new();
        for listed in self.trusted(filter, Kinds::Ticks)? {
            if let Logged::Tick(tick) = listed.entry? {
                ticks.push(tick);
            }
        }
        Ok(ticks)
    }

    pub fn trusted_events(&self, filter: &TickFilter) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for listed in self.trusted(filter, Kinds::Events)? {
            if let Logged::Event(event) = listed.entry? {
                events.push(event);
            }
        }
        Ok(events)
    }

    /// An embedder may decide by these, so a key that only reports does not count.
    fn trusted(&self, filter: &TickFilter, kinds: Kinds) -> Result<Vec<Listed>> {
        let filter = filter.clone().only(kinds);
        // An entry that does not hold up has no key, and is an error to whoever meets it.
        let keys = [self.keyring.trust()?.ids(), vec![String::new()]].concat();
        self.read_index(|reader| list(reader, &filter, Some(keys.clone())))
    }
}

fn list(
    reader: &Reader<'_>,
    filter: &TickFilter,
    mut keys: Option<Vec<String>>,
) -> Result<Vec<Listed>> {
    // Nobody waits on the word of an unknown key.
    if keys.is_none() && filter.need.is_some() {
        keys = Some(reader.trust.ids());
    }
    let (mut places, mut cursors) = (Vec::new(), HashMap::new());
    for mut row in reader.tables.query(&select(filter, keys))? {
        let cursor = Cursor::read(&mut row);
        let place = (cursor.chain, row.int());
        places.push(place);
        cursors.insert(place, cursor);
    }
    let rows = reader.tables.entries_at(&places)?;
    let listed = reader.tables.with_results(rows)?.into_iter().map(|stored| {
        let (row, logged) = (&stored.entry, stored.logged(&reader.trust));
        Listed {
            #[cfg(feature = "cli")]
            cursor: cursors[&(row.chain, row.sequence)],
            entry: logged.map_err(|error| row.damaged(&error)),
        }
    });
    Ok(listed.collect())
}

fn select(filter: &TickFilter, keys: Option<Vec<String>>) -> Query {
    let mut terms: Vec<String> = Vec::new();
    if let Some(check) = &filter.unmet {
        terms.push(unmet_term(&name(check)));
    }
    if filter.only_cheats {
        terms.push(CHEAT.into());
    }
    if filter.kinds == Kinds::Events {
        terms.push(EVENT.into());
    }

    // The table that has the fewest rows to offer is read in order, until the page is full.
    let (first, mut query) = if let Some(need) = filter.need {
        (
            "unfinished",
            beside_facts("unfinished").and("need = ?", need.to_string()),
        )
    } else if terms.is_empty() {
        (
            "facts",
            Query::new("SELECT rank, chain, sequence FROM facts WHERE true"),
        )
    } else {
        (
            "terms",
            beside_facts("terms").and("term = ?", terms.remove(0)),
        )
    };
    for term in terms {
        let has = "EXISTS (SELECT 1 FROM terms AS other
                   WHERE other.term = ? AND other.rank = facts.rank AND other.chain = facts.chain)";
        query = query.and(has, term);
    }
    if filter.kinds == Kinds::Ticks {
        query = query.then("AND kind NOT IN ('gave-up', 'refused')");
    }
    let since = filter.start().map(|since| since.as_microsecond());
    query = from_source(query, filter)
        .and_if("key IN ?", keys)
        .and_if("kind = ?", filter.kind.map(|kind| kind.to_string()))
        .and_if("name = ?", filter.contract.as_deref().map(name))
        .and_if("path = ?", filter.path.as_ref().map(id))
        .and_if("conversation = ?", filter.conversation.as_deref().map(name))
        .and_if(&format!("{first}.rank >= ?"), since)
        // The sum keeps it from choosing the index by time, which is not in the order that we want.
        .and_if("time + 0 >= ?", since);

    let (beyond, order) = if filter.is_oldest_first {
        (">", "ASC")
    } else {
        ("<", "DESC")
    };
    if let Some(Cursor { rank, chain }) = filter.beyond {
        let condition = format!("({first}.rank, {first}.chain) {beyond} (?, ?)");
        query = query.and(&condition, rank).bind(chain);
    }
    query
        .then(&format!(
            "ORDER BY {first}.rank {order}, {first}.chain {order} LIMIT ?"
        ))
        .bind(filter.limit.unwrap_or(TickFilter::DEFAULT_LIMIT))
}

fn beside_facts(table: &str) -> Query {
    Query::new(format!(
        "SELECT facts.rank, facts.chain, sequence FROM {table} CROSS JOIN facts
         WHERE facts.rank = {table}.rank AND facts.chain = {table}.chain"
    ))
}

/// Adds the conditions that both facts and tallies can be held to.
pub(super) fn from_source(query: Query, filter: &TickFilter) -> Query {
    let wanted = |value: &Option<String>| value.as_deref().map(name);
    query
        .and_if("signer = ?", wanted(&filter.signer))
        .and_if("repository = ?", wanted(&filter.repository))
        .and_if("host = ?", wanted(&filter.host))
        .and_if("harness = ?", wanted(&filter.harness))
        .and_if("contract = ?", wanted(&filter.common_name))
}
