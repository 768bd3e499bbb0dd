//! Handing values to the checks that need this one.

use std::{borrow::Cow, collections::BTreeMap};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Finding, Result, Typing,
    options::JsonPath,
    query::Query,
    text,
    value::{kind, show},
};

/// The host keeps twice this much of a finding's text, so a value is never cut.
const MAX_CHARS: usize = 1000;

/// The type of a `capture` option: a table from name to JSONPath.
///
/// The host takes each value from the passing finding that is named `capture.NAME`.
///
/// ```
/// use donegate_probe::{Capture, Typing};
/// use serde_json::json;
///
/// let capture: Capture = serde_json::from_value(json!({ "id": "$.id" })).unwrap();
/// let findings = capture.take(&json!({ "id": 41 }), &Typing::Exact).unwrap();
/// assert_eq!((&*findings[0].name, &*findings[0].observed), ("capture.id", "41"));
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Capture(BTreeMap<String, JsonPath>);

impl Capture {
    /// Whether no value is wanted.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives a finding for each name. It fails unless the JSONPath selects one string, number or boolean.
    ///
    /// # Errors
    /// `Invalid` when a JSONPath is malformed.
    pub fn take(&self, document: &Value, typing: &Typing) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for (name, path) in &self.0 {
            let selection = Query::parse(path)?.select(document, typing);
            let taken = match (selection.doubt, &selection.values[..]) {
                (Some(doubt), _) => Err(doubt.why),
                (None, [value]) => as_text(&typing.read_like(value, &"".into())),
                (None, []) => Err("nothing".into()),
                (None, values) => Err(text::count(values.len(), "value")),
            };
            let (name, expected) = (format!("capture.{name}"), format!("one value at {path}"));
            findings.push(Finding::new(name, taken.is_ok(), expected, taken.unwrap_or_else(|why| why)));
        }
        Ok(findings)
    }
}

fn as_text(value: &Value) -> std::result::Result<String, String> {
    match value {
        Value::String(text) if text.trim().is_empty() => Err("a blank string".into()),
        Value::String(text) if text.chars().count() > MAX_CHARS || text.contains(char::is_control) => {
            Err(format!("{}, which is not one line of up to {MAX_CHARS} characters", show(value)))
        }
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => Err(kind(value).into()),
    }
}

impl JsonSchema for Capture {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "capture".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "object", "additionalProperties": generator.subschema_for::<JsonPath>() })
    }
}
