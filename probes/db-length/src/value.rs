//! Between a contract's values and a database's.

use std::collections::BTreeMap;

use donegate_probe::{
    Error, Result,
    sql::{Parameter, Table, Value},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Params {
    Positional(Vec<Json>),
    Named(BTreeMap<String, Json>),
}

impl Default for Params {
    fn default() -> Self {
        Self::Positional(Vec::new())
    }
}

impl Params {
    pub fn bind(&self) -> Result<Vec<Parameter>> {
        match self {
            Self::Positional(values) => values.iter().map(|value| parameter(None, value)).collect(),
            Self::Named(values) => values.iter().map(|(name, value)| parameter(Some(name), value)).collect(),
        }
    }
}

fn parameter(name: Option<&String>, value: &Json) -> Result<Parameter> {
    let value = match value {
        Json::String(text) => Some(Value::Text(text.clone())),
        Json::Bool(flag) => Some(Value::Boolean(*flag)),
        Json::Number(number) => number.as_i64().map(Value::Integer).or_else(|| number.as_f64().map(Value::Real)),
        _ => None,
    };
    let value = value.ok_or_else(|| Error::Invalid("`params` takes strings, numbers and booleans".into()))?;
    Ok(Parameter { name: name.cloned(), value })
}

pub fn to_json(value: &Value) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Boolean(flag) => (*flag).into(),
        Value::Integer(number) => (*number).into(),
        Value::Real(number) => (*number).into(),
        Value::Text(text) => text.as_str().into(),
        Value::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}

/// A list with an object for each row.
pub fn records(table: &Table) -> Json {
    let record = |row: &Vec<Value>| Json::from_iter(table.columns.iter().cloned().zip(row.iter().map(to_json)));
    table.rows.iter().map(record).collect()
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    #[default]
    Chars,
    Bytes,
    Utf16,
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Chars => "chars",
            Self::Bytes => "bytes",
            Self::Utf16 => "UTF-16 units",
        }
    }

    pub fn count(self, text: &str) -> usize {
        match self {
            Self::Chars => text.chars().count(),
            Self::Bytes => text.len(),
            Self::Utf16 => text.encode_utf16().count(),
        }
    }
}
