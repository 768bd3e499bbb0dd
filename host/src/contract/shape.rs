//! Finding the parts of a schema that describe one value.

use serde_json::Value;

use super::{format::Format, grant::GrantKind};

const COMBINING: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// The schemas that describe one value, with references and alternatives laid flat.
#[derive(Clone, Default)]
pub(super) struct Shape<'a> {
    root: Option<&'a Value>,
    schemas: Vec<&'a Value>,
    /// The place has a schema, and that takes no value of this type.
    pub is_mistyped: bool,
}

impl<'a> Shape<'a> {
    pub fn root(schema: &'a Value, value: &Value) -> Self {
        Self::flatten(Some(schema), vec![schema], value)
    }

    fn flatten(root: Option<&'a Value>, mut pending: Vec<&'a Value>, value: &Value) -> Self {
        let has_schema = !pending.is_empty();
        let mut schemas: Vec<&Value> = Vec::new();
        while let Some(schema) = pending.pop() {
            if admits(schema, value) && !schemas.iter().any(|&seen| std::ptr::eq(seen, schema)) {
                if let Some(referred) = root.and_then(|root| target(root, schema)) {
                    pending.push(referred);
                }
                for keyword in COMBINING {
                    if let Some(branches) = schema[keyword].as_array() {
                        pending.extend(branches);
                    }
                }
                schemas.push(schema);
            }
        }
        Self {
            root,
            is_mistyped: has_schema && schemas.iter().all(|schema| only_refers(schema)),
            schemas,
        }
    }

    pub fn property(&self, key: &str, value: &Value) -> Self {
        let found = self.schemas.iter().filter_map(|schema| {
            schema["properties"]
                .get(key)
                .or(schema.get("additionalProperties"))
        });
        Self::flatten(self.root, found.collect(), value)
    }

    pub fn item(&self, value: &Value) -> Self {
        self.under("items", value)
    }

    pub fn keys(&self) -> Self {
        self.under("propertyNames", &"".into())
    }

    fn under(&self, keyword: &str, value: &Value) -> Self {
        Self::flatten(
            self.root,
            self.schemas
                .iter()
                .filter_map(|schema| schema.get(keyword))
                .collect(),
            value,
        )
    }

    pub fn format(&self) -> Format {
        match self.annotation("format") {
            Some(name) => name.parse().unwrap_or(Format::Foreign),
            None => Format::Text,
        }
    }

    /// Only a custom probe can have a kind that we do not know, and its schema grants nothing.
    pub fn grant(&self) -> Option<GrantKind> {
        self.annotation("x-grant")?.parse().ok()
    }

    fn annotation(&self, keyword: &str) -> Option<&'a str> {
        self.schemas
            .iter()
            .find_map(|schema| schema[keyword].as_str())
    }

    pub fn properties(&self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.schemas
            .iter()
            .filter_map(|schema| schema["properties"].as_object())
            .flatten()
    }
}

/// Whether a schema has no type of its own, and leaves that to the schemas that it leads to.
fn only_refers(schema: &Value) -> bool {
    let has = |keyword: &str| schema.get(keyword).is_some();
    !has("type") && (has("$ref") || COMBINING.into_iter().any(has))
}

/// Only containers and strings are told apart: nothing else holds a variable.
fn admits(schema: &Value, value: &Value) -> bool {
    let kind = match value {
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
        _ => return true,
    };
    match &schema["type"] {
        Value::Array(kinds) => kinds.iter().any(|allowed| allowed == kind),
        allowed => allowed.is_null() || allowed == kind,
    }
}

/// Where a schema's `$ref` leads.
pub(super) fn target<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}
