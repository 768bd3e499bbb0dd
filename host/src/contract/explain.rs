//! Saying why options do not meet their schema, in a contract's own terms.

use jsonschema::{
    JsonType, ValidationError,
    error::{TypeKind, ValidationErrorKind as Kind},
};
use serde_json::Value;

use super::{
    fields::KeyError,
    schema::{OptionSchema, one_or_many},
    shape::Shape,
};
use crate::text::{clean, suggest};

impl OptionSchema {
    /// `siblings` are the other keys that are valid beside the options.
    /// With `has_gaps`, a value that still has a variable in it may yet turn out right.
    pub(super) fn check(
        &self,
        options: &Value,
        siblings: &[&str],
        has_gaps: bool,
    ) -> Result<(), KeyError> {
        if self.validator.is_valid(options) {
            return Ok(());
        }
        let mut errors: Vec<_> = self.validator.iter_errors(options).collect();
        errors.retain(|error| !has_gaps || !may_be_of_a_gap(error));
        let Some(error) = most_telling(&errors) else {
            return Ok(());
        };
        let pointer = error.instance_path().as_str();
        let mut keys: Vec<String> = pointer
            .split('/')
            .skip(1)
            .map(|key| key.replace("~1", "/").replace("~0", "~"))
            .collect();
        let Kind::AdditionalProperties { unexpected } = error.kind() else {
            return Err(KeyError {
                message: self.explain(error, &keys),
                keys,
            });
        };
        let key = unexpected.first().cloned().unwrap_or_default();
        let shape = self.shape_at(options, &keys);
        let mut known: Vec<&str> = shape.properties().map(|(name, _)| name.as_str()).collect();
        if keys.is_empty() {
            known.extend(siblings);
        }
        let message = format!("unknown key `{key}`; {}", suggest(&key, known));
        keys.push(key);
        Err(KeyError { keys, message })
    }

    fn explain(&self, error: &ValidationError<'_>, keys: &[String]) -> String {
        let subject = match keys.iter().rfind(|key| key.parse::<usize>().is_err()) {
            Some(key) => format!("`{key}`"),
            None => "this check".into(),
        };
        let found = clean(&error.instance().to_string(), 60);
        match error.kind() {
            Kind::Required { property } => {
                format!(
                    "{subject} needs `{}`",
                    property.as_str().unwrap_or_default()
                )
            }
            Kind::Enum { options } => {
                let choices = options
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str);
                let hint = suggest(error.instance().as_str().unwrap_or_default(), choices);
                format!("{subject} cannot be {found}; {hint}")
            }
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                let needed: Vec<String> = context.iter().flatten().filter_map(required).collect();
                if needed.len() == context.len() {
                    return format!("{subject} needs one of {}", needed.join(", "));
                }
                let taken: Vec<String> = context.iter().flatten().filter_map(wanted).collect();
                format!(
                    "{subject} cannot be {found}; it takes {}",
                    taken.join(" or ")
                )
            }
            Kind::OneOfMultipleValid { .. } if keys.is_empty() => {
                format!(
                    "{subject} takes only one of {}",
                    names(&self.json["oneOf"]).join(" and ")
                )
            }
            Kind::Not { schema } if schema["required"].is_array() => {
                format!(
                    "{subject} takes only one of {}",
                    names(schema).join(" and ")
                )
            }
            _ => match wanted(error) {
                Some(wanted) => format!("{subject} takes {wanted}, not {found}"),
                None => format!("in {subject}: {}", error.masked_with(found)),
            },
        }
    }

    fn shape_at<'a>(&'a self, mut value: &Value, keys: &[String]) -> Shape<'a> {
        let mut shape = Shape::root(&self.json, value);
        for key in keys {
            if let (Ok(index), Value::Array(_)) = (key.parse::<usize>(), value) {
                value = &value[index];
                shape = shape.item(value);
            } else {
                value = &value[key];
                shape = shape.property(key, value);
            }
        }
        shape
    }
}

/// Whether the error is about a value that still has a variable in it.
fn may_be_of_a_gap(error: &ValidationError<'_>) -> bool {
    let is_of_keys = matches!(
        error.kind(),
        Kind::AdditionalProperties { .. } | Kind::Required { .. }
    );
    !is_of_keys
        && !error.instance_path().as_str().is_empty()
        && error.instance().to_string().contains("${")
}

/// A misspelt key also shows as a missing one, so it goes first. Of several
/// alternatives, the one that has the value's type is the one that was meant.
fn most_telling<'a, 'e>(errors: &'a [ValidationError<'e>]) -> Option<&'a ValidationError<'e>> {
    let error = errors
        .iter()
        .min_by_key(|error| !matches!(error.kind(), Kind::AdditionalProperties { .. }))?;
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else {
        return Some(error);
    };

    let mut meant = context
        .iter()
        .filter(|branch| !branch.iter().any(|inner| is_other_type(inner, error)));
    match (meant.next(), meant.next()) {
        (Some(branch), None) => most_telling(branch),
        _ => Some(error),
    }
}

/// Whether an alternative failed on the type of the value itself.
fn is_other_type(inner: &ValidationError<'_>, outer: &ValidationError<'_>) -> bool {
    matches!(inner.kind(), Kind::Type { .. }) && inner.instance_path() == outer.instance_path()
}

fn required(error: &ValidationError<'_>) -> Option<String> {
    match error.kind() {
        Kind::Required { property } => Some(format!("`{}`", property.as_str()?)),
        _ => None,
    }
}

fn wanted(error: &ValidationError<'_>) -> Option<String> {
    match error.kind() {
        Kind::Type {
            kind: TypeKind::Single(kind),
        } => type_name(*kind).map(Into::into),
        Kind::Type {
            kind: TypeKind::Multiple(kinds),
        } => Some(
            kinds
                .iter()
                .filter_map(type_name)
                .collect::<Vec<_>>()
                .join(" or "),
        ),
        Kind::Constant { expected_value } => Some(expected_value.to_string()),
        Kind::MinItems { .. } | Kind::MinProperties { .. } | Kind::MinLength { limit: 1 } => {
            Some("a value that is not empty".into())
        }
        _ => None,
    }
}

fn type_name(kind: JsonType) -> Option<&'static str> {
    match kind {
        JsonType::Array => Some("a list"),
        JsonType::Boolean => Some("true or false"),
        JsonType::Integer => Some("a whole number"),
        JsonType::Number => Some("a number"),
        JsonType::Object => Some("a table"),
        JsonType::String => Some("a string"),
        JsonType::Null => None,
    }
}

/// The keys that a schema, or each in a list, requires.
fn names(schemas: &Value) -> Vec<String> {
    let keys = one_or_many(schemas)
        .iter()
        .filter_map(|schema| schema["required"].as_array())
        .flatten();
    keys.filter_map(Value::as_str)
        .map(|key| format!("`{key}`"))
        .collect()
}
