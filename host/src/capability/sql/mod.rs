//! The sql capability: one statement that only reads, on the live database.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use rusqlite::{
    Connection, ErrorCode, OpenFlags, Statement,
    config::DbConfig,
    hooks::{AuthAction, AuthContext, Authorization},
    limits::Limit,
    types::{Value, ValueRef},
};
use tokio_util::sync::CancellationToken;

use super::{Root, too_large};
use crate::{
    record::{
        Payload,
        request::{Fault, SqlValue, Table},
    },
    system::task::on_thread,
    text::{self, pattern::normalise},
};

/// How long to wait for a writer's lock, at most.
const LOCK_WAIT: Duration = Duration::from_secs(5);
/// Bounds one value, and one result as the host holds it.
const MAX_RESULT: u64 = 256 << 20;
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

pub(super) struct Query<'a> {
    pub statement: &'a str,
    pub parameters: &'a [(Option<String>, SqlValue)],
    pub patience: Duration,
    pub allowance: u64,
}

impl Query<'_> {
    pub fn run(
        &self,
        root: &Root,
        database: &str,
        stop: &CancellationToken,
    ) -> Result<Payload, Fault> {
        let path = root.resolve_within(&normalise(database))?;
        if !path.is_file() {
            return Err(Fault::Invalid(format!("{database} is not a SQLite file")));
        }
        let refused = Arc::new(AtomicBool::new(false));
        let deadline = Instant::now() + self.patience.min(LOCK_WAIT);
        loop {
            // SQLite parses and plans by recursion, which must stay off the guest's stack.
            let thread = std::thread::Builder::new().stack_size(8 << 20);
            let result = on_thread(thread, || {
                self.query(&open(&path, stop.clone(), refused.clone())?)
            })
            .map_err(|error| Fault::Unavailable(format!("cannot start a thread: {error}")))?;
            let error = match result {
                Ok(table) => {
                    return table
                        .map(|table| Payload::json(&table, text::count(table.rows.len(), "row")));
                }
                Err(_) if refused.load(Ordering::Relaxed) => return Err(writes()),
                Err(error) => error,
            };
            let locked = matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked)
            );
            if !locked || stop.is_cancelled() || Instant::now() > deadline {
                return Err(explain(database, error));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn query(&self, connection: &Connection) -> rusqlite::Result<Result<Table, Fault>> {
        let mut statement = connection.prepare(self.statement)?;
        if !statement.readonly() || statement.column_count() == 0 {
            return Ok(Err(writes()));
        }
        self.bind(&mut statement)?;
        let mut table = Table {
            columns: statement.column_names().map(Into::into).collect(),
            rows: Vec::new(),
        };
        let mut rows = statement.raw_query();
        let mut size = 0;
        while let Some(row) = rows.next()? {
            let mut values = Vec::with_capacity(table.columns.len());
            for index in 0..table.columns.len() {
                let value = row.get_ref(index)?;
                size += 32 + value.as_bytes().map_or(0, <[u8]>::len) as u64;
                if size > MAX_RESULT {
                    return Ok(Err(Fault::TooLarge(
                        "the query gives over 256 MiB; select less, or count in SQL".into(),
                    )));
                } else if size > self.allowance {
                    return Ok(Err(too_large("the query", self.allowance)));
                }
                values.push(from_sqlite(value));
            }
            table.rows.push(values);
        }
        Ok(Ok(table))
    }

    /// SQLite would take a missing parameter for NULL.
    fn bind(&self, statement: &mut Statement<'_>) -> rusqlite::Result<()> {
        if self.parameters.len() != statement.parameter_count() {
            return Err(rusqlite::Error::InvalidParameterCount(
                self.parameters.len(),
                statement.parameter_count(),
            ));
        }
        for (position, (name, value)) in self.parameters.iter().enumerate() {
            let index = match name {
                None => position + 1,
                Some(name) => parameter_index(statement, name)?,
            };
            statement.raw_bind_parameter(index, to_sqlite(value))?;
        }
        Ok(())
    }
}

/// Text that is not UTF-8 comes as a blob.
fn from_sqlite(value: ValueRef<'_>) -> SqlValue {
    match value {
        ValueRef::Null => SqlValue::Null,
        ValueRef::Integer(number) => SqlValue::Integer(number),
        ValueRef::Real(number) => SqlValue::Real(number.to_string()),
        ValueRef::Text(bytes) => match str::from_utf8(bytes) {
            Ok(text) => SqlValue::Text(text.into()),
            Err(_) => SqlValue::Blob(bytes.into()),
        },
        ValueRef::Blob(bytes) => SqlValue::Blob(bytes.into()),
    }
}

fn to_sqlite(value: &SqlValue) -> Value {
    match value {
        SqlValue::Null => Value::Null,
        SqlValue::Boolean(flag) => (*flag).into(),
        SqlValue::Integer(number) => (*number).into(),
        SqlValue::Real(number) => number.parse().map_or(Value::Null, Value::Real),
        SqlValue::Text(text) => Value::Text(text.clone()),
        SqlValue::Blob(bytes) => Value::Blob(bytes.clone()),
    }
}

/// A name may be given with its mark, or without.
fn parameter_index(statement: &Statement<'_>, name: &str) -> rusqlite::Result<usize> {
    for mark in [":", "@", "$", ""] {
        if let Ok(Some(index)) = statement.parameter_index(&format!("{mark}{name}")) {
            return Ok(index);
        }
    }
    Err(rusqlite::Error::InvalidParameterName(name.into()))
}

fn open(
    path: &std::path::Path,
    stop: CancellationToken,
    refused: Arc<AtomicBool>,
) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_NOFOLLOW
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(path, flags)?;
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
        let allowed = match context.action {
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
            // Declaring a virtual table asks for this, and writes nothing.
            AuthAction::Update { table_name, .. } => table_name == "sqlite_master",
            _ => false,
        };
        refused.fetch_or(!allowed, Ordering::Relaxed);
        if allowed {
            Authorization::Allow
        } else {
            Authorization::Deny
        }
    }))?;
    Ok(connection)
}

fn writes() -> Fault {
    Fault::Denied(
        "the statement does more than read; \
         a check may run one SELECT, or a pragma that only reads"
            .into(),
    )
}

fn explain(database: &str, error: rusqlite::Error) -> Fault {
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked), _) => Fault::Unavailable(
            format!("{database} is locked by a writer; let it finish, or add `retry`"),
        ),
        (Some(ErrorCode::TooBig | ErrorCode::OutOfMemory), error) => {
            Fault::TooLarge(format!("{database}: {error}"))
        }
        (_, rusqlite::Error::MultipleStatement) => writes(),
        (_, rusqlite::Error::InvalidParameterCount(given, wanted)) => Fault::Invalid(format!(
            "the statement takes {}, and `params` has {given}",
            text::count(wanted, "value")
        )),
        (_, rusqlite::Error::SqlInputError { msg, .. }) => Fault::Invalid(format!(
            "{database}: {}",
            msg.split(" - should this").next().unwrap_or_default()
        )),
        (
            None | Some(ErrorCode::Unknown | ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt),
            error,
        ) => Fault::Invalid(format!("{database}: {error}")),
        (_, error) => Fault::Unavailable(format!("cannot read {database}: {error}")),
    }
}
