//! Running the ledger's statements on SQLite.

use std::ops::RangeInclusive;

use rusqlite::{
    Connection, MAIN_DB, ToSql, params_from_iter,
    types::{Assign, Null, ValueRef},
};

use super::Action;
use crate::{
    Event, Result,
    error::require,
    ledger::{
        index,
        sql::{Dialect, Fields, NewEntry, Query, Session, Value},
    },
    record::{Digest, Predicate, Signed, task::TaskRecord},
    text,
};

const DIALECT: Dialect = Dialect {
    is_shared: false,
    chains: "(SELECT 0 AS id, '' AS name)",
    chain: "0",
    repository: "json_extract(statement, '$.predicate.place.repository')",
    folder: "json_extract(statement, '$.predicate.place.folder')",
};

/// No format has it, since its text is no rule, and a ledger without it reads the same.
const APPROVALS_BY_PLACE: &str = "CREATE INDEX IF NOT EXISTS approvals_by_place
    ON entries (json_extract(statement, '$.predicate.place.repository'))
    WHERE kind = 'urn:donegate:approval:v1'";

pub(super) struct Sqlite<'a> {
    pub connection: &'a Connection,
    pub action: Action<'a>,
}

impl Sqlite<'_> {
    /// A write that changes nothing, to learn whether one succeeds.
    #[cfg(feature = "cli")]
    pub fn touch(&self) -> Result<()> {
        self.run(&format!("PRAGMA user_version = {}", self.format()?))
    }

    fn format(&self) -> Result<i64> {
        let format = self.query(&Query::new("PRAGMA user_version"))?.pop();
        Ok(format.map_or(0, |mut format| format.int()))
    }

    fn run(&self, script: &str) -> Result<()> {
        self.action.check(self.connection.execute_batch(script))
    }
}

impl Session for Sqlite<'_> {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn query(&self, query: &Query) -> Result<Vec<Fields>> {
        let sql = query
            .text
            .replace("IN ?", "IN (SELECT value FROM json_each(?))");
        let mut statement = self.action.check(self.connection.prepare_cached(&sql))?;
        let rows = statement.query_map(params_from_iter(&query.values), fields);
        self.action.check(rows.and_then(Iterator::collect))
    }

    fn insert(&self, into: &str, rows: Vec<Vec<Value>>, on_conflict: &str) -> Result<()> {
        let Some(first) = rows.first() else {
            return Ok(());
        };
        let marks = vec!["?"; first.len()].join(", ");
        let sql = format!("INSERT INTO {into} VALUES ({marks}) {on_conflict}");
        let mut statement = self.action.check(self.connection.prepare_cached(&sql))?;
        for row in rows {
            self.action
                .check(statement.execute(params_from_iter(row)))?;
        }
        Ok(())
    }

    /// A tick's results go in before the entry that lists them.
    fn append(&self, _: i64, entries: &[NewEntry<'_>]) -> Result<()> {
        for entry in entries {
            let into = "results (sequence, position, digest, signature, statement)";
            for (position, result) in (0..).zip(&entry.results) {
                self.insert(into, vec![row(&[entry.sequence, position], result)], "")?;
            }
            let into = "entries (sequence, digest, signature, statement)";
            self.insert(into, vec![row(&[entry.sequence], entry.signed)], "")?;
        }
        Ok(())
    }

    fn keep_evidence(&self, evidence: &[(Digest, &[u8])]) -> Result<()> {
        for &(digest, content) in evidence {
            self.keep(digest, content)?;
        }
        Ok(())
    }

    fn evidence(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        self.find(digest)
    }

    fn upgrade(&self) -> Result<()> {
        let format = self.format()?;
        let scripts = [include_str!("upgrade-2.sql"), include_str!("upgrade-3.sql")];
        for (to, script) in (2..).zip(scripts) {
            if format < to {
                self.run(script)?;
            }
        }
        self.make_index()
    }

    fn may_hold(&self, kind: &str) -> Result<bool> {
        Ok(match kind {
            Event::TYPE => self.format()? >= 2,
            TaskRecord::TYPE => self.format()? >= 3,
            _ => true,
        })
    }

    fn has_index(&self) -> Result<bool> {
        let exists = self.connection.table_exists(None, index::PROGRESS);
        self.action.check(exists)
    }

    fn make_index(&self) -> Result<()> {
        if self.is_read_only() {
            // These hide any of the same names in the file.
            self.run(&index_schema().replace("CREATE TABLE", "CREATE TEMP TABLE"))
        } else if self.has_index()? {
            Ok(())
        } else {
            self.run(&whole_index_schema())
        }
    }

    fn is_read_only(&self) -> bool {
        self.connection.is_readonly(MAIN_DB) != Ok(false)
    }

    /// `check_whole` does that.
    fn check_columns(&self, _: i64, _: RangeInclusive<i64>) -> Result<()> {
        Ok(())
    }

    /// This also compares each worked-out column and index with its statement.
    fn check_whole(&self) -> Result<()> {
        let report = self.query(&Query::new("PRAGMA integrity_check(1)"))?;
        let report: String = report.into_iter().map(|mut line| line.text()).collect();
        require!(report == "ok", "SQLite finds the file damaged: {report}");
        Ok(())
    }
}

pub(super) fn whole_index_schema() -> String {
    format!("{}{APPROVALS_BY_PLACE};", index_schema())
}

/// Each of its tables is read by its primary key, so a row id would only double the work.
fn index_schema() -> String {
    index::SCHEMA.replace("\n);", "\n) WITHOUT ROWID;")
}

fn row(place: &[i64], signed: &Signed) -> Vec<Value> {
    let mut row = Vec::from_iter(place.iter().copied().map(Value::Int));
    row.extend([
        signed.digest().into(),
        signed.signature.as_slice().into(),
        signed.payload.as_str().into(),
    ]);
    row
}

fn fields(row: &rusqlite::Row<'_>) -> rusqlite::Result<Fields> {
    let values = (0..row.as_ref().column_count()).map(|column| {
        Ok(match row.get_ref(column)? {
            ValueRef::Integer(number) => Value::Int(number),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes.into(),
            ValueRef::Null | ValueRef::Real(_) => Value::Null,
        })
    });
    values.collect::<rusqlite::Result<_>>().map(Fields::new)
}

impl ToSql for Value {
    fn to_sql(&self, to: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Null => Null.to_sql(to),
            Self::Int(number) => number.to_sql(to),
            Self::Text(text) => text.to_sql(to),
            Self::Bytes(bytes) => bytes.to_sql(to),
            Self::Ints(list) => text::json(list).to_sql(to),
            Self::Texts(list) => text::json(list).to_sql(to),
        }
    }
}
