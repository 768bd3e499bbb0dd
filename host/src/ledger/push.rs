//! Copying a machine's own chain into a team's store, from where the last push ended.

use super::{
    HOME, Head, Ledger, Tables,
    audit::{Walk, Walked, within},
    index::{self, Facts, Indexed},
    sql::{NewEntry, Query},
    tables::Chain,
};
use crate::{
    Error, Result,
    error::require,
    keys::Trust,
    record::{Contents, Digest},
    text::one_line,
};

/// Evidence goes ahead of its entries once this much has come together.
const MAX_HELD: usize = 16 << 20;

pub(crate) struct Pushed {
    /// What the team's store calls the chain.
    pub name: String,
    pub sent: i64,
    pub total: i64,
}

impl Ledger {
    /// `name` is for a chain that `team` does not have yet. Each page is committed by itself, so
    /// a push that is cut off loses nothing.
    pub fn push(&self, team: &Self, name: &str) -> Result<Pushed> {
        let (first, end) = if self.exists() {
            self.with_tables(|tables| {
                let first = tables.entries_at(&[(HOME, 1)])?.pop();
                Ok((first.map(|row| row.digest), tables.head(HOME)?.sequence))
            })?
        } else {
            (None, 0)
        };
        let copy = team.with_tables(|tables| find_copy(tables, first.as_deref(), name))?;
        let (name, there) = match copy {
            Some(copy) => (copy.name, copy.head),
            None => (name.to_owned(), Head::default()),
        };
        let mut push = Push {
            own: self,
            team,
            first,
            name: &name,
            walk: Walk::default(),
        };
        let sent = push
            .retrace(&there, end)
            .and_then(|()| push.send(end))
            .map_err(|error| within(&format!("the chain `{}` ", one_line(&name)), error))?;
        Ok(Pushed {
            name,
            sent,
            total: end,
        })
    }
}

/// A chain is known by its first entry, so it survives a new host name. One that was started anew
/// has another first entry, and is known by its name.
fn find_copy(tables: &Tables<'_>, first: Option<&str>, name: &str) -> Result<Option<Chain>> {
    let query = Query::new("SELECT id, name FROM chains WHERE name = ? OR id != 0 AND ? = (")
        .then("SELECT digest FROM entries WHERE chain = id AND sequence = 1)")
        .then("ORDER BY name = ? LIMIT 1")
        .bind(name)
        .bind(first.unwrap_or_default())
        .bind(name);
    let Some(mut row) = tables.query(&query)?.pop() else {
        return Ok(None);
    };
    let (id, name) = (row.int(), row.text());
    if id == HOME {
        return Err(Error::Usage(format!(
            "`{name}` is the team's own chain; choose another --name"
        )));
    }
    let head = tables.head(id)?;
    Ok(Some(Chain { id, name, head }))
}

struct Push<'a> {
    own: &'a Ledger,
    team: &'a Ledger,
    /// The digest of our first entry.
    first: Option<String>,
    name: &'a str,
    walk: Walk,
}

impl Push<'_> {
    /// Walks what was pushed before. Digests show any change there, so no signature is checked.
    fn retrace(&mut self, there: &Head, end: i64) -> Result<()> {
        const WAY_OUT: &str = "restore this machine's ledger, or move it away and push the new \
                               one under another --name";
        let pushed = there.sequence;
        require!(
            end >= pushed,
            "was cut short since it was pushed: it had {pushed} entries, and has {end}; {WAY_OUT}"
        );
        let rewritten = "was rewritten since it was pushed: ";
        let skim = |tables: &Tables<'_>| {
            while self.walk.skim_page(tables, HOME, pushed)? {}
            Ok(())
        };
        let skimmed = self.own.with_tables(skim);
        skimmed.map_err(|error| within(rewritten, error))?;
        require!(
            self.walk.head == *there,
            "{rewritten}entry {pushed} is another; {WAY_OUT}"
        );
        Ok(())
    }

    /// Gives the number of entries that it has added.
    fn send(&mut self, end: i64) -> Result<i64> {
        let trust = self.own.keyring.known()?.trust_for_reports();
        let damaged = |error| within("does not hold up: ", error);
        let mut sent = 0;
        while self.walk.head.sequence < end {
            let start = self.walk.head.clone();
            let page = self.next_page(end, &trust).map_err(damaged)?;
            require!(!page.is_empty(), "was cut short during the push");
            let facts = self.own.with_tables(|tables| {
                let facts = page
                    .iter()
                    .map(|entry| Facts::of_walked(tables, entry, &trust));
                Ok(Vec::from_iter(facts))
            })?;
            self.send_evidence(&page).map_err(damaged)?;
            sent += self
                .team
                .write(|tables| self.append(tables, &start, &page, &facts))?;
        }
        Ok(sent)
    }

    fn next_page(&mut self, end: i64, trust: &Trust) -> Result<Vec<Walked>> {
        let walk = &mut self.walk;
        self.own
            .with_tables(|tables| walk.next_page(tables, HOME, end, trust))
    }

    fn send_evidence(&mut self, page: &[Walked]) -> Result<()> {
        let (mut held, mut size) = (Contents::new(), 0);
        for (number, entry) in (1..).zip(page) {
            let walk = &mut self.walk;
            let new = self
                .own
                .with_tables(|tables| walk.new_evidence(tables, entry))?;
            size += new.values().map(|content| content.len()).sum::<usize>();
            held.extend(new);
            if size > MAX_HELD || number == page.len() && size > 0 {
                let evidence: Vec<(Digest, &[u8])> = held
                    .iter()
                    .map(|(digest, body)| (*digest, &**body))
                    .collect();
                self.team.write(|tables| tables.keep_evidence(&evidence))?;
                held.clear();
                size = 0;
            }
        }
        Ok(())
    }

    /// `start` is the entry before the page. Another push of the same chain may have got further.
    fn append(
        &self,
        tables: &Tables<'_>,
        start: &Head,
        page: &[Walked],
        facts: &[Option<Facts>],
    ) -> Result<i64> {
        let chain = match find_copy(tables, self.first.as_deref(), self.name)? {
            Some(chain) => chain,
            None => add_chain(tables, self.name)?,
        };
        let known = (chain.head.sequence - start.sequence).clamp(0, page.len() as i64) as usize;
        if let Some(last) = page[..known].last().map(|last| &last.stored.entry) {
            let copy = tables.entries_at(&[(chain.id, last.sequence)])?.pop();
            require!(
                copy.is_some_and(|copy| copy.digest == last.digest),
                "is being pushed from another ledger too; choose another --name"
            );
        }
        let new = || page[known..].iter().map(|entry| &entry.stored);
        let entries = new().map(|stored| NewEntry {
            sequence: stored.entry.sequence,
            signed: &stored.entry.signed,
            results: stored.results.iter().map(|row| &row.signed).collect(),
        });
        tables.append(chain.id, &Vec::from_iter(entries))?;
        let indexed = new()
            .zip(&facts[known..])
            .map(|(stored, facts)| Indexed::of_row(&stored.entry, facts.as_ref()));
        index::extend(tables, chain.id, &chain.head, &Vec::from_iter(indexed))?;
        Ok((page.len() - known) as i64)
    }
}

fn add_chain(tables: &Tables<'_>, name: &str) -> Result<Chain> {
    let insert = Query::new("INSERT INTO chains SELECT max(id) + 1, ? FROM chains RETURNING id");
    let id = tables.query(&insert.bind(name))?.pop();
    Ok(Chain {
        id: id.map_or(HOME, |mut row| row.int()),
        name: name.into(),
        head: Head::default(),
    })
}
