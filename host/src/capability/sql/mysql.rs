//! A query on MySQL or MariaDB.
//!
//! The whole session is read-only, since a statement such as `DROP` ends a transaction first.
//! And the statement must give rows, which `SELECT … INTO OUTFILE` does not.

use futures_util::TryStreamExt;
use sqlx_core::{
    column::Column,
    connection::{ConnectOptions, Connection},
    error::DatabaseError,
    executor::Executor,
    query::query as bound,
    raw_sql::raw_sql,
    row::Row,
    sql_str::{AssertSqlSafe, SqlSafeStr},
    statement::Statement as _,
    type_info::TypeInfo,
    types::time::{Date, PrimitiveDateTime},
    value::ValueRef,
};
use sqlx_mysql::{
    MySqlConnectOptions, MySqlConnection, MySqlDatabaseError, MySqlRow, MySqlSslMode,
    types::MySqlTime,
};

use super::{Query, Rows, number, server::Failure, statement::Statement, writes};
use crate::{
    record::request::{Fault, SqlValue, Table},
    system::database::Address,
};

pub(super) async fn query(
    address: &Address,
    statement: &Statement<'_>,
    limits: &Query<'_>,
) -> Result<Table, Failure> {
    // A statement is to mean what it does in the server's own client.
    let mut options = MySqlConnectOptions::from_url(&address.url)?
        .pipes_as_concat(false)
        .no_engine_substitution(false)
        .timezone(None);
    // Whoever names a CA means it to be used.
    if address.setting("ssl-ca").is_some()
        && matches!(
            options.get_ssl_mode(),
            MySqlSslMode::Preferred | MySqlSslMode::Required
        )
    {
        options = options.ssl_mode(MySqlSslMode::VerifyCa);
    }
    let mut connection = options.connect().await?;
    if let Some(zone) = address.setting("timezone") {
        connection
            .execute(bound("SET time_zone = ?").bind(zone))
            .await?;
    }
    let table = read(&mut connection, statement, limits).await?;
    // The answer is whole, and the server logs a client that leaves without a word.
    let _ = connection.close().await;
    Ok(table)
}

async fn read(
    connection: &mut MySqlConnection,
    statement: &Statement<'_>,
    limits: &Query<'_>,
) -> Result<Table, Failure> {
    // Each server has its own name for the timeout, and skips the other's comment.
    let millis = limits.patience.as_millis().clamp(1, u32::MAX.into());
    let seconds = millis as f64 / 1000.0;
    let settings = format!(
        "SET SESSION TRANSACTION READ ONLY; \
         SET SESSION sql_select_limit = 18446744073709551615 \
         /*!50708 , max_execution_time = {millis} */ /*M! , max_statement_time = {seconds} */"
    );
    connection.execute(raw_sql(AssertSqlSafe(settings))).await?;

    let text = AssertSqlSafe(statement.with_marks(|_| "?".into()));
    let prepared = connection.prepare(text.into_sql_str()).await?;
    if prepared.columns().is_empty() {
        return Err(writes().into());
    }
    let mut query = prepared.query();
    for value in statement.values_at_marks() {
        query = match value {
            SqlValue::Null => query.bind(None::<&str>),
            SqlValue::Boolean(flag) => query.bind(flag),
            SqlValue::Integer(number) => query.bind(number),
            SqlValue::Real(number) => query.bind(number.parse::<f64>().ok()),
            SqlValue::Text(text) => query.bind(text),
            SqlValue::Blob(bytes) => query.bind(bytes),
        };
    }
    let mut kept = Rows::new(
        prepared.columns().iter().map(Column::name),
        limits.allowance,
    );
    let mut rows = connection.fetch(query);
    while let Some(row) = rows.try_next().await? {
        for index in 0..row.len() {
            kept.push(value(&row, index)?)?;
        }
    }
    Ok(kept.table)
}

fn value(row: &MySqlRow, index: usize) -> Result<SqlValue, Failure> {
    // The driver takes a date of zeros for NULL too.
    if row.try_get_raw(index)?.is_null() {
        return Ok(SqlValue::Null);
    }
    Ok(match row.column(index).type_info().name() {
        kind if kind.ends_with("UNSIGNED") || kind == "BIT" || kind == "YEAR" => {
            number(&row.try_get_unchecked::<u64, _>(index)?.to_string())
        }
        kind if kind.ends_with("INT") || kind == "BOOLEAN" => {
            SqlValue::Integer(row.try_get_unchecked(index)?)
        }
        "FLOAT" => SqlValue::Real(row.try_get::<f32, _>(index)?.to_string()),
        "DOUBLE" => SqlValue::Real(row.try_get::<f64, _>(index)?.to_string()),
        "DECIMAL" => number(row.try_get_unchecked(index)?),
        "DATE" => SqlValue::Text(row.try_get::<Date, _>(index)?.to_string()),
        "TIME" => SqlValue::Text(time(row.try_get(index)?)),
        "DATETIME" | "TIMESTAMP" => SqlValue::Text(moment(row.try_get_unchecked(index)?)),
        "JSON" => SqlValue::Text(row.try_get_unchecked(index)?),
        _ => match row.try_get(index) {
            Ok(text) => SqlValue::Text(text),
            Err(_) => SqlValue::Blob(row.try_get_unchecked(index)?),
        },
    })
}

fn moment(moment: PrimitiveDateTime) -> String {
    let (hour, minute, second, micros) = moment.as_hms_micro();
    format!(
        "{} {}",
        moment.date(),
        clock(hour.into(), minute, second, micros)
    )
}

fn time(time: MySqlTime) -> String {
    let sign = if time.sign().is_negative() { "-" } else { "" };
    let clock = clock(
        time.hours(),
        time.minutes(),
        time.seconds(),
        time.microseconds(),
    );
    format!("{sign}{clock}")
}

/// As PostgreSQL writes it. The driver does not say how many digits a column keeps.
fn clock(hours: u32, minutes: u8, seconds: u8, micros: u32) -> String {
    let fraction = format!(".{micros:06}");
    let fraction = fraction.trim_end_matches(['0', '.']);
    format!("{hours:02}:{minutes:02}:{seconds:02}{fraction}")
}

/// Only a fault in the statement or its data is the check's own.
pub(super) fn fault(error: &dyn DatabaseError, message: String) -> Fault {
    const READ_ONLY: u16 = 1792;
    /// These share their SQLSTATE with a mistake in the syntax: no right to the database, no such
    /// database, no right to a table, a column, an action or a routine, and too many connections.
    const SHUT_OUT: [u16; 8] = [1044, 1049, 1142, 1143, 1227, 1370, 1203, 1226];

    let number = error
        .try_downcast_ref::<MySqlDatabaseError>()
        .map(MySqlDatabaseError::number);
    match (number, error.code().unwrap_or_default().get(..2)) {
        (Some(READ_ONLY), _) => writes(),
        (Some(number), _) if SHUT_OUT.contains(&number) => Fault::Unavailable(message),
        (_, Some("21" | "22" | "23" | "42")) => Fault::Invalid(message),
        _ => Fault::Unavailable(message),
    }
}
