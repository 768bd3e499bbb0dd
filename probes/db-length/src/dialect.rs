//! What differs between databases: how a name is written, and how a length is counted.

use donegate_probe::{
    Result,
    sql::{self, Parameter, Value},
};

use crate::value::{Unit, to_json};

const SERVERS: [&str; 5] = ["env:", "postgres://", "postgresql://", "mysql://", "mariadb://"];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Sqlite,
    Postgres,
    /// MariaDB too.
    MySql,
}

impl Dialect {
    /// A server is asked, since only the host sees a URL that is in the environment.
    pub fn of(database: &str) -> Result<Self> {
        if !SERVERS.iter().any(|start| database.starts_with(start)) {
            return Ok(Self::Sqlite);
        }
        let version = first_text(database, "SELECT version()", &[])?.unwrap_or_default();
        Ok(if version.starts_with(|c: char| c.is_ascii_digit()) { Self::MySql } else { Self::Postgres })
    }

    pub fn quote(self, name: &str) -> String {
        match self {
            Self::MySql => format!("`{}`", name.replace('`', "``")),
            Self::Sqlite | Self::Postgres => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    /// On a server, a dot sets the schema apart.
    pub fn quote_table(self, table: &str) -> String {
        match table.split_once('.') {
            Some((schema, table)) if self != Self::Sqlite => format!("{}.{}", self.quote(schema), self.quote(table)),
            _ => self.quote(table),
        }
    }

    /// To PostgreSQL, a bare name that is the table's and no column's means the whole row.
    pub fn quote_column(self, table: &str, column: &str) -> String {
        match self {
            Self::Postgres => format!("{}.{}", self.quote_table(table), self.quote(column)),
            Self::Sqlite | Self::MySql => self.quote(column),
        }
    }

    /// The column by which a finding can name a bad row.
    pub fn primary_key(self, database: &str, table: &str) -> Result<Option<String>> {
        match self {
            Self::Sqlite => first_text(database, "SELECT name FROM pragma_table_info(?) WHERE pk = 1", &[table]),
            Self::Postgres => first_text(
                database,
                "SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0] \
                 WHERE indisprimary AND indrelid = to_regclass(?) AND has_column_privilege(attrelid, attnum, 'select')",
                &[&self.quote_table(table)],
            ),
            Self::MySql => {
                let (schema, table) = table.split_once('.').unwrap_or(("", table));
                first_text(
                    database,
                    "SELECT column_name FROM information_schema.key_column_usage \
                     WHERE table_schema = coalesce(nullif(?, ''), database()) AND table_name = ? \
                     AND constraint_name = 'PRIMARY' AND ordinal_position = 1",
                    &[schema, table],
                )
            }
        }
    }

    /// SQL for the least of a group's keys. PostgreSQL has no `min` for a UUID.
    pub fn least(self, key: &str) -> String {
        match self {
            Self::Postgres => format!("(array_agg({key} ORDER BY {key}))[1]"),
            Self::Sqlite | Self::MySql => format!("min({key})"),
        }
    }

    /// SQL for a value's length. Binary data counts bytes, and text counts the same in any encoding.
    pub fn measure(self, unit: Unit, column: &str) -> String {
        match self {
            Self::Sqlite => measure_in_sqlite(unit, column),
            Self::Postgres => measure_in_postgres(unit, column),
            Self::MySql => measure_in_mysql(unit, column),
        }
    }
}

fn first_text(database: &str, statement: &str, values: &[&str]) -> Result<Option<String>> {
    let values: Vec<_> = values.iter().map(|&text| Parameter { name: None, value: Value::Text(text.into()) }).collect();
    let rows = sql::query(database, statement, &values)?.rows;
    Ok(rows.iter().flatten().find_map(|value| to_json(value).as_str().map(Into::into)))
}

/// It gives the text itself where SQLite can't count it right: `length()` stops at a NUL, knows
/// nothing of surrogate pairs, and a cast gives bytes in the database's own encoding.
fn measure_in_sqlite(unit: Unit, column: &str) -> String {
    let no_nul = format!("instr({column}, char(0)) = 0");
    let (countable, length) = match unit {
        Unit::Chars => (no_nul, format!("length({column})")),
        Unit::Bytes => ("length(CAST('a' AS BLOB)) = 1".into(), format!("length(CAST({column} AS BLOB))")),
        Unit::Utf16 => {
            (format!("{no_nul} AND {column} NOT GLOB '*[\u{10000}-\u{10FFFF}]*'"), format!("length({column})"))
        }
    };
    format!(
        "(CASE WHEN typeof({column}) != 'text' THEN length({column}) WHEN {countable} THEN {length} ELSE {column} END) \
         COLLATE BINARY"
    )
}

/// As text, a `bytea` is `\x` and two digits for each byte. `coalesce` sees through a domain.
fn measure_in_postgres(unit: Unit, column: &str) -> String {
    let utf8 = format!("convert_to({column}::text, 'UTF8')");
    let length = match unit {
        Unit::Chars => format!("length({utf8}, 'UTF8')"),
        Unit::Bytes => format!("length({utf8})"),
        // A character that takes two units is one whose first byte starts with the digit f.
        Unit::Utf16 => {
            format!("length({utf8}, 'UTF8') + length(regexp_replace(encode({utf8}, 'hex'), '(f).|..', E'\\\\1', 'g'))")
        }
    };
    format!(
        "CASE WHEN pg_typeof(coalesce({column}, NULL)) = 'bytea'::regtype \
         THEN length({column}::text) / 2 - 1 ELSE {length} END"
    )
}

/// `LENGTH()` counts bytes in the column's own character set.
fn measure_in_mysql(unit: Unit, column: &str) -> String {
    let length = match unit {
        Unit::Chars => format!("CHAR_LENGTH({column})"),
        Unit::Bytes => format!("LENGTH(CONVERT({column} USING utf8mb4))"),
        Unit::Utf16 => format!("LENGTH(CONVERT({column} USING utf16)) DIV 2"),
    };
    format!("CASE WHEN CHARSET({column}) = 'binary' THEN LENGTH({column}) ELSE {length} END")
}
