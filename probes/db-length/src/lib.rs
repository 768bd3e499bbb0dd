//! The `db-length` probe.

mod column;
mod dialect;
mod value;

use donegate_probe::{
    Capture, Error, Finding, Matcher, Result, Typing,
    options::{Database, DatabaseEnv, Path, Sql},
    sql,
};
use heap as _;
use schemars::JsonSchema;
use serde::Deserialize;
use value::{Params, Unit};

/// What a database holds is whole: not cut short, not NULL and not missing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend(
    "oneOf" = [{ "required": ["table"] }, { "required": ["query"] }],
    "anyOf" = [{ "required": ["database"] }, { "required": ["database_env"] }],
    "not" = { "required": ["database", "database_env"] },
    "dependentRequired" = {
        "table": ["column"], "column": ["table"], "where": ["table"], "unit": ["table"], "length": ["table"],
        "same_as": ["table"], "length_column": ["table"], "rows": ["query"], "value": ["query"],
        "capture": ["query"],
    },
))]
struct Options {
    /// A SQLite file, or a `postgres://` or `mysql://` URL with no password in it.
    database: Option<Database>,
    /// An environment variable that holds such a URL, with its password, in place of `database`.
    database_env: Option<DatabaseEnv>,
    /// The table or view to read.
    table: Option<String>,
    /// The column to measure.
    column: Option<String>,
    /// A condition that selects rows, with `?` or `:name` for values.
    r#where: Option<Sql>,
    /// Values for `where` or `query`: a list, or a table of names.
    #[serde(default)]
    params: Params,
    /// What a length counts. Default: `chars`. A blob counts bytes.
    #[serde(default)]
    unit: Unit,
    /// A matcher on each value's length. Default, when nothing else is compared: at least 1.
    length: Option<Matcher>,
    /// A file that each value equals.
    same_as: Option<Path>,
    /// A column that holds the length that each value should have.
    length_column: Option<String>,
    /// How many rows there must be.
    #[serde(default = "one")]
    min_rows: u64,
    /// A read-only statement, in place of `table` and `column`.
    query: Option<Sql>,
    /// A matcher on the number of rows from `query`, in place of `min_rows`.
    rows: Option<Matcher>,
    /// A matcher on the single value from `query`.
    value: Option<Matcher>,
    /// Values for later checks: a JSONPath into the rows from `query` for each name, such as `$[0].id`.
    #[serde(default)]
    capture: Capture,
}

impl Options {
    /// As the host takes it.
    fn database(&self) -> String {
        match &self.database_env {
            Some(name) => format!("env:{name}"),
            None => self.database.as_deref().unwrap_or_default().into(),
        }
    }
}

fn one() -> u64 {
    1
}

fn check(options: Options) -> Result<Vec<Finding>> {
    match (&options.query, &options.table, &options.column) {
        (Some(query), ..) => check_query(&options, query),
        (None, Some(table), Some(column)) => column::check(&options, table, column),
        _ => Err(Error::Invalid("set `table` and `column`, or `query`".into())),
    }
}

fn check_query(options: &Options, query: &str) -> Result<Vec<Finding>> {
    let table = sql::query(&options.database(), query, &options.params.bind()?)?;
    let rows = options.rows.clone().unwrap_or(Matcher::at_least(options.min_rows)).numeric();
    let mut findings = vec![rows.check("rows", &table.rows.len().into())];
    if let Some(matcher) = &options.value {
        findings.push(match (table.rows.as_slice(), table.columns.len()) {
            ([row], 1) if row[0] == sql::Value::Null => Finding::fail("value", matcher.to_string(), "NULL"),
            ([row], 1) => matcher.check("value", &value::to_json(&row[0])),
            ([], _) => matcher.check_optional("value", None),
            (rows, columns) => Finding::fail("value", "one row of one column", format!("{} by {columns}", rows.len())),
        });
    }
    if !options.capture.is_empty() {
        findings.extend(options.capture.take(&value::records(&table), &Typing::Exact)?);
    }
    Ok(findings)
}

donegate_probe::probe!(check);
