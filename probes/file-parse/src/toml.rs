//! TOML 1.1. Dates and times become strings, as they are written in RFC 3339.

use serde_json::{Number, Value};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::format::Problem;

/// The other formats allow UTF-16, or their readers do. No reader of TOML does.
pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    if matches!(bytes[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, _, 0, ..] | [_, 0, _, 0, ..]) {
        return Err("it is in UTF-16 or UTF-32, and TOML must be in UTF-8; save it as UTF-8".into());
    }
    match donegate_probe::text::decode(bytes)? {
        text if text.starts_with('\u{FEFF}') => Err("it starts with two byte order marks; remove one".into()),
        text => Ok(text),
    }
}

pub fn parse(text: &str) -> Result<Value, Problem> {
    let table = DeTable::parse(text)
        .map_err(|error| Problem::at(text, error.span().unwrap_or_default().start, error.message()))?;
    convert_table(text, table.get_ref())
}

fn convert_table(text: &str, table: &DeTable<'_>) -> Result<Value, Problem> {
    table.iter().map(|(key, value)| Ok((key.get_ref().to_string(), convert(text, value)?))).collect()
}

fn convert(text: &str, value: &Spanned<DeValue<'_>>) -> Result<Value, Problem> {
    let bad_number = |error: &dyn ToString| Problem::at(text, value.span().start, error.to_string());
    Ok(match value.get_ref() {
        DeValue::String(string) => string.as_ref().into(),
        DeValue::Integer(integer) => {
            i64::from_str_radix(integer.as_str(), integer.radix()).map_err(|error| bad_number(&error))?.into()
        }
        DeValue::Float(float) => {
            let number = float.as_str().parse().map_err(|error: std::num::ParseFloatError| bad_number(&error))?;
            Number::from_f64(number).map_or_else(|| float.as_str().into(), Value::Number)
        }
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => items.iter().map(|item| convert(text, item)).collect::<Result<_, _>>()?,
        DeValue::Table(table) => convert_table(text, table)?,
    })
}

/// The byte offset of the value at these steps.
pub fn locate(text: &str, steps: &[String]) -> Option<usize> {
    let root = Spanned::new(0..0, DeValue::Table(DeTable::parse(text).ok()?.into_inner()));
    let found = steps.iter().try_fold(&root, |value, step| match value.get_ref() {
        DeValue::Array(items) => items.get(step.parse::<usize>().ok()?),
        table => table.get(step.as_str()),
    });
    Some(found?.span().start)
}
