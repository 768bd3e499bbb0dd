//! Comparing and showing JSON values.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use crate::text;

pub fn length(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.chars().count()),
        Value::Array(items) => Some(items.len()),
        Value::Object(table) => Some(table.len()),
        _ => None,
    }
}

/// JSON has one type of number, so 1 equals 1.0.
pub fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => compare(a, b) == Some(Ordering::Equal),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => a == b,
    }
}

/// For a number or a boolean and a string that spells one, such as `41` and `"41"`: whether
/// they are equal but for their types.
pub fn equal_as_text(a: &Value, b: &Value) -> Option<bool> {
    let (text, other) = if a.is_string() { (a, b) } else { (b, a) };
    let read = text.is_string().then(|| crate::Typing::Text.read_like(text, other))?;
    (!read.is_string()).then(|| equal(&read, other))
}

/// Whole numbers compare as integers: past 2^53, neighbours share one float.
pub fn compare(a: &Number, b: &Number) -> Option<Ordering> {
    let whole = |n: &Number| {
        n.as_i128().or_else(|| n.as_f64().filter(|f| f.fract() == 0.0 && f.abs() < 1e38).map(|f| f as i128))
    };
    match (whole(a), whole(b)) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

pub fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a table",
    }
}

pub fn show(value: &Value) -> String {
    text::visible(&match value {
        Value::String(string) => Value::from(text::excerpt(string, 200)).to_string(),
        _ => text::excerpt(&value.to_string(), 200),
    })
}

/// The keys and indices that lead to a part of a document. It searches, so that only a failure
/// pays for a location.
pub fn steps_to(document: &Value, part: &Value) -> Option<Vec<Value>> {
    let through = |step: &dyn Fn() -> Value, child| steps_to(child, part).map(|rest| [vec![step()], rest].concat());
    match document {
        _ if std::ptr::eq(document, part) => Some(Vec::new()),
        Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| through(&|| index.into(), item)),
        Value::Object(table) => table.iter().find_map(|(key, member)| through(&|| key.as_str().into(), member)),
        _ => None,
    }
}
