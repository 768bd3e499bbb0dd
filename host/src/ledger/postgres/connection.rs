//! One connection, for callers that block. The driver is async, and has a thread of its own.

use std::{cell::RefCell, sync::mpsc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use once_cell::sync::OnceCell;
use sqlx_core::{
    arguments::Arguments, error::BoxDynError, executor::Executor, query::query_with,
    raw_sql::raw_sql, row::Row, sql_str::AssertSqlSafe, type_info::TypeInfo, value::ValueRef,
};
use sqlx_postgres::{PgArguments, PgConnection, PgRow};
use tokio::runtime::{Builder, Runtime};

use super::{Failure, Pool};
use crate::{
    ledger::sql::{Fields, Query, Value},
    text::units::show_duration,
};

/// It goes back to its pool when it is dropped.
pub(super) struct Connection<'a> {
    pool: &'a Pool,
    /// `None` once it is of no more use.
    driver: RefCell<Option<PgConnection>>,
    patience: Duration,
}

impl<'a> Connection<'a> {
    pub fn new(pool: &'a Pool, patience: Duration) -> Self {
        Self {
            pool,
            driver: RefCell::default(),
            patience,
        }
    }

    pub fn attach(&self, driver: PgConnection) {
        self.driver.replace(Some(driver));
    }

    pub fn discard(&self) {
        self.driver.take();
    }

    /// Several statements with no values, in one round trip. Gives the rows of them all.
    pub fn run(&self, script: &str) -> Result<Vec<Fields>, Failure> {
        let script = AssertSqlSafe(script.to_owned());
        self.call(|driver| driver.fetch_all(raw_sql(script)).boxed())
    }

    pub fn query(&self, query: &Query) -> Result<Vec<Fields>, Failure> {
        let mut arguments = PgArguments::default();
        for value in &query.values {
            add(&mut arguments, value)?;
        }
        self.prepared(numbered(&query.text), arguments)
    }

    /// Each column goes as one array, so that any number of rows is one prepared statement.
    pub fn insert(&self, into: &str, rows: &[Vec<Value>], then: &str) -> Result<(), Failure> {
        let Some(width) = rows.first().map(Vec::len) else {
            return Ok(());
        };
        let mut arguments = PgArguments::default();
        for column in 0..width {
            add_column(&mut arguments, rows.iter().map(|row| &row[column]))?;
        }
        let marks = vec!["?"; width].join(", ");
        let sql = format!("INSERT INTO {into} SELECT * FROM unnest({marks}) {then}");
        self.prepared(numbered(&sql), arguments).map(drop)
    }

    fn prepared(&self, sql: String, arguments: PgArguments) -> Result<Vec<Fields>, Failure> {
        let query = query_with(AssertSqlSafe(sql), arguments);
        self.call(|driver| driver.fetch_all(query).boxed())
    }

    fn call(
        &self,
        ask: impl FnOnce(&mut PgConnection) -> BoxFuture<'_, sqlx_core::Result<Vec<PgRow>>>
        + Send
        + 'static,
    ) -> Result<Vec<Fields>, Failure> {
        let Some(mut driver) = self.driver.take() else {
            return Err(Failure::Lost("the connection has ended".into()));
        };
        let asking = async move { (ask(&mut driver).await, driver) };
        let (rows, driver) = on_driver(self.patience, asking)?;
        let rows = rows.map_err(Failure::from);
        // After any other failure, a new connection may find another server, or another format.
        if matches!(rows, Ok(_) | Err(Failure::Rule(_) | Failure::Locked)) {
            self.attach(driver);
        }
        rows?.iter().map(fields).collect()
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        self.pool.give_back(self.driver.take());
    }
}

/// Blocks this thread, which may be one that runs a runtime of the caller's.
pub(super) fn on_driver<T: Send + 'static>(
    patience: Duration,
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T, Failure> {
    static RUNTIME: OnceCell<Runtime> = OnceCell::new();
    let runtime = RUNTIME
        .get_or_try_init(|| {
            Builder::new_multi_thread()
                .worker_threads(1)
                .enable_all()
                .build()
        })
        .map_err(|error| Failure::Other(error.to_string()))?;
    let (sender, receiver) = mpsc::sync_channel(1);
    let task = runtime.spawn(async move { drop(sender.send(work.await)) });
    receiver.recv_timeout(patience).map_err(|_| {
        task.abort();
        Failure::Lost(format!("it did not answer in {}", show_duration(patience)))
    })
}

fn numbered(sql: &str) -> String {
    let sql = sql.replace("IN ?", "= ANY(?)");
    let mut pieces = sql.split('?');
    let mut numbered = pieces.next().unwrap_or_default().to_owned();
    for (number, piece) in (1..).zip(pieces) {
        numbered += &format!("${number}{piece}");
    }
    numbered
}

fn add(arguments: &mut PgArguments, value: &Value) -> Result<(), Failure> {
    let added = match value {
        Value::Null => arguments.add(None::<&str>),
        Value::Int(number) => arguments.add(number),
        // As the schema's `parsed` does.
        Value::Text(text) => arguments.add(text.replace('\0', "\u{FFFD}")),
        Value::Bytes(bytes) => arguments.add(bytes),
        Value::Ints(list) => arguments.add(list),
        Value::Texts(list) => arguments.add(list),
    };
    added.map_err(unfit)
}

/// The values are all of one type.
fn add_column<'v>(
    arguments: &mut PgArguments,
    values: impl Iterator<Item = &'v Value>,
) -> Result<(), Failure> {
    let (mut numbers, mut texts, mut blobs) = (Vec::new(), Vec::new(), Vec::new());
    for value in values {
        match value {
            Value::Int(number) => numbers.push(*number),
            Value::Text(text) => texts.push(text.as_str()),
            Value::Bytes(bytes) => blobs.push(bytes.as_slice()),
            Value::Null | Value::Ints(_) | Value::Texts(_) => {}
        }
    }
    let added = if !numbers.is_empty() {
        arguments.add(numbers)
    } else if !texts.is_empty() {
        arguments.add(texts)
    } else {
        arguments.add(blobs)
    };
    added.map_err(unfit)
}

fn unfit(error: BoxDynError) -> Failure {
    Failure::Other(error.to_string())
}

fn fields(row: &PgRow) -> Result<Fields, Failure> {
    let values = (0..row.len()).map(|column| {
        let value = row.try_get_raw(column)?;
        Ok(match value.type_info().name() {
            _ if value.is_null() => Value::Null,
            "INT8" => Value::Int(row.try_get(column)?),
            "INT4" => Value::Int(row.try_get::<i32, _>(column)?.into()),
            "BYTEA" => Value::Bytes(row.try_get(column)?),
            _ => Value::Text(row.try_get_unchecked(column)?),
        })
    });
    Ok(Fields::new(values.collect::<sqlx_core::Result<_>>()?))
}
