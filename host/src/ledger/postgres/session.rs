//! Running the ledger's statements on PostgreSQL: each by itself, or all in one transaction.

use std::{cell::Cell, ops::RangeInclusive};

use super::{BEGIN, Connection, Failure, Server};
use crate::{
    Error, Result,
    error::SystemContext,
    ledger::{
        Wait,
        sql::{Dialect, Fields, NewEntry, Query, Session, Value},
    },
    record::{Digest, Signed},
};

const DIALECT: Dialect = Dialect {
    is_shared: true,
    chains: "chains",
    chain: "chain",
    repository: "repository",
    folder: "folder",
};

type Attempt<T> = std::result::Result<T, Failure>;

/// Where a session gets its connection, and what it makes of a failure.
pub(super) trait Connected {
    fn with<T>(&self, ask: impl FnMut(&Connection<'_>) -> Attempt<T>) -> Result<T>;

    fn note(&self, _last: Appended) {}
}

pub(super) struct Reader<'a> {
    pub server: &'a Server,
    pub wait: &'a Wait,
}

impl Connected for Reader<'_> {
    fn with<T>(&self, ask: impl FnMut(&Connection<'_>) -> Attempt<T>) -> Result<T> {
        self.server.persist("read", self.wait, ask)
    }
}

/// It holds the ledger's lock. Dropping it takes back what was not committed.
pub(super) struct Transaction<'a> {
    connection: &'a Connection<'a>,
    is_open: Cell<bool>,
    /// What has ended it, for whoever decides whether to try again.
    pub failure: Cell<Option<Failure>>,
    pub appended: Cell<Option<Appended>>,
}

/// The last entry of a transaction. Its digest covers all the entries before it.
pub(super) struct Appended {
    chain: i64,
    sequence: i64,
    digest: Digest,
}

impl<'a> Transaction<'a> {
    pub fn begin(connection: &'a Connection<'a>) -> Attempt<Self> {
        let transaction = Self {
            connection,
            is_open: Cell::new(true),
            failure: Cell::default(),
            appended: Cell::default(),
        };
        connection.run(BEGIN)?;
        Ok(transaction)
    }

    pub fn has(&self, entry: &Appended) -> Attempt<bool> {
        let query = Query::new("SELECT 1 FROM entries WHERE chain = ?")
            .bind(entry.chain)
            .and("sequence = ?", entry.sequence)
            .and("digest = ?", entry.digest);
        Ok(!self.connection.query(&query)?.is_empty())
    }

    pub fn commit(&self) -> Attempt<()> {
        // The server answers COMMIT with a rollback, and no error, once a statement has failed.
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        self.connection.run("COMMIT")?;
        self.is_open.set(false);
        Ok(())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if self.is_open.get() && self.connection.run("ROLLBACK").is_err() {
            self.connection.discard();
        }
    }
}

impl Connected for Transaction<'_> {
    fn with<T>(&self, mut ask: impl FnMut(&Connection<'_>) -> Attempt<T>) -> Result<T> {
        let answer = ask(self.connection);
        if let Err(failure) = &answer {
            let first = self.failure.take();
            self.failure.set(first.or_else(|| Some(failure.clone())));
        }
        answer.system_context("write to the ledger")
    }

    fn note(&self, last: Appended) {
        self.appended.set(Some(last));
    }
}

impl<C: Connected> Session for C {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn query(&self, query: &Query) -> Result<Vec<Fields>> {
        self.with(|connection| connection.query(query))
    }

    fn insert(&self, into: &str, rows: Vec<Vec<Value>>, on_conflict: &str) -> Result<()> {
        self.with(|connection| connection.insert(into, &rows, on_conflict))
    }

    fn append(&self, chain: i64, entries: &[NewEntry<'_>]) -> Result<()> {
        let results = entries.iter().flat_map(|entry| {
            let results = (0..).zip(&entry.results);
            results.map(move |(position, result)| row(&[chain, entry.sequence, position], result))
        });
        let into = "results (chain, sequence, position, signature, statement)";
        self.insert(into, results.collect(), "")?;
        let rows = entries
            .iter()
            .map(|entry| row(&[chain, entry.sequence], entry.signed));
        let into = "entries (chain, sequence, signature, statement)";
        self.insert(into, rows.collect(), "")?;
        if let Some(last) = entries.last() {
            self.note(Appended {
                chain,
                sequence: last.sequence,
                digest: last.signed.digest(),
            });
        }
        Ok(())
    }

    fn keep_evidence(&self, evidence: &[(Digest, &[u8])]) -> Result<()> {
        let rows = evidence
            .iter()
            .map(|&(digest, body)| vec![digest.into(), body.into()]);
        self.insert("evidence", rows.collect(), "ON CONFLICT DO NOTHING")
    }

    fn evidence(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        let query = Query::new("SELECT body FROM evidence WHERE digest = ?").bind(digest);
        Ok(self.query(&query)?.pop().map(|mut row| row.bytes()))
    }

    /// A connection does that as it is made, and the same for the index.
    fn upgrade(&self) -> Result<()> {
        Ok(())
    }

    fn may_hold(&self, _: &str) -> Result<bool> {
        Ok(true)
    }

    fn has_index(&self) -> Result<bool> {
        Ok(true)
    }

    fn make_index(&self) -> Result<()> {
        Ok(())
    }

    fn is_read_only(&self) -> bool {
        false
    }

    fn check_columns(&self, chain: i64, sequences: RangeInclusive<i64>) -> Result<()> {
        let query = Query::new("SELECT sequence FROM entries WHERE chain = ?")
            .bind(chain)
            .and("sequence >= ?", *sequences.start())
            .and("sequence <= ?", *sequences.end())
            .then("AND entries IS DISTINCT FROM worked_out(entries, parsed(statement))")
            .then("ORDER BY sequence LIMIT 1");
        match self.query(&query)?.pop() {
            Some(mut row) => Err(Error::Refused(format!(
                "entry {}: a column was edited, and no longer says what its statement does",
                row.int()
            ))),
            None => Ok(()),
        }
    }

    /// The files are the server's concern.
    fn check_whole(&self) -> Result<()> {
        Ok(())
    }
}

fn row(place: &[i64], signed: &Signed) -> Vec<Value> {
    let mut row = Vec::from_iter(place.iter().copied().map(Value::Int));
    row.extend([
        signed.signature.as_slice().into(),
        signed.payload.as_str().into(),
    ]);
    row
}
