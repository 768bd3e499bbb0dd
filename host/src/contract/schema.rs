//! The JSON Schema that a probe declares for its options.

use serde_json::Value;

use super::{format::Format, grant::GrantKind, shape::target};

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
    /// Its probe was built against the first WIT.
    pub is_for_wit_1_0: bool,
    pub(super) validator: jsonschema::Validator,
}

impl OptionSchema {
    /// The first one in a process takes a millisecond longer, to learn what a schema is. This
    /// gets that done.
    pub fn warm_up() {
        let _ = jsonschema::draft202012::meta::validator();
    }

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
        Ok(Self {
            json,
            is_for_wit_1_0: false,
            validator,
        })
    }

    /// Like [`new`](Self::new), for one of ours. Its annotations are security rules,
    /// so one that we do not know is an error.
    pub fn builtin(text: &str) -> Result<Self, String> {
        let schema = Self::new(text)?;
        check_annotations(&schema.json)?;
        Ok(schema)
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

/// Refuses an annotation that we would otherwise pass over, and so leave a string unguarded.
fn check_annotations(schema: &Value) -> Result<(), String> {
    if let Some(kind) = schema["x-grant"].as_str()
        && kind.parse::<GrantKind>().is_err()
    {
        return Err(format!("there is no x-grant {kind:?}"));
    }
    // A number's `format` is its width.
    let is_number = one_or_many(&schema["type"])
        .iter()
        .any(|kind| kind == "integer" || kind == "number");
    if let Some(format) = schema["format"].as_str()
        && !is_number
        && format.parse::<Format>().is_err()
    {
        return Err(format!("there is no format {format:?}"));
    }
    match schema {
        Value::Array(items) => items.iter().try_for_each(check_annotations),
        Value::Object(table) => table.values().try_for_each(check_annotations),
        _ => Ok(()),
    }
}

/// The items of a list, or a value that stands for a list of one.
pub(super) fn one_or_many(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub(super) fn strings_in(value: &Value) -> impl Iterator<Item = &str> {
    one_or_many(value).iter().filter_map(Value::as_str)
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
        for part in parts {
            bound(root, part, levels, stack - 1, budget)?;
        }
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::OptionSchema;

    #[test]
    fn a_slip_in_an_annotation_is_an_error_in_a_built_in_alone() {
        for (keyword, slip) in [("format", "pth"), ("x-grant", "reed")] {
            let schema =
                json!({ "properties": { "a": { "items": { keyword: slip } } } }).to_string();
            assert!(OptionSchema::new(&schema).is_ok());
            let why = OptionSchema::builtin(&schema).err();
            assert_eq!(why, Some(format!("there is no {keyword} {slip:?}")));
        }
    }
}
