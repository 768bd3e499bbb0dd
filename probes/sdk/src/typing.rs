//! How far a document's values carry their own types.

use std::{borrow::Cow, collections::BTreeMap};

use serde_json::{Number, Value};

/// How far a document's values carry their own types.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Typing {
    /// As in JSON: `"1"` is no number.
    #[default]
    Exact,
    /// As in CSV: text is a number or a boolean where a rule asks for one.
    Text,
    /// The same, and an element is also a list of one, or its own text. This holds further
    /// names, each with the keys that it stands for: `dc:creator` for `creator`, or the reverse.
    Xml(BTreeMap<String, Vec<String>>),
}

impl Typing {
    /// The value as one of the same type as `model`, if it can be read so, and otherwise as it is.
    pub fn read_like<'a>(&self, value: &'a Value, model: &Value) -> Cow<'a, Value> {
        let converted = match (value, model) {
            _ if matches!(self, Self::Exact) => None,
            (Value::Array(items), Value::Array(models)) => {
                let models = models.iter().chain(std::iter::repeat(&Value::Null));
                Some(items.iter().zip(models).map(|(item, model)| self.read_like(item, model).into_owned()).collect())
            }
            (Value::Object(table), Value::Object(models)) => {
                let member = |(key, value): (&String, &Value)| {
                    (key.clone(), self.read_like(value, models.get(key).unwrap_or_default()).into_owned())
                };
                Some(table.iter().map(member).collect())
            }
            (_, Value::Array(_)) if self.is_xml() => {
                Some(self.read_like(&vec![value.clone()].into(), model).into_owned())
            }
            (Value::Object(element), Value::String(_) | Value::Number(_) | Value::Bool(_)) if self.is_xml() => {
                return element.get("#text").map_or(Cow::Borrowed(value), |text| self.read_like(text, model));
            }
            (Value::String(text), Value::Number(_)) => number(text).map(Value::Number),
            (Value::String(text), Value::Bool(_)) => text.trim().to_ascii_lowercase().parse().ok().map(Value::Bool),
            _ => None,
        };
        converted.map_or(Cow::Borrowed(value), Cow::Owned)
    }

    pub(crate) fn is_xml(&self) -> bool {
        matches!(self, Self::Xml(_))
    }
}

/// Also as JSON would not write it: `007`, `+1` or `.5`.
fn number(text: &str) -> Option<Number> {
    let text = text.trim();
    text.parse().ok().and_then(Number::from_i128).or_else(|| Number::from_f64(text.parse().ok()?))
}
