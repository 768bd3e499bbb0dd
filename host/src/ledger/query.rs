//! Reading the ledger. Whatever comes out of here has been held to its signature.

use jiff::Timestamp;
use rusqlite::{Params, named_params};

use super::Ledger;
use crate::{
    Error, Result, Tick, Verdict,
    keys::Trust,
    record::{Predicate, Signed},
    text,
};

/// Which ticks to list. `None` lets all through.
#[derive(Default)]
pub(crate) struct Filter {
    /// A contract's name.
    pub contract: Option<String>,
    pub path: Option<crate::ContractPath>,
    pub verdict: Option<Verdict>,
    pub since: Option<Timestamp>,
    /// A check that did not pass.
    pub unmet: Option<String>,
    pub signer: Option<String>,
    pub limit: u32,
}

pub(super) struct Row {
    pub sequence: i64,
    pub digest: String,
    pub signed: Signed,
}

impl Ledger {
    /// `source` is a table and what follows it. The casts keep a row that was
    /// given another type a matter for the signature, and not an error.
    pub(super) fn rows(&self, source: &str, params: impl Params) -> Result<Vec<Row>> {
        let key = if source.starts_with("entries") {
            "CAST(key AS TEXT)"
        } else {
            "NULL"
        };
        let select = format!(
            "SELECT sequence, CAST(digest AS BLOB), CAST(signature AS BLOB), CAST(statement AS BLOB), {key} FROM {source}"
        );
        let read = |row: &rusqlite::Row<'_>| {
            let bytes = |index| {
                row.get::<_, Option<Vec<u8>>>(index)
                    .map(Option::unwrap_or_default)
            };
            let text =
                |index| bytes(index).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            let key = row
                .get::<_, Option<String>>(4)?
                .and_then(|key| key.parse().ok());
            Ok(Row {
                sequence: row.get(0)?,
                digest: text(1)?,
                signed: Signed {
                    signature: bytes(2)?,
                    payload: text(3)?,
                    key,
                },
            })
        };
        self.reading(
            self.connection
                .prepare_cached(&select)
                .and_then(|mut select| select.query_map(params, read)?.collect()),
        )
    }

    pub(super) fn results(&self, sequence: i64) -> Result<Vec<Row>> {
        self.rows("results WHERE sequence = ? ORDER BY position", [sequence])
    }

    pub(super) fn assemble(entry: Row, results: Vec<Row>, trusted: &Trust) -> Result<Tick> {
        let key = entry.signed.key;
        Tick::open(
            results
                .into_iter()
                .chain([entry])
                .map(|row| Signed { key, ..row.signed })
                .collect(),
            trusted,
        )
    }

    fn ticks_of(&self, entries: Vec<Row>, trusted: &Trust) -> Result<Vec<Tick>> {
        let tick = |entry: Row| {
            let sequence = entry.sequence;
            Self::assemble(entry, self.results(sequence)?, trusted).map_err(damaged(sequence))
        };
        entries.into_iter().map(tick).collect()
    }

    /// The newest first.
    pub fn ticks(&self, filter: &Filter, trusted: &Trust) -> Result<Vec<Tick>> {
        // Spelled apart, since SQLite uses no index for a condition behind an OR.
        let (index, path) = if filter.path.is_some() {
            ("INDEXED BY ticks_by_path", "path = :path")
        } else {
            ("NOT INDEXED", ":path IS NULL")
        };
        let source = format!(
            "entries {index} WHERE tick IS NOT NULL AND {path} AND (:contract IS NULL OR contract = :contract)
             AND (:verdict IS NULL OR verdict = :verdict) AND (:signer IS NULL OR signer = :signer)
             AND (:since IS NULL OR julianday(time) >= julianday(:since))
             AND (:unmet IS NULL OR EXISTS (SELECT 1 FROM results WHERE sequence = entries.sequence AND name = :unmet AND status != 'pass'))
             ORDER BY sequence DESC LIMIT :limit"
        );
        let params = named_params! {
            ":path": filter.path.as_deref(), ":contract": filter.contract, ":signer": filter.signer, ":unmet": filter.unmet, ":limit": filter.limit,
            ":verdict": filter.verdict.map(|verdict| verdict.to_string()), ":since": filter.since.map(|since| since.to_string()),
        };
        self.ticks_of(self.rows(&source, params)?, trusted)
    }

    /// The one tick whose id starts like this.
    pub fn tick(&self, start: &str, trusted: &Trust) -> Result<Tick> {
        let entries = self.rows(
            "entries WHERE tick >= ?1 AND tick < ?1 || 'g' LIMIT 2",
            [start.to_ascii_lowercase()],
        )?;
        let start = text::one_line(start);
        if entries.len() > 1 {
            return Err(Error::Usage(format!(
                "several ticks start with `{start}`; give more of the id"
            )));
        }
        self.ticks_of(entries, trusted)?.pop().ok_or_else(|| {
            Error::Usage(format!(
                "no tick starts with `{start}`; `donegate log` lists them"
            ))
        })
    }

    /// The approvals of contracts in a folder, the newest first.
    pub fn approvals<P: Predicate>(&self, root: &str, trusted: &Trust) -> Result<Vec<P>> {
        let source = "entries WHERE kind = 'urn:donegate:approval:v1' AND root = ?
                      AND sequence IN (SELECT max(sequence) FROM entries WHERE kind = 'urn:donegate:approval:v1' AND root = ?1 GROUP BY path)
                      ORDER BY sequence DESC";
        self.rows(source, [root])?
            .iter()
            .map(|row| open(row, trusted))
            .collect()
    }

    /// The steps of one item or of all, the oldest first.
    pub fn item_steps<P: Predicate>(
        &self,
        item: Option<&str>,
        trusted: &Trust,
    ) -> Result<Vec<(P, Signed)>> {
        let rows = self.rows(
            "entries INDEXED BY steps_by_item WHERE item IS NOT NULL AND (?1 IS NULL OR item = ?1) ORDER BY sequence",
            [item],
        )?;
        rows.into_iter()
            .map(|row| Ok((open(&row, trusted)?, row.signed)))
            .collect()
    }
}

fn open<P: Predicate>(row: &Row, trusted: &Trust) -> Result<P> {
    trusted
        .open(&row.signed)
        .map(|(record, _)| record)
        .map_err(damaged(row.sequence))
}

fn damaged(sequence: i64) -> impl Fn(Error) -> Error {
    move |error| {
        Error::Refused(format!(
            "entry {sequence} of the ledger does not hold up ({error}); run `donegate ledger verify`"
        ))
    }
}
