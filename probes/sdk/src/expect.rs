//! Matchers applied to the parts of a document.

mod records;
mod tally;

use std::{borrow::Cow, collections::BTreeMap};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use self::tally::Tally;
use crate::{Finding, Matcher, Result, Typing, options::JsonPath, query::Query};

/// A table from JSONPath to [`Matcher`]. Every selected value must match, and
/// selecting nothing fails unless the matcher is `exists = false`. So does a
/// filter that cannot apply to a value.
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

/// With the JSON Pointer of the first value that fails.
type Located = (Finding, Option<String>);

impl Expect {
    /// Whether nothing is expected, so that no document need be built.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether some value must be there.
    pub fn wants_a_value(&self) -> bool {
        self.0.values().any(|matcher| !matcher.wants_absent())
    }

    /// Gives one finding for each JSONPath.
    ///
    /// # Errors
    /// `Invalid` when a JSONPath is malformed.
    pub fn check(&self, document: &Value) -> Result<Vec<Finding>> {
        Ok(self.check_as(document, &Typing::Exact)?.into_iter().map(|(finding, _)| finding).collect())
    }

    /// The same for a document from any format. Beside each finding is the JSON Pointer of
    /// the first value that fails.
    ///
    /// # Errors
    /// `Invalid` when a JSONPath is malformed.
    pub fn check_as(&self, document: &Value, typing: &Typing) -> Result<Vec<(Finding, Option<String>)>> {
        self.0.iter().map(|(path, matcher)| check_one(path, matcher, document, typing)).collect()
    }

    /// The JSON Pointer of the first value that fails at this JSONPath, so that
    /// a probe can point at its line.
    pub fn first_miss(&self, path: &str, document: &Value) -> Option<String> {
        let (path, matcher) = self.0.get_key_value(&path.into())?;
        check_one(path, matcher, document, &Typing::Exact).ok()?.1
    }
}

fn check_one(path: &JsonPath, matcher: &Matcher, document: &Value, typing: &Typing) -> Result<Located> {
    let mut tally = Tally::new(path, matcher, typing);
    tally.add(Query::parse(path)?.select(document, typing), document, None);
    Ok(tally.finish())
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
