//! A query on PostgreSQL.
//!
//! It runs as a cursor in a read-only transaction. A cursor takes nothing but a query, so no
//! `COPY TO`, and its rows can be fetched as text, whatever their types.

use futures_util::TryStreamExt;
use sqlx_core::{
    Either,
    column::Column,
    connection::{ConnectOptions, Connection},
    error::DatabaseError,
    executor::Executor,
    query::query as bound,
    query_scalar::query_scalar,
    raw_sql::raw_sql,
    row::Row,
    sql_str::{AssertSqlSafe, SqlSafeStr},
    statement::Statement as _,
    type_info::TypeInfo,
};
use sqlx_postgres::{PgConnection, PgRow, PgTypeInfo};

use super::{Query, Rows, server::Failure, statement::Statement, writes};
use crate::{
    record::request::{Fault, SqlValue, Table},
    system::database::Address,
};

pub(super) async fn query(
    address: &Address,
    statement: &Statement<'_>,
    limits: &Query<'_>,
) -> Result<Table, Failure> {
    let mut connection = address.postgres_options()?.connect().await?;
    begin(&mut connection, address, limits).await?;
    let table = read(&mut connection, statement, limits).await?;
    // The answer is whole, and the server logs a client that leaves without a word.
    let _ = connection.close().await;
    Ok(table)
}

/// Local settings leave nothing behind in a pooler's connection.
async fn begin(
    connection: &mut PgConnection,
    address: &Address,
    limits: &Query<'_>,
) -> Result<(), Failure> {
    let begin = format!(
        "BEGIN READ ONLY; SET LOCAL statement_timeout = {}; SET LOCAL bytea_output = hex",
        limits.patience.as_millis().clamp(1, i32::MAX as u128)
    );
    connection.execute(raw_sql(AssertSqlSafe(begin))).await?;
    // The driver asks for UTC as it connects, which hides the server's own zone.
    if let Some(zone) = address.setting("timezone") {
        let setting = bound("SELECT set_config('TimeZone', $1, true)").bind(zone);
        connection.execute(setting).await?;
    }
    Ok(())
}

async fn read(
    connection: &mut PgConnection,
    statement: &Statement<'_>,
    limits: &Query<'_>,
) -> Result<Table, Failure> {
    let plain = statement.with_marks(|index| format!("${}", index + 1));
    let described = connection
        .prepare(AssertSqlSafe(plain).into_sql_str())
        .await?;
    if described.columns().is_empty() {
        return Err(writes().into());
    }
    let inferred = described
        .parameters()
        .and_then(Either::left)
        .unwrap_or_default();
    declare(connection, statement, inferred).await?;

    let mut kept = Rows::new(
        described.columns().iter().map(Column::name),
        limits.allowance,
    );
    let mut rows = connection.fetch(raw_sql("FETCH ALL FROM donegate"));
    while let Some(row) = rows.try_next().await? {
        for index in 0..row.len() {
            kept.push(value(&row, index)?)?;
        }
    }
    Ok(kept.table)
}

/// Each value goes as text, and the server reads it as the type that its place calls for.
async fn declare(
    connection: &mut PgConnection,
    statement: &Statement<'_>,
    inferred: &[PgTypeInfo],
) -> Result<(), Failure> {
    let mut types: Vec<String> = Vec::new();
    for (kind, value) in inferred.iter().zip(statement.parameters()) {
        // As text, 9 is more than 100.
        if matches!(value, SqlValue::Integer(_) | SqlValue::Real(_))
            && matches!(kind.name(), "TEXT" | "VARCHAR" | "CHAR" | "NAME")
        {
            return Err(Fault::Invalid(format!(
                "`params` has the number {} where the statement takes text; \
                 cast to a number there, or write it as a string",
                as_text(value).unwrap_or_default()
            ))
            .into());
        }
        let naming = query_scalar("SELECT format_type($1, -1)").bind(kind.oid());
        types.push(naming.fetch_one(&mut *connection).await?);
    }
    let typed = statement.with_marks(|index| {
        let kind = types.get(index).map_or("text", String::as_str);
        format!("CAST(${} AS {kind})", index + 1)
    });
    let mut cursor = bound(AssertSqlSafe(format!(
        "DECLARE donegate NO SCROLL CURSOR FOR {typed}"
    )));
    for value in statement.parameters() {
        cursor = cursor.bind(as_text(value));
    }
    connection.execute(cursor).await?;
    Ok(())
}

fn as_text(value: &SqlValue) -> Option<String> {
    Some(match value {
        SqlValue::Null => return None,
        SqlValue::Boolean(flag) => flag.to_string(),
        SqlValue::Integer(number) => number.to_string(),
        SqlValue::Real(text) | SqlValue::Text(text) => text.clone(),
        SqlValue::Blob(bytes) => format!("\\x{}", hex::encode(bytes)),
    })
}

fn value(row: &PgRow, index: usize) -> Result<SqlValue, Failure> {
    let Some(text): Option<&str> = row.try_get_unchecked(index)? else {
        return Ok(SqlValue::Null);
    };
    Ok(match row.column(index).type_info().name() {
        "BOOL" => SqlValue::Boolean(text == "t"),
        "INT2" | "INT4" | "INT8" | "OID" | "FLOAT4" | "FLOAT8" | "NUMERIC" => super::number(text),
        "BYTEA" => SqlValue::Blob(row.try_get_unchecked(index)?),
        "CHAR" => SqlValue::Text(text.trim_end_matches(' ').into()),
        _ => SqlValue::Text(text.into()),
    })
}

/// By SQLSTATE. Only a fault in the statement or its data is the check's own.
pub(super) fn fault(error: &dyn DatabaseError, message: String) -> Fault {
    let state = error.code().unwrap_or_default();
    match (&*state, state.get(..2)) {
        // A write in a read-only transaction, and a `WITH` that writes in a cursor.
        ("25006" | "0A000", _) => Fault::Denied(format!("{message}; {}", writes())),
        ("42501", _) => Fault::Unavailable(message),
        (_, Some("21" | "22" | "3F" | "42")) => Fault::Invalid(message),
        _ => Fault::Unavailable(message),
    }
}
