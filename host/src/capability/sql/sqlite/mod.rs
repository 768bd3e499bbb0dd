//! A statement on a SQLite file, as it stands.

mod math;
mod open;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use rusqlite::{
    Connection, ErrorCode, Statement,
    types::{Value, ValueRef},
};
use tokio_util::sync::CancellationToken;

use self::open::{Mode, open};
use super::{Query, Rows, miscounted, writes};
use crate::{
    capability::{Root, files::fault},
    record::request::{Fault, SqlValue, Table},
    system::task::on_thread,
    text::pattern::normalise,
};

/// How long to wait for a writer's lock, at most.
const LOCK_WAIT: Duration = Duration::from_secs(5);

impl Query<'_> {
    pub(super) fn on_file(
        &self,
        root: &Root,
        database: &str,
        stop: &CancellationToken,
    ) -> Result<Table, Fault> {
        let path = root.resolve_within(&normalise(database))?;
        if !path.is_file() {
            return Err(Fault::Invalid(format!("{database} is not a SQLite file")));
        }
        let file = open::handle(&path).map_err(|error| fault(database, &error))?;
        let refused = Arc::new(AtomicBool::new(false));
        let deadline = Instant::now() + self.patience.min(LOCK_WAIT);
        loop {
            // SQLite parses and plans by recursion, which must stay off the guest's stack.
            let thread = std::thread::Builder::new().stack_size(8 << 20);
            let mode = Mode::of(&path, &file);
            let result = on_thread(thread, || {
                self.query(&open(&path, mode, stop.clone(), refused.clone())?)
            })
            .map_err(|error| Fault::Unavailable(format!("cannot start a thread: {error}")))?;
            let error = match result {
                _ if mode != Mode::Shared && mode != Mode::of(&path, &file) => {
                    rusqlite::Error::SqliteFailure(
                        rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_BUSY),
                        None,
                    )
                }
                Ok(table) => return table,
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
        let width = statement.column_count();
        let mut kept = Rows::new(statement.column_names(), self.allowance);
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            for index in 0..width {
                if let Err(fault) = kept.push(from_sqlite(row.get_ref(index)?)) {
                    return Ok(Err(fault));
                }
            }
        }
        Ok(Ok(kept.table))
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

fn explain(database: &str, error: rusqlite::Error) -> Fault {
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked), _) => Fault::Unavailable(
            format!("{database} is locked by a writer; let it finish, or add `retry`"),
        ),
        (Some(ErrorCode::TooBig | ErrorCode::OutOfMemory), error) => {
            Fault::TooLarge(format!("{database}: {error}"))
        }
        (_, rusqlite::Error::MultipleStatement) => writes(),
        (_, rusqlite::Error::InvalidParameterCount(given, wanted)) => miscounted(given, wanted),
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
