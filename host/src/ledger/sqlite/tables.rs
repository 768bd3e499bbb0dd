//! Each question that the ledger asks of its store, and each write, in SQL.

use jiff::Timestamp;
use rusqlite::{Connection, Params, named_params, params};

use super::Action;
use crate::{
    ContractPath, Result,
    error::require,
    ledger::{Row, TickFilter},
    record::{Contents, Digest, Signed, StepKind, gzip},
};

/// Evidence above this size is stored gzipped.
const COMPRESS_FROM: usize = 4096;
const MAX_EVIDENCE: u64 = 1 << 30;

/// The casts keep a value that was given another type a matter for the signature,
/// and not an error.
const ROW: &str =
    "sequence, CAST(digest AS BLOB), CAST(signature AS BLOB), CAST(statement AS BLOB)";

pub(in crate::ledger) struct Tables<'a> {
    connection: &'a Connection,
    action: Action<'a>,
}

impl<'a> Tables<'a> {
    pub(super) fn new(connection: &'a Connection, action: Action<'a>) -> Self {
        Self { connection, action }
    }

    /// Its sequence and its digest.
    pub fn last_entry(&self) -> Result<Option<(i64, String)>> {
        let sql = "SELECT sequence, digest FROM entries ORDER BY sequence DESC LIMIT 1";
        Ok(self.select(sql, [], |row| row.try_into())?.pop())
    }

    pub fn entries_after(&self, sequence: i64, limit: i64) -> Result<Vec<Row>> {
        self.entries(
            "WHERE sequence > ? ORDER BY sequence LIMIT ?",
            [sequence, limit],
        )
    }

    /// The newest first.
    pub fn ticks(&self, filter: &TickFilter) -> Result<Vec<Row>> {
        // Spelled apart, since SQLite uses no index for a condition behind an OR.
        let by_path = match filter.path {
            Some(_) => "INDEXED BY ticks_by_path WHERE path = :path",
            None => "NOT INDEXED WHERE :path IS NULL",
        };
        self.filtered(&format!("{by_path} AND tick IS NOT NULL"), filter)
    }

    /// The newest first. An event has no verdict and no check for a filter to match.
    pub fn events(&self, filter: &TickFilter) -> Result<Vec<Row>> {
        if self.format()? < 2 {
            return Ok(Vec::new());
        }
        let events = "INDEXED BY events_by_path WHERE kind = 'urn:donegate:event:v1'";
        let by_path = if filter.path.is_some() {
            "path = :path"
        } else {
            ":path IS NULL"
        };
        self.filtered(&format!("{events} AND {by_path}"), filter)
    }

    fn filtered(&self, entries: &str, filter: &TickFilter) -> Result<Vec<Row>> {
        let conditions = format!(
            "{entries}
             AND (:contract IS NULL OR contract = :contract)
             AND (:verdict IS NULL OR verdict = :verdict)
             AND (:signer IS NULL OR signer = :signer)
             AND (:until IS NULL OR sequence <= :until)
             AND (:since IS NULL OR julianday(time) >= julianday(:since))
             AND (:unmet IS NULL OR EXISTS (
                 SELECT 1 FROM results
                 WHERE sequence = entries.sequence AND name = :unmet AND status NOT IN ('pass', 'skipped')))
             ORDER BY sequence DESC LIMIT :limit"
        );
        let since = filter
            .max_age
            .and_then(|age| Timestamp::now().checked_sub(age).ok())
            .filter(|since| *since > Timestamp::UNIX_EPOCH);
        let params = named_params! {
            ":path": filter.path.as_deref(),
            ":contract": filter.contract,
            ":verdict": filter.verdict.map(|verdict| verdict.to_string()),
            ":signer": filter.signer,
            ":until": filter.until,
            ":since": since.map(|since| since.to_string()),
            ":unmet": filter.unmet,
            ":limit": filter.limit.unwrap_or(TickFilter::DEFAULT_LIMIT),
        };
        self.entries(&conditions, params)
    }

    /// At most two, which is enough to tell that `start` is ambiguous.
    pub fn ticks_starting(&self, start: &str) -> Result<Vec<Row>> {
        self.entries("WHERE tick >= ?1 AND tick < ?1 || 'g' LIMIT 2", [start])
    }

    /// For each contract in a folder, its last approval or revocation. The newest first.
    pub fn last_approvals(&self, root: &str, until: Option<i64>) -> Result<Vec<Row>> {
        self.entries(
            "WHERE sequence IN (
                 SELECT max(sequence) FROM entries
                 WHERE kind = 'urn:donegate:approval:v1' AND root = ? AND sequence <= ?
                 GROUP BY path)
             ORDER BY sequence DESC",
            params![root, until.unwrap_or(i64::MAX)],
        )
    }

    /// The newest first.
    pub fn approvals_of(
        &self,
        path: &ContractPath,
        until: Option<i64>,
        limit: u32,
    ) -> Result<Vec<Row>> {
        self.entries(
            "WHERE kind = 'urn:donegate:approval:v1' AND root = ? AND path = ? AND sequence <= ?
             ORDER BY sequence DESC LIMIT ?",
            params![
                path.folder().to_string_lossy(),
                &**path,
                until.unwrap_or(i64::MAX),
                limit
            ],
        )
    }

    /// Of one item or of all, the oldest first.
    pub fn item_steps(&self, item: Option<&str>) -> Result<Vec<Row>> {
        match item {
            Some(item) => self.entries("WHERE item = ? ORDER BY sequence", [item]),
            None => self.entries(
                "INDEXED BY steps_by_item WHERE item IS NOT NULL ORDER BY sequence",
                [],
            ),
        }
    }

    /// Of one contract or of all, the oldest first.
    pub fn tasks(&self, path: Option<&ContractPath>) -> Result<Vec<Row>> {
        if self.format()? < 3 {
            return Ok(Vec::new());
        }
        let tasks = "INDEXED BY tasks_by_path WHERE kind = 'urn:donegate:task:v1'";
        match path {
            Some(path) => self.entries(
                &format!("{tasks} AND path = ? ORDER BY sequence"),
                [&**path],
            ),
            None => self.entries(&format!("{tasks} ORDER BY sequence"), []),
        }
    }

    /// An item's last step that was not a refusal.
    pub fn last_step(&self, item: &str) -> Result<Option<StepKind>> {
        let sql = "SELECT step FROM entries WHERE item = ? AND step != 'refuse'
                   ORDER BY sequence DESC LIMIT 1";
        let step: Option<String> = self.select(sql, [item], |row| row.get(0))?.pop();
        Ok(step.and_then(|step| step.parse().ok()))
    }

    pub fn results(&self, sequence: i64) -> Result<Vec<Row>> {
        let sql = format!("SELECT {ROW}, NULL FROM results WHERE sequence = ? ORDER BY position");
        self.select(&sql, [sequence], read_row)
    }

    pub fn has_signer(&self, identity: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM entries WHERE signer = ? LIMIT 1", [identity])
    }

    /// A write that changes nothing, to learn whether one succeeds.
    #[cfg(feature = "cli")]
    pub fn touch(&self) -> Result<()> {
        self.action.check(
            self.connection
                .pragma_update(None, "user_version", self.format()?),
        )
    }

    pub fn has_results_after(&self, sequence: i64) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM results WHERE sequence > ? LIMIT 1",
            [sequence],
        )
    }

    pub fn evidence(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT CAST(body AS BLOB) FROM evidence WHERE digest = ?";
        let body: Option<Vec<u8>> = self
            .select(sql, [digest.to_string()], |row| row.get(0))?
            .pop();
        Ok(match body {
            Some(packed) if packed.starts_with(&gzip::MAGIC) => {
                gzip::unpack(&packed, MAX_EVIDENCE).ok()
            }
            plain => plain,
        })
    }

    /// This also compares each worked-out column and index with its statement.
    pub fn check_integrity(&self) -> Result<()> {
        let report: Vec<String> = self.select("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
        require!(
            report == ["ok"],
            "SQLite finds the file damaged: {}",
            report.concat()
        );
        Ok(())
    }

    /// Within a write, so that it happens whole and once.
    pub fn upgrade(&self) -> Result<()> {
        let format = self.format()?;
        for (to, script) in
            (2..).zip([include_str!("upgrade-2.sql"), include_str!("upgrade-3.sql")])
        {
            if format < to {
                self.action.check(self.connection.execute_batch(script))?;
            }
        }
        Ok(())
    }

    fn format(&self) -> Result<i64> {
        let format = self
            .select("PRAGMA user_version", [], |row| row.get(0))?
            .pop();
        Ok(format.unwrap_or_default())
    }

    pub fn insert_entry(&self, sequence: i64, entry: &Signed) -> Result<()> {
        self.execute(
            "INSERT INTO entries (sequence, digest, signature, statement) VALUES (?, ?, ?, ?)",
            params![
                sequence,
                entry.digest().to_string(),
                entry.signature,
                entry.payload
            ],
        )
    }

    /// They go in before the entry that lists them.
    pub fn insert_results(&self, sequence: i64, results: &[Signed]) -> Result<()> {
        for (position, result) in (0_i64..).zip(results) {
            let digest = result.digest().to_string();
            self.execute(
                "INSERT INTO results (sequence, position, digest, signature, statement)
                 VALUES (?, ?, ?, ?, ?)",
                params![sequence, position, digest, result.signature, result.payload],
            )?;
        }
        Ok(())
    }

    /// Evidence that an earlier tick had too is kept once.
    pub fn insert_evidence(&self, evidence: &Contents) -> Result<()> {
        for (digest, body) in evidence {
            let digest = digest.to_string();
            if !self.exists("SELECT 1 FROM evidence WHERE digest = ?", [&digest])? {
                let packed = (body.len() > COMPRESS_FROM).then(|| gzip::pack(body));
                let body = packed.as_ref().unwrap_or(body);
                self.execute("INSERT INTO evidence VALUES (?, ?)", params![digest, body])?;
            }
        }
        Ok(())
    }

    /// `conditions` are what follows the table's name.
    fn entries(&self, conditions: &str, params: impl Params) -> Result<Vec<Row>> {
        let sql = format!("SELECT {ROW}, CAST(key AS TEXT) FROM entries {conditions}");
        self.select(&sql, params, read_row)
    }

    fn exists(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(!self.select(sql, params, |_| Ok(()))?.is_empty())
    }

    fn select<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.action.check(self.connection.prepare_cached(sql))?;
        self.action.check(
            statement
                .query_map(params, read)
                .and_then(Iterator::collect),
        )
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        let mut statement = self.action.check(self.connection.prepare_cached(sql))?;
        self.action.check(statement.execute(params))?;
        Ok(())
    }
}

fn read_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Row> {
    type Blob = Option<Vec<u8>>;
    let (sequence, digest, signature, statement, key): (i64, Blob, Blob, Blob, Option<String>) =
        row.try_into()?;
    let [digest, payload] = [digest, statement]
        .map(|bytes| String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned());
    let key = key.and_then(|key| key.parse().ok());
    Ok(Row {
        sequence,
        digest,
        signed: Signed {
            payload,
            key,
            signature: signature.unwrap_or_default(),
        },
    })
}
