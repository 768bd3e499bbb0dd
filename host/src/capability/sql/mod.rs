//! The sql capability: one statement that only reads, on the live database.

mod mysql;
mod postgres;
mod server;
mod sqlite;
mod statement;

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{Root, too_large};
use crate::{
    record::{
        Payload,
        request::{Fault, SqlValue, Table},
    },
    text::{self, database::is_server},
};

/// Bounds one value, and one result as the host holds it.
const MAX_RESULT: u64 = 256 << 20;
/// What each value counts for, besides its bytes.
const VALUE_OVERHEAD: u64 = 32;

pub(super) struct Query<'a> {
    pub statement: &'a str,
    pub parameters: &'a [(Option<String>, SqlValue)],
    pub patience: Duration,
    pub allowance: u64,
}

impl Query<'_> {
    pub async fn run(
        &self,
        root: &Root,
        database: &str,
        stop: &CancellationToken,
    ) -> Result<Payload, Fault> {
        let table = if is_server(database) {
            // Unboxed, the drivers' futures would make that of every request many times as large.
            Box::pin(self.on_server(root, database)).await?
        } else {
            self.on_file(root, database, stop)?
        };
        Ok(Payload::json(&table, text::count(table.rows.len(), "row")))
    }
}

/// A result as it comes in, value by value.
struct Rows {
    table: Table,
    size: u64,
    allowance: u64,
}

impl Rows {
    fn new<'a>(columns: impl IntoIterator<Item = &'a str>, allowance: u64) -> Self {
        let table = Table {
            columns: columns.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
        };
        Self {
            table,
            size: 0,
            allowance,
        }
    }

    fn push(&mut self, value: SqlValue) -> Result<(), Fault> {
        let length = match &value {
            SqlValue::Text(text) => text.len(),
            SqlValue::Blob(bytes) => bytes.len(),
            _ => 0,
        };
        self.size += VALUE_OVERHEAD + length as u64;
        if self.size > MAX_RESULT {
            let why = "the query gives over 256 MiB; select less, or count in SQL";
            return Err(Fault::TooLarge(why.into()));
        }
        if self.size > self.allowance {
            return Err(too_large("the query", self.allowance));
        }
        let Table { columns, rows } = &mut self.table;
        match rows.last_mut() {
            Some(row) if row.len() < columns.len() => row.push(value),
            _ => rows.push(vec![value]),
        }
        Ok(())
    }
}

/// From a server's text for one. A decimal may be a whole number, as a sum is. One that is too large
/// stays text, since it may be an id, which rounding would spoil.
fn number(text: &str) -> SqlValue {
    let is_whole = text
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'-');
    match text.parse() {
        Ok(number) => SqlValue::Integer(number),
        Err(_) if is_whole => SqlValue::Text(text.into()),
        Err(_) => SqlValue::Real(text.into()),
    }
}

fn writes() -> Fault {
    Fault::Denied(
        "the statement does more than read; \
         a check may run one SELECT, or in SQLite a pragma that only reads"
            .into(),
    )
}

fn miscounted(given: usize, wanted: usize) -> Fault {
    Fault::Invalid(format!(
        "the statement takes {}, and `params` has {given}",
        text::count(wanted, "value")
    ))
}
