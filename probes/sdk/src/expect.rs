//! Matchers applied to the parts of a document.

use std::{borrow::Cow, collections::BTreeMap};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use crate::{Finding, Matcher, Result, options::JsonPath, text};

/// A table from JSONPath to [`Matcher`]. Every selected value must match, and
/// selecting nothing fails unless the matcher is `exists = false`.
///
/// ```
/// use donegate_probe::Expect;
/// use serde_json::json;
///
/// let expect: Expect = serde_json::from_value(json!({ "$.tags[*]": { "non_empty": true } })).unwrap();
/// let findings = expect.check(&json!({ "tags": ["a", ""] })).unwrap();
/// assert!(findings[0].observed.contains("$['tags'][1]"));
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Expect(BTreeMap<JsonPath, Matcher>);

impl Expect {
    /// Whether nothing is expected, so that no document need be built.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives one finding for each JSONPath.
    ///
    /// # Errors
    /// `Invalid` when a JSONPath is malformed.
    pub fn check(&self, document: &Value) -> Result<Vec<Finding>> {
        self.0.iter().map(|(path, matcher)| check_one(path, matcher, document)).collect()
    }

    /// The JSON Pointer of the first value that fails at this JSONPath, so that
    /// a probe can point at its line.
    pub fn first_miss(&self, path: &str, document: &Value) -> Option<String> {
        let (path, matcher) = self.0.get_key_value(&path.into())?;
        let nodes = path.parse().ok()?.query_located(document);
        nodes.iter().find(|node| !matcher.matches(node.node())).map(|node| node.location().to_json_pointer())
    }
}

fn check_one(path: &JsonPath, matcher: &Matcher, document: &Value) -> Result<Finding> {
    let query = path.parse()?;
    let values = query.query(document).all();
    let misses = values.iter().filter(|value| !matcher.matches(value)).count();
    if values.len() <= 1 {
        return Ok(matcher.check_optional(path, values.first().copied()));
    }
    // Locations cost an allocation for each value, so only a failure pays for them.
    let first_miss = values.iter().position(|value| !matcher.matches(value));
    let Some(index) = first_miss else {
        let observed = format!("{} that match", text::count(values.len(), "value"));
        return Ok(Finding::new(&**path, true, matcher.to_string(), observed));
    };
    let mut finding = matcher.check(path, values[index]);
    if let Some(node) = query.query_located(document).get(index) {
        finding.observed += &format!(" at {} ({misses} of {} values differ)", node.location(), values.len());
    }
    Ok(finding)
}

impl JsonSchema for Expect {
    fn schema_name() -> Cow<'static, str> {
        "expect".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "propertyNames": { "format": "jsonpath" },
            "additionalProperties": generator.subschema_for::<Matcher>(),
        })
    }
}
