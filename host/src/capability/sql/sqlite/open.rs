//! Opening a database so that nothing writes to it, or beside it.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use rusqlite::{
    Connection, OpenFlags,
    config::DbConfig,
    hooks::{AuthAction, AuthContext, Authorization},
    limits::Limit,
};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::math;
use crate::{capability::sql::MAX_RESULT, system::task::lock};

/// Pragmas that read, whatever their argument.
const INSPECTING: [&str; 10] = [
    "table_info",
    "table_xinfo",
    "table_list",
    "index_list",
    "index_info",
    "index_xinfo",
    "foreign_key_list",
    "foreign_key_check",
    "integrity_check",
    "quick_check",
];
/// Pragmas that read when they have no argument.
const SETTINGS: [&str; 9] = [
    "user_version",
    "application_id",
    "schema_version",
    "data_version",
    "encoding",
    "journal_mode",
    "page_count",
    "page_size",
    "freelist_count",
];

/// How a database stands, as far as that decides how to open it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// It has a rollback journal, or someone has it open.
    Shared,
    /// It is in WAL mode, and nobody has it open. A reader that took part in the locking would
    /// make side files, which only a writer may remove. So ours takes no lock, and its answer
    /// counts only if the mode, with this time in it, is the same afterwards.
    Idle(Option<SystemTime>),
}

impl Mode {
    pub fn of(path: &Path, file: &File) -> Self {
        let mut header = [0; 20];
        let is_wal = file.read_exact_at(&mut header, 0).is_ok() && header[19] == 2;
        if !is_wal || path.with_file_name(log_name(path)).exists() {
            return Self::Shared;
        }
        Self::Idle(path.metadata().and_then(|file| file.modified()).ok())
    }
}

fn log_name(path: &Path) -> OsString {
    let mut name = path.file_name().unwrap_or_default().to_owned();
    name.push("-wal");
    name
}

/// Closing any descriptor of a file drops all of the process's locks on it. So the queries that
/// are under way on a database share one, to read its header with.
pub(super) fn handle(path: &Path) -> io::Result<Arc<File>> {
    static OPEN: Mutex<BTreeMap<PathBuf, Weak<File>>> = Mutex::new(BTreeMap::new());
    let mut open = lock(&OPEN);
    open.retain(|_, file| file.strong_count() > 0);
    if let Some(file) = open.get(path).and_then(Weak::upgrade) {
        return Ok(file);
    }
    let file = Arc::new(File::open(path)?);
    open.insert(path.into(), Arc::downgrade(&file));
    Ok(file)
}

/// `refused` is set if a statement asks for more than reading.
pub(super) fn open(
    path: &Path,
    mode: Mode,
    stop: CancellationToken,
    refused: Arc<AtomicBool>,
) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_NOFOLLOW
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = match (mode, Url::from_file_path(path)) {
        (Mode::Idle(_), Ok(url)) => Connection::open_with_flags(
            format!("{url}?immutable=1"),
            flags | OpenFlags::SQLITE_OPEN_URI,
        )?,
        _ => Connection::open_with_flags(path, flags)?,
    };
    math::add_to(&connection)?;
    connection.busy_timeout(Duration::ZERO)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    // The schema loads first, since old ones may rely on the leniency that goes next.
    connection.prepare("SELECT 1 FROM sqlite_schema")?;
    // Otherwise a mistyped "column" is read as a string.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_RESULT as i32)?;
    connection.set_limit(Limit::SQLITE_LIMIT_SQL_LENGTH, 1 << 20)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000)?;
    connection.progress_handler(1000, Some(move || stop.is_cancelled()))?;
    connection.authorizer(Some(move |context: AuthContext<'_>| {
        let allowed = only_reads(context.action);
        refused.fetch_or(!allowed, Ordering::Relaxed);
        if allowed {
            Authorization::Allow
        } else {
            Authorization::Deny
        }
    }))?;
    Ok(connection)
}

fn only_reads(action: AuthAction<'_>) -> bool {
    match action {
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Recursive => true,
        AuthAction::Function { function_name } => {
            !matches!(function_name, "load_extension" | "fts3_tokenizer")
        }
        AuthAction::Pragma {
            pragma_name,
            pragma_value,
        } => {
            let name = pragma_name.to_ascii_lowercase();
            INSPECTING.contains(&name.as_str())
                || pragma_value.is_none() && SETTINGS.contains(&name.as_str())
        }
        // Opening a virtual table prepares these, and runs none: the first to declare it, and
        // the others for an R*Tree's own tables. A check's statement must be read-only too.
        AuthAction::Update {
            table_name: "sqlite_master",
            ..
        } => true,
        AuthAction::Insert { table_name }
        | AuthAction::Delete { table_name }
        | AuthAction::Update { table_name, .. } => ["_node", "_rowid", "_parent"]
            .iter()
            .any(|shadow| table_name.ends_with(shadow)),
        _ => false,
    }
}
