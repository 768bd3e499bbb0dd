//! A schema on CSV or XML, whose values are text until a rule asks for something else.

use std::collections::BTreeSet;

use donegate_probe::Typing;
use jsonschema::{
    JsonType, ValidationError, Validator,
    error::{TypeKind, ValidationErrorKind as Kind},
};
use serde_json::{Value, json};

use super::root_causes;

/// Each round reaches one level further into lists of one.
const ROUNDS: usize = 32;

/// The value with each part read as the type that the validator misses there.
pub fn as_asked(validator: &Validator, mut value: Value, typing: &Typing) -> Value {
    for _ in 0..ROUNDS {
        let errors: Vec<_> = validator.iter_errors(&value).collect();
        let readings = errors
            .iter()
            .flat_map(root_causes)
            .filter_map(|error| Some((error.instance_path().to_string(), reading(error, typing)?)));
        let mut readings: Vec<(String, Value)> = readings.collect();
        if readings.is_empty() {
            break;
        }
        // Deeper ones first, since a new list moves what is in it. Of two for one place, the first.
        readings.reverse();
        readings.sort_by_key(|(pointer, _)| std::cmp::Reverse(pointer.len()));
        for (pointer, reading) in readings {
            if let Some(part) = value.pointer_mut(&pointer) {
                *part = reading;
            }
        }
    }
    value
}

fn reading(error: &ValidationError<'_>, typing: &Typing) -> Option<Value> {
    let value = &**error.instance();
    let is_text = value.is_string() || value.get("#text").is_some();
    let like = |model: &Value| Some(typing.read_like(value, model).into_owned()).filter(|read| read != value);
    let of_type = |wanted| match wanted {
        JsonType::Number | JsonType::Integer if is_text => like(&json!(0)).filter(Value::is_number),
        JsonType::Boolean if is_text => like(&json!(true)).filter(Value::is_boolean),
        JsonType::Null => (value == "").then_some(Value::Null),
        JsonType::Array => like(&json!([])),
        JsonType::Object => (value == "" && matches!(typing, Typing::Xml(_))).then(|| json!({})),
        _ => None,
    };
    match error.kind() {
        Kind::Type { kind: TypeKind::Single(wanted) } => of_type(*wanted),
        Kind::Type { kind: TypeKind::Multiple(wanted) } => wanted.iter().find_map(of_type),
        Kind::Constant { expected_value } => like(expected_value).filter(|read| read == &**expected_value),
        Kind::Enum { options } => {
            options.as_array()?.iter().find_map(|option| like(option).filter(|read| read == option))
        }
        _ => None,
    }
}

/// With the text under the `wanted` keys read as numbers.
pub fn numbers(value: &Value, key: &str, wanted: &dyn Fn(&str) -> bool) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| numbers(item, key, wanted)).collect(),
        Value::Object(table) => table.iter().map(|(key, member)| (key.clone(), numbers(member, key, wanted))).collect(),
        text if wanted(key) => Typing::Text.read_like(text, &json!(0)).into_owned(),
        text => text.clone(),
    }
}

/// The properties that have a rule on numbers, and none on text. Under `not` or `if`, no error
/// would show that their text was passed over.
pub fn numeric_keys(schema: &Value) -> BTreeSet<String> {
    let (mut numeric, mut textual) = (BTreeSet::new(), BTreeSet::new());
    for table in tables(schema) {
        for (key, rules) in table["properties"].as_object().into_iter().flatten() {
            for rule in tables(rules) {
                let choices = || rule["enum"].as_array().into_iter().flatten().chain([&rule["const"]]);
                let has_any = |keywords: &[&str]| keywords.iter().any(|keyword| rule.get(keyword).is_some());
                if choices().any(Value::is_number)
                    || has_any(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"])
                {
                    numeric.insert(key);
                }
                if choices().any(Value::is_string)
                    || rule["type"] == "string"
                    || has_any(&["pattern", "minLength", "maxLength", "$ref"])
                {
                    textual.insert(key);
                }
            }
        }
    }
    numeric.difference(&textual).map(|&key| key.clone()).collect()
}

/// Every object in a value.
fn tables(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(tables).collect(),
        Value::Object(table) => table.values().flat_map(tables).chain([value]).collect(),
        _ => Vec::new(),
    }
}

pub fn is_bound(error: &ValidationError<'_>) -> bool {
    matches!(
        error.kind(),
        Kind::Minimum { .. }
            | Kind::Maximum { .. }
            | Kind::ExclusiveMinimum { .. }
            | Kind::ExclusiveMaximum { .. }
            | Kind::MultipleOf { .. }
    )
}
