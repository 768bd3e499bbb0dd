//! Measuring every selected value of one column.

use donegate_probe::{
    Error, Finding, Matcher, Result, files,
    sql::{self, Value},
    text,
};

use crate::{Options, dialect::Dialect, value::to_json};

/// Findings name this many kinds of bad row, and count the rest.
const SHOWN: usize = 10;

pub fn check(options: &Options, table: &str, column: &str) -> Result<Vec<Finding>> {
    let original = options.same_as.as_deref().map(Original::read).transpose()?;
    let database = options.database();
    let dialect = Dialect::of(&database)?;
    let key = dialect.primary_key(&database, table)?;
    let statement = statement(options, dialect, table, column, key.as_deref());
    let groups = sql::query(&database, &statement, &options.params.bind()?)?.rows;

    let (mut rows, mut bad_rows, mut faults) = (0, 0, Vec::new());
    for group in &groups {
        let [value, declared, Value::Integer(count), first_key] = group.as_slice() else {
            return Err(Error::Invalid("`where` must be a condition and nothing more".into()));
        };
        rows += count;
        let Some(mut fault) = fault(options, original.as_ref(), value, declared) else { continue };
        bad_rows += count;
        if faults.len() < SHOWN {
            fault.name = format!("{table}.{column}");
            if let Some(key) = &key {
                fault.observed += &format!(" where {key} = {}", to_json(first_key));
            }
            if *count > 1 {
                fault.observed += &format!(" ({count} such rows)");
            }
            faults.push(fault);
        }
    }

    let mut findings = vec![Matcher::at_least(options.min_rows).check("rows", &rows.into())];
    if faults.is_empty() || faults.len() == SHOWN {
        let observed = format!("{} of {rows} are", rows - bad_rows);
        findings.push(Finding::new(format!("{table}.{column}"), bad_rows == 0, "every value is whole", observed));
    }
    findings.extend(faults);
    Ok(findings)
}

/// For each group of rows: the value or its length, the declared length, their number, and a key.
fn statement(options: &Options, dialect: Dialect, table: &str, column: &str, key: Option<&str>) -> String {
    let column = dialect.quote_column(table, column);
    let key = key.map(|key| dialect.quote(key));
    let declared =
        options.length_column.as_ref().map_or_else(|| "NULL".into(), |name| dialect.quote_column(table, name));
    let table = dialect.quote_table(table);
    let rows = format!("FROM {table} WHERE ({}\n)", options.r#where.as_deref().unwrap_or("1 = 1"));
    let value = match (&options.same_as, dialect) {
        (None, _) => dialect.measure(options.unit, &column),
        (Some(_), Dialect::Sqlite) => format!("({column}) COLLATE BINARY"),
        // A server's collation can put values that differ in one group.
        (Some(_), _) => return format!("SELECT {column}, {declared}, 1, {} {rows}", key.as_deref().unwrap_or("NULL")),
    };
    // Rows that measure alike come back as one, so that a million cost no more than a few.
    let least = key.map_or_else(|| "NULL".into(), |key| dialect.least(&key));
    format!("SELECT {value}, {declared}, count(*), {least} {rows} GROUP BY 1, 2 ORDER BY 1, 2")
}

/// `value` is the stored value, or without `same_as` perhaps just its length.
fn fault(options: &Options, original: Option<&Original<'_>>, value: &Value, declared: &Value) -> Option<Finding> {
    let unit = options.unit.name();
    let length = match value {
        Value::Null => return Some(Finding::fail("", "a value", "NULL")),
        Value::Integer(length) if original.is_none() => usize::try_from(*length).ok()?,
        Value::Blob(_) if original.is_none() => {
            return Some(Finding::fail("", "text", "bytes that are not valid text"));
        }
        Value::Blob(bytes) => bytes.len(),
        Value::Text(text) => options.unit.count(text),
        other => to_json(other).to_string().len(),
    };
    let observed = format!("{length} {unit}");
    if let Some(matcher) = options.length.as_ref().map(Matcher::numeric)
        && !matcher.matches(&length.into())
    {
        return Some(Finding::fail("", format!("{matcher} {unit}"), observed));
    }
    if let Some(column) = &options.length_column {
        let declared = to_json(declared);
        if declared.as_f64().or_else(|| declared.as_str()?.trim().parse().ok()) != Some(length as f64) {
            return Some(Finding::fail("", format!("{declared} {unit}, as {column} says"), observed));
        }
    }
    match original {
        Some(original) => original.compare(value, options),
        None if length == 0 && options.length.is_none() && options.length_column.is_none() => {
            Some(Finding::fail("", "a value", "an empty one"))
        }
        None => None,
    }
}

struct Original<'a> {
    path: &'a str,
    bytes: Vec<u8>,
    text: Option<String>,
}

impl<'a> Original<'a> {
    fn read(path: &'a str) -> Result<Self> {
        let bytes = files::read(path)?;
        Ok(Self { path, text: text::decode(bytes.clone()).ok(), bytes })
    }

    fn compare(&self, value: &Value, options: &Options) -> Option<Finding> {
        let finding = match (value, &self.text) {
            (Value::Blob(bytes), _) => text::same_as(self.path, &self.bytes, bytes),
            (Value::Text(stored), _) if stored.as_bytes() == self.bytes => return None,
            (Value::Text(stored), Some(text)) if text.len() > stored.len() && text.starts_with(stored) => {
                let length = |text| format!("{} {}", options.unit.count(text), options.unit.name());
                Finding::fail(
                    "",
                    format!("{}, as in {}", length(text), self.path),
                    format!("{}: cut short", length(stored)),
                )
            }
            (Value::Text(stored), text) => {
                text::same_as(self.path, text.as_ref().map_or(&self.bytes, String::as_bytes), stored.as_bytes())
            }
            (other, _) => text::same_as(self.path, &self.bytes, to_json(other).to_string().as_bytes()),
        };
        (!finding.passed).then_some(finding)
    }
}
