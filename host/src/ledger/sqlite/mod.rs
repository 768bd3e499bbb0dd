//! The ledger's store: one SQLite file.

mod tables;

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior, ffi};
use url::Url;

pub(super) use self::tables::Tables;
use crate::{Error, Result, error::SystemContext, system::file};

/// Format 1 reads the same. It is upgraded by the first write that needs more.
const FORMAT: i64 = 2;
/// Writers queue for a few milliseconds each. This long means that one is stuck.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Store {
    connection: Connection,
    path: PathBuf,
}

/// What is being done to which file, for an error to say.
#[derive(Clone, Copy)]
struct Action<'a> {
    verb: &'static str,
    path: &'a Path,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        // Made whole under another name, so that no process meets half a schema.
        file::create_once(path, |draft| create(draft).map_err(io::Error::other))
            .system_context(format_args!("create the ledger {}", path.display()))?;
        let action = format!("open the ledger {}", path.display());
        let (connection, format) = connect(path).system_context(&action)?;
        check_format(format).system_context(&action)?;
        Ok(Self {
            connection,
            path: path.into(),
        })
    }

    pub fn tables(&self) -> Tables<'_> {
        Tables::new(
            &self.connection,
            Action {
                verb: "read",
                path: &self.path,
            },
        )
    }

    /// Reads one state of the ledger, however many entries are written meanwhile.
    pub fn snapshot<T>(&mut self, read: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T> {
        let action = Action {
            verb: "read",
            path: &self.path,
        };
        let transaction = action.check(self.connection.transaction())?;
        read(&Tables::new(&transaction, action))
    }

    /// Keeps all that `work` writes, or on an error none of it. No other writer runs meanwhile.
    pub fn write<T>(&mut self, work: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T> {
        let action = Action {
            verb: "write to",
            path: &self.path,
        };
        let transaction = action.check(
            self.connection
                .transaction_with_behavior(TransactionBehavior::Immediate),
        )?;
        let value = work(&Tables::new(&transaction, action))?;
        action.check(transaction.commit())?;
        Ok(value)
    }
}

impl Action<'_> {
    /// A trigger's objection is a refusal. Any other error is the machine's.
    fn check<T>(self, result: rusqlite::Result<T>) -> Result<T> {
        match result {
            Err(rusqlite::Error::SqliteFailure(failure, Some(rule)))
                if failure.extended_code.get() == ffi::SQLITE_CONSTRAINT_TRIGGER =>
            {
                Err(Error::Refused(rule))
            }
            other => other.system_context(format_args!(
                "{} the ledger {}",
                self.verb,
                self.path.display()
            )),
        }
    }
}

fn create(path: &Path) -> rusqlite::Result<()> {
    let connection = Connection::open(path)?;
    connection.execute_batch(concat!(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;",
        include_str!("schema.sql"),
        "PRAGMA journal_mode = WAL;"
    ))?;
    connection.close().map_err(|(_, error)| error)
}

fn check_format(format: i64) -> std::result::Result<(), String> {
    match format {
        1..=FORMAT => Ok(()),
        ..1 => Err("it is not a donegate ledger; restore it from a backup, or move it away".into()),
        _ => Err(format!(
            "it has format {format}, and this release reads up to {FORMAT}; upgrade donegate"
        )),
    }
}

/// Gives the ledger's format too.
fn connect(path: &Path) -> rusqlite::Result<(Connection, i64)> {
    let error = match connect_as(path, OpenFlags::SQLITE_OPEN_READ_WRITE) {
        Ok(opened) => return Ok(opened),
        Err(error) => error,
    };
    // A folder that takes no write has no room for SQLite's side files. With no
    // log there, the file is all there is.
    let takes_no_write = matches!(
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
    match Url::from_file_path(path) {
        Ok(url) if takes_no_write && !has_log => connect_as(
            format!("{url}?immutable=1").as_ref(),
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        ),
        _ => Err(error),
    }
}

fn connect_as(name: &Path, flags: OpenFlags) -> rusqlite::Result<(Connection, i64)> {
    let connection = Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    let format = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON",
    )?;
    Ok((connection, format))
}
