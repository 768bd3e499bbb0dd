//! The ledger: an append-only, hash-chained SQLite file. The only module with its SQL.

mod audit;
mod query;

use std::{
    io::{self},
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, Transaction, TransactionBehavior, ffi,
    params,
};

pub(crate) use self::query::Filter;
use crate::{
    Error, Result,
    error::{SystemContext, require},
    keys::Key,
    record::{Contents, Digest, Link, Predicate, Signed, gzip},
    system::{State, file},
};

const FORMAT: i64 = 1;
/// Writers queue for a few milliseconds each. This long means that one is stuck.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
/// Evidence above this size is stored gzipped.
const COMPRESS_FROM: usize = 4096;

pub(crate) struct Ledger {
    connection: Connection,
    path: PathBuf,
}

/// What goes into the ledger with a tick's entry.
#[derive(Default)]
pub(crate) struct Attachments<'a> {
    pub results: &'a [Signed],
    pub evidence: Option<&'a Contents>,
}

impl Ledger {
    pub fn open(state: &State) -> Result<Self> {
        let path = state.ledger();
        // Made whole under another name, so that no process meets half a schema.
        let create = |draft: &Path| {
            let connection = Connection::open(draft)?;
            connection.execute_batch(concat!(
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;",
                include_str!("schema.sql"),
                "PRAGMA journal_mode = WAL;"
            ))?;
            connection.close().map_err(|(_, error)| error)
        };
        file::create_once(&path, |draft| create(draft).map_err(io::Error::other))
            .system_context(format_args!("create the ledger {}", path.display()))?;
        let (connection, format) =
            connect(&path).system_context(format_args!("open the ledger {}", path.display()))?;
        if format != FORMAT {
            let cause = match format > FORMAT {
                true => format!(
                    "it has format {format}, and this release reads format {FORMAT}; upgrade donegate"
                ),
                false => {
                    "it is not a donegate ledger; restore it from a backup, or move it away".into()
                }
            };
            return Err(cause).system_context(format_args!("open the ledger {}", path.display()));
        }
        Ok(Self { connection, path })
    }

    /// Signs a record at the end of the chain. When this returns, it is on disk.
    pub fn append<P: Predicate>(
        &mut self,
        key: &Key,
        attachments: &Attachments<'_>,
        record: impl FnOnce(Link) -> P,
    ) -> Result<(P, Signed)> {
        let append = || {
            let transaction = self
                .connection
                .transaction_with_behavior(TransactionBehavior::Immediate)?;
            let last = transaction
                .prepare_cached(
                    "SELECT sequence, digest FROM entries ORDER BY sequence DESC LIMIT 1",
                )?
                .query_row([], |row| {
                    Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?))
                })
                .optional()?;
            let (sequence, previous) = last.map_or((1, None), |(sequence, digest)| {
                (sequence.saturating_add(1), digest.parse().ok())
            });
            let record = record(Link {
                sequence,
                previous,
                time: Timestamp::now(),
                signer: key.id(),
            });
            let signed = key.sign(&record);
            attach(&transaction, sequence, attachments)?;
            transaction
                .prepare_cached("INSERT INTO entries (sequence, digest, signature, statement) VALUES (?, ?, ?, ?)")?
                .execute(params![sequence, signed.digest().to_string(), signed.signature, signed.payload])?;
            transaction.commit().map(|()| (record, signed))
        };
        append().or_else(|error| match error {
            rusqlite::Error::SqliteFailure(failure, Some(rule))
                if failure.extended_code.get() == ffi::SQLITE_CONSTRAINT_TRIGGER =>
            {
                Err(Error::Refused(rule))
            }
            other => Err(other)
                .system_context(format_args!("write to the ledger {}", self.path.display())),
        })
    }

    /// Evidence or a manifest, held to its digest.
    pub fn evidence(&self, digest: Digest) -> Result<Vec<u8>> {
        let read = || {
            self.connection
                .prepare_cached("SELECT CAST(body AS BLOB) FROM evidence WHERE digest = ?")?
                .query_row([digest.to_string()], |row| row.get(0))
                .optional()
        };
        let mut body: Vec<u8> = self.reading(read())?.unwrap_or_default();
        if body.starts_with(&gzip::MAGIC) {
            body = gzip::unpack(&body, 1 << 30).unwrap_or_default();
        }
        require!(
            Digest::of(&body) == digest,
            "the evidence {} was edited or removed",
            digest.short()
        );
        Ok(body)
    }

    fn reading<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.system_context(format_args!("read the ledger {}", self.path.display()))
    }
}

fn connect(path: &Path) -> rusqlite::Result<(Connection, i64)> {
    let open = |name: &Path, flags| {
        let connection =
            Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        let format = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        connection.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON",
        )?;
        Ok((connection, format))
    };
    open(path, OpenFlags::SQLITE_OPEN_READ_WRITE).or_else(|error: rusqlite::Error| {
        // A folder that takes no write has no room for SQLite's side files. With no log there, the file is all there is.
        let is_closed = matches!(
            error.sqlite_error_code(),
            Some(
                ErrorCode::ReadOnly
                    | ErrorCode::CannotOpen
                    | ErrorCode::SystemIoFailure
                    | ErrorCode::DiskFull
            )
        );
        let has_log = path
            .with_extension("db-wal")
            .metadata()
            .is_ok_and(|log| log.len() > 0);
        match url::Url::from_file_path(path) {
            Ok(url) if is_closed && !has_log => open(
                format!("{url}?immutable=1").as_ref(),
                OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
            ),
            _ => Err(error),
        }
    })
}

fn attach(
    transaction: &Transaction<'_>,
    sequence: i64,
    attachments: &Attachments<'_>,
) -> rusqlite::Result<()> {
    let mut insert = transaction.prepare_cached(
        "INSERT INTO results (sequence, position, digest, signature, statement) VALUES (?, ?, ?, ?, ?)",
    )?;
    for (position, result) in (0_i64..).zip(attachments.results) {
        insert.execute(params![
            sequence,
            position,
            result.digest().to_string(),
            result.signature,
            result.payload
        ])?;
    }
    let mut known = transaction.prepare_cached("SELECT 1 FROM evidence WHERE digest = ?")?;
    for (digest, body) in attachments.evidence.into_iter().flatten() {
        let digest = digest.to_string();
        if !known.exists([&digest])? {
            let packed = (body.len() > COMPRESS_FROM).then(|| gzip::pack(body));
            transaction
                .prepare_cached("INSERT INTO evidence VALUES (?, ?)")?
                .execute(params![digest, packed.as_ref().unwrap_or(body)])?;
        }
    }
    Ok(())
}
