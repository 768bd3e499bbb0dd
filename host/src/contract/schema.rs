//! The JSON Schema that a probe declares for its options.

use serde_json::Value;

use crate::{record::Overrides, text::units::parse_duration};

/// Keywords whose schemas apply to the value itself.
const IN_PLACE: [&str; 8] = [
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "dependentSchemas",
];
/// Keywords whose schemas apply to the value's parts.
const ON_PARTS: [&str; 9] = [
    "properties",
    "patternProperties",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "items",
    "prefixItems",
    "unevaluatedItems",
    "contains",
];

pub(crate) struct OptionSchema {
    pub json: Value,
    pub(super) validator: jsonschema::Validator,
}

impl OptionSchema {
    pub fn new(text: &str) -> Result<Self, String> {
        let mut json: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let table = json.as_object_mut().ok_or("it is not an object")?;
        // An option that the probe does not declare is a slip, unless the schema makes room for it.
        let makes_room = [
            "additionalProperties",
            "unevaluatedProperties",
            "$ref",
            "allOf",
            "anyOf",
            "oneOf",
        ];
        if table.contains_key("properties")
            && !makes_room
                .iter()
                .any(|keyword| table.contains_key(*keyword))
        {
            table.insert("additionalProperties".into(), false.into());
        }
        table.remove("$schema");
        table.remove("$id");
        bound(&json, &json, 6, 64, &mut 50_000)?;
        let options = jsonschema::draft202012::options()
            .with_pattern_options(jsonschema::PatternOptions::regex());
        let validator = options.build(&json).map_err(|error| error.to_string())?;
        Ok(Self { json, validator })
    }

    /// The limits that the probe asks for in place of the defaults.
    pub fn limits(&self) -> Overrides {
        Overrides {
            time: self.json["x-limits"]["time"]
                .as_str()
                .and_then(|time| parse_duration(time).ok()),
            ..Overrides::default()
        }
    }
}

/// The schemas that describe one value, with references and alternatives laid flat.
#[derive(Clone, Default)]
pub(super) struct Shape<'a> {
    root: Option<&'a Value>,
    schemas: Vec<&'a Value>,
}

impl<'a> Shape<'a> {
    pub fn root(schema: &'a Value, value: &Value) -> Self {
        Self::flatten(Some(schema), vec![schema], value)
    }

    fn flatten(root: Option<&'a Value>, mut pending: Vec<&'a Value>, value: &Value) -> Self {
        let mut schemas: Vec<&Value> = Vec::new();
        while let Some(schema) = pending.pop() {
            if admits(schema, value) && !schemas.iter().any(|&seen| std::ptr::eq(seen, schema)) {
                pending.extend(root.and_then(|root| target(root, schema)));
                pending.extend(
                    ["allOf", "anyOf", "oneOf"]
                        .iter()
                        .filter_map(|keyword| schema[keyword].as_array())
                        .flatten(),
                );
                schemas.push(schema);
            }
        }
        Self { root, schemas }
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

    /// The value of `format` or `x-grant`, or an empty string.
    pub fn annotation(&self, keyword: &str) -> &'a str {
        self.schemas
            .iter()
            .find_map(|schema| schema[keyword].as_str())
            .unwrap_or_default()
    }

    pub fn properties(&self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.schemas
            .iter()
            .filter_map(|schema| schema["properties"].as_object())
            .flatten()
    }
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

fn target<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}

/// A custom probe's schema runs in the host, outside every limit. This walks it
/// as a validator would for options `levels` deep, and refuses one that loops or
/// multiplies.
fn bound(
    root: &Value,
    schema: &Value,
    levels: u32,
    stack: u32,
    budget: &mut u32,
) -> Result<(), String> {
    *budget = budget
        .checked_sub(1)
        .filter(|_| stack > 0)
        .ok_or("its references loop or multiply")?;
    let Some(table) = schema.as_object() else {
        return Ok(());
    };
    for (keyword, value) in table {
        let (levels, parts): (_, Vec<&Value>) = match keyword.as_str() {
            "$ref" => (
                levels,
                vec![
                    target(root, schema)
                        .ok_or("a `$ref` must be a pointer into the schema itself")?,
                ],
            ),
            "$id" | "$dynamicRef" | "$schema" | "dependencies" => {
                return Err(format!("`{keyword}` is not supported within it"));
            }
            keyword if IN_PLACE.contains(&keyword) => (levels, subschemas(keyword, value)),
            keyword if ON_PARTS.contains(&keyword) && levels > 0 => {
                (levels - 1, subschemas(keyword, value))
            }
            _ => continue,
        };
        parts
            .into_iter()
            .try_for_each(|part| bound(root, part, levels, stack - 1, budget))?;
    }
    Ok(())
}

fn subschemas<'a>(keyword: &str, value: &'a Value) -> Vec<&'a Value> {
    match value {
        Value::Array(schemas) => schemas.iter().collect(),
        Value::Object(named)
            if matches!(
                keyword,
                "properties" | "patternProperties" | "dependentSchemas"
            ) =>
        {
            named.values().collect()
        }
        schema => vec![schema],
    }
}
