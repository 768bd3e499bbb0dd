//! A machine's own store: one SQLite file.

mod access;
mod evidence;
mod session;

use std::{
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, ffi};
use url::Url;

pub(super) use self::access::File;
use self::session::Sqlite;
use crate::{Error, Result, error::SystemContext, system::file};

/// The earlier ones read the same, and are upgraded by the first write that format 1 lacks.
const FORMAT: i64 = 3;
/// In WAL mode, a reader waits only while another process opens or closes the file.
const READ_WAIT: Duration = Duration::from_secs(5);

/// A tick under a server runs more than the default of 16.
const STATEMENTS_KEPT: usize = 64;

/// The file as it was when we opened it.
struct Open {
    connection: Connection,
    path: PathBuf,
    /// Of the file and of its log, as they were opened.
    ids: [Option<FileId>; 2],
}

/// A device and an inode.
type FileId = (u64, u64);

/// What is being done to which file, for an error to say.
#[derive(Clone, Copy)]
struct Action<'a> {
    verb: &'static str,
    path: &'a Path,
}

impl Open {
    /// `None` while another program has the whole file locked.
    pub fn at(path: &Path) -> Result<Option<Self>> {
        // Made whole under another name, so that no process meets half a schema.
        file::create_once(path, |draft| create(draft).map_err(io::Error::other))
            .system_context(format_args!("create the ledger {}", path.display()))?;
        let action = format!("open the ledger {}", path.display());
        let (connection, format) = match connect(path) {
            Err(error) if is_busy(&error) => return Ok(None),
            other => other.system_context(&action)?,
        };
        check_format(format).system_context(&action)?;
        Ok(Some(Self {
            connection,
            path: path.into(),
            ids: file_ids(path),
        }))
    }

    /// False once the file has been moved, removed or replaced. What is written then is lost.
    pub fn is_in_place(&self) -> bool {
        file_ids(&self.path) == self.ids
    }

    /// False if it was opened on a disk that took no write.
    pub fn is_writable(&self) -> bool {
        self.connection.is_readonly(MAIN_DB) == Ok(false)
    }

    pub fn reader(&self) -> Sqlite<'_> {
        Sqlite {
            connection: &self.connection,
            action: Action {
                verb: "read",
                path: &self.path,
            },
        }
    }

    /// Starts a write, unless another is under way.
    pub fn try_lock(&self) -> Result<bool> {
        let (connection, action) = (&self.connection, self.writing());
        action.check(connection.busy_timeout(Duration::ZERO))?;
        let begun = connection.execute_batch("BEGIN IMMEDIATE");
        action.check(connection.busy_timeout(READ_WAIT))?;
        match begun {
            Err(error) if is_busy(&error) => Ok(false),
            other => action.check(other.map(|()| true)),
        }
    }

    /// After [`try_lock`](Self::try_lock): keeps all that `work` writes, or on an error none of it.
    pub fn write<T>(&self, work: impl FnOnce(&Sqlite<'_>) -> Result<T>) -> Result<T> {
        let action = self.writing();
        let _rollback = Rollback(&self.connection);
        let value = work(&Sqlite {
            connection: &self.connection,
            action,
        })?;
        action.check(self.connection.execute_batch("COMMIT"))?;
        if !self.is_in_place() {
            return Err("it was moved or replaced meanwhile; try again")
                .system_context(format_args!("write to the ledger {}", self.path.display()));
        }
        Ok(value)
    }

    fn writing(&self) -> Action<'_> {
        Action {
            verb: "write to",
            path: &self.path,
        }
    }
}

impl Drop for Open {
    /// SQLite leaves the log of a moved file where it is, and would apply it to the next file there.
    fn drop(&mut self) {
        if !self.is_in_place() {
            let _ = self
                .connection
                .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        }
    }
}

/// Ends a write that was not committed, after a panic too.
struct Rollback<'a>(&'a Connection);

impl Drop for Rollback<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            let _ = self.0.execute_batch("ROLLBACK");
        }
    }
}

fn file_ids(path: &Path) -> [Option<FileId>; 2] {
    let files = [path, &path.with_extension("db-wal")].map(|path| path.metadata().ok());
    files.map(|file| file.map(|file| (file.dev(), file.ino())))
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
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
    connection.execute_batch(&format!(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {} {} PRAGMA journal_mode = WAL;",
        include_str!("schema.sql"),
        session::whole_index_schema()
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
    connection.busy_timeout(Duration::ZERO)?;
    let format = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    connection.busy_timeout(READ_WAIT)?;
    connection.set_prepared_statement_cache_capacity(STATEMENTS_KEPT);
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON",
    )?;
    Ok((connection, format))
}
