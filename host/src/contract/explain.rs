//! Saying why options do not meet their schema, in a contract's own terms.

use jsonschema::{ValidationError, error::ValidationErrorKind as Kind};
use serde_json::Value;

use super::{
    error::Misfit,
    schema::{OptionSchema, Shape},
};
use crate::text::{clean, suggest};

impl OptionSchema {
    /// `siblings` are the other keys that are valid beside the options.
    pub(super) fn check(&self, options: &Value, siblings: &[&str]) -> Result<(), Misfit> {
        if self.validator.is_valid(options) {
            return Ok(());
        }
        let errors: Vec<_> = self.validator.iter_errors(options).collect();
        let Some(error) = most_telling(&errors) else {
            return Ok(());
        };
        let pointer = error.instance_path().as_str();
        let mut keys: Vec<String> = pointer
            .split('/')
            .skip(1)
            .map(|key| key.replace("~1", "/").replace("~0", "~"))
            .collect();
        let subject = keys
            .iter()
            .rev()
            .find(|key| key.parse::<usize>().is_err())
            .map_or_else(|| "this check".into(), |key| format!("`{key}`"));
        let found = clean(&error.instance().to_string(), 60);

        let message = match error.kind() {
            Kind::AdditionalProperties { unexpected } => {
                let key = unexpected.first().cloned().unwrap_or_default();
                let shape = self.shape_at(options, &keys);
                let known = shape
                    .properties()
                    .map(|(name, _)| name.as_str())
                    .chain(siblings.iter().copied().filter(|_| keys.is_empty()));
                let message = format!("unknown key `{key}`; {}", suggest(&key, known));
                keys.push(key);
                message
            }
            Kind::Required { property } => format!(
                "{subject} needs `{}`",
                property.as_str().unwrap_or_default()
            ),
            Kind::Enum { options } => {
                let choices = options
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str);
                format!(
                    "{subject} cannot be {found}; {}",
                    suggest(error.instance().as_str().unwrap_or_default(), choices)
                )
            }
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                let needed: Vec<String> = context.iter().flatten().filter_map(required).collect();
                match needed.len() == context.len() {
                    true => format!("{subject} needs one of {}", needed.join(", ")),
                    false => format!(
                        "{subject} cannot be {found}; it takes {}",
                        context
                            .iter()
                            .flatten()
                            .filter_map(wanted)
                            .collect::<Vec<_>>()
                            .join(" or ")
                    ),
                }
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
        };
        Err(Misfit { keys, message })
    }

    fn shape_at<'a>(&'a self, options: &Value, keys: &[String]) -> Shape<'a> {
        let descend =
            |(shape, value): (Shape<'a>, &Value), key: &String| match (key.parse::<usize>(), value)
            {
                (Ok(index), Value::Array(_)) => (shape.item(&value[index]), value[index].clone()),
                _ => (shape.property(key, &value[key]), value[key].clone()),
            };
        let start = (Shape::root(&self.json, options), options.clone());
        keys.iter()
            .fold(start, |(shape, value), key| descend((shape, &value), key))
            .0
    }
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
    let is_other_type = |inner: &ValidationError<'_>| {
        matches!(inner.kind(), Kind::Type { .. }) && inner.instance_path() == error.instance_path()
    };
    let mut meant = context
        .iter()
        .filter(|branch| !branch.iter().any(is_other_type));
    match (meant.next(), meant.next()) {
        (Some(branch), None) => most_telling(branch),
        _ => Some(error),
    }
}

fn required(error: &ValidationError<'_>) -> Option<String> {
    match error.kind() {
        Kind::Required { property } => Some(format!("`{}`", property.as_str()?)),
        _ => None,
    }
}

fn wanted(error: &ValidationError<'_>) -> Option<String> {
    use jsonschema::{JsonType, error::TypeKind};
    let name = |kind| match kind {
        JsonType::Array => Some("a list"),
        JsonType::Boolean => Some("true or false"),
        JsonType::Integer => Some("a whole number"),
        JsonType::Number => Some("a number"),
        JsonType::Object => Some("a table"),
        JsonType::String => Some("a string"),
        JsonType::Null => None,
    };
    match error.kind() {
        Kind::Type {
            kind: TypeKind::Single(kind),
        } => name(*kind).map(Into::into),
        Kind::Type {
            kind: TypeKind::Multiple(kinds),
        } => Some(
            kinds
                .iter()
                .filter_map(name)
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

/// The keys that a schema, or each in a list, requires.
fn names(schemas: &Value) -> Vec<String> {
    let schemas = schemas
        .as_array()
        .map_or(std::slice::from_ref(schemas), Vec::as_slice);
    let keys = schemas
        .iter()
        .filter_map(|schema| schema["required"].as_array())
        .flatten();
    keys.filter_map(Value::as_str)
        .map(|key| format!("`{key}`"))
        .collect()
}
