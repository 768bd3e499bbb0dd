//! Matchers applied to the parts of a document.

use std::{borrow::Cow, collections::BTreeMap};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Finding, Matcher, Result, Typing,
    options::JsonPath,
    query::{Query, Selection},
    text,
    value::steps_to,
};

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
    let Selection { values, doubt } = Query::parse(path)?.select(document, typing);
    let steps = |value| steps_to(document, value).unwrap_or_default();
    if let Some(doubt) = doubt {
        let steps = steps(doubt.at);
        let observed = format!("{}, at {}", doubt.why, normalised(&steps));
        return Ok((Finding::fail(&**path, matcher.to_string(), observed), Some(pointer(&steps))));
    }
    let mut misses = values.iter().filter(|value| !matcher.matches_as(value, typing));
    let Some(miss) = misses.next() else {
        let finding = match values[..] {
            [] => matcher.check_optional(path, None),
            [value] => matcher.check_as(path, value, typing),
            _ => Finding::new(
                &**path,
                true,
                matcher.to_string(),
                format!("{} that match", text::count(values.len(), "value")),
            ),
        };
        return Ok((finding, None));
    };
    let (mut finding, steps) = (matcher.check_as(path, miss, typing), steps(miss));
    if values.len() > 1 {
        finding.observed +=
            &format!(" at {} ({} of {} values differ)", normalised(&steps), misses.count() + 1, values.len());
    }
    Ok((finding, Some(pointer(&steps))))
}

fn normalised(steps: &[Value]) -> String {
    let step = |step: &Value| step.as_str().map_or_else(|| format!("[{step}]"), |key| format!("['{key}']"));
    format!("${}", steps.iter().map(step).collect::<String>())
}

fn pointer(steps: &[Value]) -> String {
    let step =
        |step: &Value| step.as_str().map_or_else(|| step.to_string(), |key| key.replace('~', "~0").replace('/', "~1"));
    steps.iter().map(|each| format!("/{}", step(each))).collect()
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
