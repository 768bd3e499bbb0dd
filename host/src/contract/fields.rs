//! Reading a TOML table key by key, so that each mistake knows where it stands.

use std::{fmt::Display, time::Duration};

use serde_json::Value as Json;
use strum::VariantNames;
use toml::{Table, Value};

use crate::text::{
    clean, suggest,
    units::{parse_duration, parse_size},
};

pub(super) type Result<T> = std::result::Result<T, KeyError>;

/// A mistake at some keys below the table that is being read.
#[derive(Debug)]
pub(super) struct KeyError {
    /// The outermost first.
    pub keys: Vec<String>,
    pub message: String,
}

impl KeyError {
    pub fn under(mut self, key: impl Display) -> Self {
        self.keys.insert(0, key.to_string());
        self
    }
}

impl<T: Into<String>> From<T> for KeyError {
    fn from(message: T) -> Self {
        Self {
            keys: Vec::new(),
            message: message.into(),
        }
    }
}

/// A table whose keys are taken one by one.
#[derive(Default)]
pub(super) struct Fields(pub Table);

impl Fields {
    pub fn new(value: Value) -> Result<Self> {
        match value {
            Value::Table(table) => Ok(Self(table)),
            other => Err(mistyped("a table", &other)),
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Refuses a key that is not one of `K`.
    pub fn only<K: VariantNames>(&self) -> Result<()> {
        let Some(key) = self.keys().find(|key| !K::VARIANTS.contains(key)) else {
            return Ok(());
        };
        let hint = suggest(key, K::VARIANTS.iter().copied());
        Err(KeyError::from(format!("unknown key `{key}`; {hint}")).under(key))
    }

    pub fn take<T>(
        &mut self,
        key: impl Display,
        read: impl FnOnce(Value) -> Result<T>,
    ) -> Result<Option<T>> {
        let value = self.0.remove(&key.to_string());
        value
            .map(read)
            .transpose()
            .map_err(|error| error.under(key))
    }

    /// Takes all the keys that are left.
    pub fn take_each<T, C: FromIterator<T>>(
        self,
        mut read: impl FnMut(&str, Value) -> Result<T>,
    ) -> Result<C> {
        self.0
            .into_iter()
            .map(|(key, value)| read(&key, value).map_err(|error| error.under(key)))
            .collect()
    }
}

pub(super) fn mistyped(wanted: &str, found: &Value) -> KeyError {
    let shown = clean(&found.to_string(), 60);
    format!("expected {wanted}, found {} {shown}", found.type_str()).into()
}

pub(super) fn string(value: Value) -> Result<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Ok(text),
        other => Err(mistyped("a string that is not empty", &other)),
    }
}

/// A list of strings, or one alone.
pub(super) fn strings(value: Value) -> Result<Vec<String>> {
    match value {
        Value::Array(items) => items.into_iter().map(string).collect(),
        one => Ok(vec![string(one)?]),
    }
}

pub(super) fn boolean(value: Value) -> Result<bool> {
    value
        .as_bool()
        .ok_or_else(|| mistyped("true or false", &value))
}

pub(super) fn positive(value: Value) -> Result<u64> {
    match value {
        Value::Integer(number @ 1..) => Ok(number.unsigned_abs()),
        other => Err(mistyped("a whole number above 0", &other)),
    }
}

pub(super) fn duration(value: Value) -> Result<Duration> {
    match value.as_str().map(parse_duration).transpose()? {
        Some(duration) if !duration.is_zero() => Ok(duration),
        _ => Err(mistyped("a duration above 0, such as \"30s\"", &value)),
    }
}

pub(super) fn size(value: Value) -> Result<u64> {
    match value {
        Value::String(text) => Ok(parse_size(&text)?),
        other => positive(other),
    }
}

/// Options are signed inside a statement, and many readers of JSON stop at a depth of 128.
const MAX_DEPTH: usize = 100;

pub(super) fn json(value: Value) -> Result<Json> {
    json_within(value, MAX_DEPTH)
}

fn json_within(value: Value, depth: usize) -> Result<Json> {
    let Some(depth) = depth.checked_sub(1) else {
        return Err(format!("this nests more than {MAX_DEPTH} deep; compare a part of it").into());
    };
    let json = |value| json_within(value, depth);
    Ok(match value {
        Value::String(text) => text.into(),
        Value::Integer(number) => number.into(),
        Value::Float(number) if number.is_finite() => number.into(),
        Value::Float(_) => return Err(mistyped("a finite number", &value)),
        Value::Boolean(flag) => flag.into(),
        Value::Datetime(time) => time.to_string().into(),
        Value::Array(items) => items.into_iter().map(json).collect::<Result<_>>()?,
        Value::Table(table) => {
            Fields(table).take_each(|key, value| Ok((key.to_owned(), json(value)?)))?
        }
    })
}
