//! Conditions on a value, as a contract writes them.

use std::{borrow::Cow, cell::OnceCell, cmp::Ordering, fmt};

use regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::{Number, Value};

use crate::{Finding, text};

/// A condition on a value: a bare value to equal, or a table of rules that must
/// all hold.
///
/// ```
/// use donegate_probe::Matcher;
/// use serde_json::json;
///
/// let matcher: Matcher = serde_json::from_value(json!({ "min": 1, "max": 3 })).unwrap();
/// assert!(matcher.matches(&json!(2)));
/// assert_eq!(matcher.check("rows", &json!(7)).expected, "at least 1 and at most 3");
/// ```
#[derive(Clone, Debug)]
pub struct Matcher(Vec<Rule>);

#[derive(Clone, Debug)]
enum Rule {
    Equals(Value),
    Not(Matcher),
    Exists(bool),
    NonEmpty(bool),
    Contains(Value),
    /// Compiled on first use, which most runs never reach.
    Matches(String, OnceCell<Option<Regex>>),
    OneOf(Vec<Value>),
    Min(Number),
    Max(Number),
    Length(Matcher),
}

impl Matcher {
    /// A number that is `min` or more.
    pub fn at_least(min: u64) -> Self {
        Self(vec![Rule::Min(min.into())])
    }

    /// Whether the value meets every rule.
    pub fn matches(&self, value: &Value) -> bool {
        self.holds(value) == Some(true)
    }

    /// Whether the matcher asks for there to be no value.
    pub fn wants_absent(&self) -> bool {
        self.0.iter().all(|rule| matches!(rule, Rule::Exists(false)))
    }

    fn wants_number(&self) -> bool {
        self.any_rule(&|rule| match rule {
            Rule::Equals(value) => value.is_number(),
            Rule::OneOf(choices) => choices.iter().all(Value::is_number),
            rule => matches!(rule, Rule::Min(_) | Rule::Max(_)),
        })
    }

    /// Compares, and reports the result as a finding.
    pub fn check(&self, name: &str, value: &Value) -> Finding {
        if !self.matches(value) {
            return Finding::fail(name, self.to_string(), self.explain(value));
        }
        match value {
            Value::Number(_) | Value::Bool(_) => Finding::new(name, true, self.to_string(), value.to_string()),
            // The rest of a text that matched may vary from run to run, and
            // `stable` compares findings.
            _ => Finding::pass(name, self.to_string()),
        }
    }

    /// Like [`check`](Self::check), for a value that may be absent.
    pub fn check_optional(&self, name: &str, value: Option<&Value>) -> Finding {
        match value {
            Some(value) => self.check(name, value),
            None => Finding::new(name, self.wants_absent(), self.to_string(), "nothing"),
        }
    }

    /// Like [`check`](Self::check), for a program's output. Its last line end is
    /// left out, unless the matcher spells one: `echo ok` equals `"ok"` and `"ok\n"`.
    pub fn check_output(&self, name: &str, output: &str) -> Finding {
        let ends_line = |value: &Value| value.as_str().is_some_and(|text| text.ends_with('\n'));
        let spelled = self.any_rule(&|rule| match rule {
            Rule::Equals(value) | Rule::Contains(value) => ends_line(value),
            Rule::OneOf(choices) => choices.iter().any(ends_line),
            Rule::Matches(pattern, _) => pattern.trim_end_matches('$').ends_with("\\n"),
            _ => false,
        });
        self.by_line().check_text(name, output.strip_suffix('\n').filter(|_| !spelled).unwrap_or(output))
    }

    /// Like [`check`](Self::check), for a source that has only text. Where the
    /// matcher compares with a number, and the text is one, it counts as that.
    pub fn check_text(&self, name: &str, text: &str) -> Finding {
        let number = text.trim().parse::<Number>().ok().filter(|_| self.wants_number());
        self.check(name, &number.map_or_else(|| text.into(), Value::Number))
    }

    /// With `^` and `$` matching at each line, as they do in grep.
    fn by_line(&self) -> Self {
        let rule = |rule: &Rule| match rule {
            Rule::Matches(pattern, _) => {
                Rule::Matches(pattern.clone(), Regex::new(&format!("(?m){pattern}")).ok().into())
            }
            Rule::Not(inner) => Rule::Not(inner.by_line()),
            other => other.clone(),
        };
        Self(self.0.iter().map(rule).collect())
    }

    fn any_rule(&self, test: &dyn Fn(&Rule) -> bool) -> bool {
        self.0.iter().any(|rule| if let Rule::Not(inner) = rule { inner.any_rule(test) } else { test(rule) })
    }

    /// `None` where a rule cannot apply to a value of this type, so that `not`
    /// never turns a type error into a pass.
    fn holds(&self, value: &Value) -> Option<bool> {
        self.0.iter().try_fold(true, |all, rule| Some(rule.holds(value)? && all))
    }

    fn explain(&self, value: &Value) -> String {
        let shown = show(value);
        match self.0.iter().find(|rule| rule.holds(value) != Some(true)) {
            _ if value.is_null() => shown,
            Some(_) if shown.contains(|c| matches!(c, '\u{300}'..='\u{36F}')) => {
                format!("{shown}, with accents stored apart from their letters (NFD)")
            }
            Some(Rule::Equals(wanted)) if kind(wanted) != kind(value) => {
                format!("{shown}, which is {}, not {}", kind(value), kind(wanted))
            }
            Some(rule) if rule.holds(value).is_none() => format!("{shown}, which is {}", kind(value)),
            Some(Rule::Length(_)) => format!("length {}: {shown}", length(value).unwrap_or_default()),
            _ => shown,
        }
    }

    fn from_value(value: Value) -> Result<Self, String> {
        let Value::Object(table) = value else {
            return Ok(Self(vec![Rule::Equals(value)]));
        };
        if table.is_empty() {
            return Err("a matcher needs at least one rule".into());
        }
        let mut rules: Vec<Rule> =
            table.into_iter().map(|(name, value)| Rule::new(&name, value)).collect::<Result<_, _>>()?;
        // Keys come sorted, and a range reads better from its low end.
        rules.sort_by_key(|rule| matches!(rule, Rule::Max(_)));
        Ok(Self(rules))
    }
}

impl Rule {
    fn new(name: &str, value: Value) -> Result<Self, String> {
        Ok(match (name, value) {
            ("equals", value) => Self::Equals(value),
            ("not", value) => Self::Not(Matcher::from_value(value)?),
            ("exists", Value::Bool(wanted)) => Self::Exists(wanted),
            ("non_empty", Value::Bool(wanted)) => Self::NonEmpty(wanted),
            ("contains", value) => Self::Contains(value),
            ("matches", Value::String(pattern)) => Self::Matches(pattern, OnceCell::new()),
            ("one_of", Value::Array(values)) => Self::OneOf(values),
            ("min", Value::Number(min)) => Self::Min(min),
            ("max", Value::Number(max)) => Self::Max(max),
            ("length", value) => Self::Length(Matcher::from_value(value)?),
            (name, value) => return Err(format!("{name} = {value} is not a matcher's rule")),
        })
    }

    fn holds(&self, value: &Value) -> Option<bool> {
        Some(match self {
            // `not = "41"` must not pass on the number 41.
            Self::Equals(wanted) if kind(wanted) != kind(value) && bare(wanted) == bare(value) => return None,
            Self::Equals(wanted) => equal(value, wanted),
            Self::Not(matcher) => !matcher.holds(value)?,
            Self::Exists(wanted) => *wanted,
            Self::NonEmpty(wanted) => is_empty(value) != *wanted,
            Self::Contains(part) => match value {
                Value::String(text) => text.contains(part.as_str()?),
                Value::Array(items) => items.iter().any(|item| equal(item, part)),
                Value::Object(table) => table.contains_key(part.as_str()?),
                _ => return None,
            },
            Self::Matches(pattern, regex) => {
                regex.get_or_init(|| Regex::new(pattern).ok()).as_ref()?.is_match(value.as_str()?)
            }
            Self::OneOf(choices) => choices.iter().any(|choice| equal(value, choice)),
            Self::Min(min) => compare(value.as_number()?, min)?.is_ge(),
            Self::Max(max) => compare(value.as_number()?, max)?.is_le(),
            Self::Length(matcher) => matcher.holds(&length(value)?.into())?,
        })
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        _ => length(value) == Some(0),
    }
}

fn length(value: &Value) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.chars().count()),
        Value::Array(items) => Some(items.len()),
        Value::Object(table) => Some(table.len()),
        _ => None,
    }
}

/// JSON has one type of number, so 1 equals 1.0.
fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => compare(a, b) == Some(Ordering::Equal),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => a == b,
    }
}

/// Whole numbers compare as integers: past 2^53, neighbours share one float.
fn compare(a: &Number, b: &Number) -> Option<Ordering> {
    let whole = |n: &Number| {
        n.as_i128().or_else(|| n.as_f64().filter(|f| f.fract() == 0.0 && f.abs() < 1e38).map(|f| f as i128))
    };
    match (whole(a), whole(b)) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "a table",
    }
}

fn bare(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn show(value: &Value) -> String {
    match value {
        Value::String(string) => Value::from(text::excerpt(string, 200)).to_string(),
        _ => text::excerpt(&value.to_string(), 200),
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, rule) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { " and " })?;
            match rule {
                Rule::Equals(value) => f.write_str(&show(value)),
                Rule::Not(matcher) => write!(f, "not {matcher}"),
                Rule::Exists(wanted) => f.write_str(if *wanted { "a value" } else { "nothing" }),
                Rule::NonEmpty(wanted) => f.write_str(if *wanted { "not empty" } else { "empty" }),
                Rule::Contains(part) => write!(f, "containing {}", show(part)),
                Rule::Matches(pattern, _) => write!(f, "matching /{pattern}/"),
                Rule::OneOf(choices) => write!(f, "one of {}", show(&choices.as_slice().into())),
                Rule::Min(min) => write!(f, "at least {min}"),
                Rule::Max(max) => write!(f, "at most {max}"),
                Rule::Length(matcher) => write!(f, "length {matcher}"),
            }?;
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Matcher {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_value(Value::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

impl JsonSchema for Matcher {
    fn schema_name() -> Cow<'static, str> {
        "matcher".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let matcher = generator.subschema_for::<Self>();
        json_schema!({
            "type": ["string", "number", "boolean", "array", "object"],
            "minProperties": 1,
            "additionalProperties": false,
            "properties": {
                "equals": { "description": "The same type and value." },
                "not": matcher,
                "exists": { "type": "boolean" },
                "non_empty": { "type": "boolean" },
                "contains": { "description": "Part of a string, an item of a list or a key of a table.", "minLength": 1 },
                "matches": { "type": "string", "format": "regex" },
                "one_of": { "type": "array", "minItems": 1 },
                "min": { "type": "number" },
                "max": { "type": "number" },
                "length": matcher,
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_rule_accepts_and_refuses() {
        for (rule, good, bad) in [
            (json!("1.10"), json!("1.10"), json!(1.1)),
            (json!(1), json!(1.0), json!(true)),
            (json!(9007199254740993_u64), json!(9007199254740993_u64), json!(9007199254740992.0)),
            (json!({ "equals": { "a": [1] } }), json!({ "a": [1.0] }), json!({ "a": [1], "b": 2 })),
            (json!({ "not": "draft" }), json!("live"), json!("draft")),
            (json!({ "not": { "contains": "x" } }), json!("abc"), json!(5)),
            (json!({ "not": "41" }), json!(42), json!(41)),
            (json!({ "non_empty": true }), json!(0), json!(" \n")),
            (json!({ "contains": 2 }), json!([1, 2]), json!("2")),
            (json!({ "matches": "^v\\d" }), json!("v1"), json!("av1")),
            (json!({ "one_of": [1, "a"] }), json!("a"), json!("1")),
            (json!({ "min": 1, "max": 2.5 }), json!(2.5), json!("2")),
            (json!({ "length": { "max": 2 } }), json!("é😀"), json!([1, 2, 3])),
        ] {
            let matcher = Matcher::from_value(rule.clone()).unwrap();
            assert!(matcher.matches(&good), "{rule} refused {good}");
            assert!(!matcher.matches(&bad), "{rule} accepted {bad}");
        }
    }

    #[test]
    fn only_exists_false_accepts_nothing() {
        let passes = |rule| Matcher::from_value(rule).unwrap().check_optional("a", None).passed;
        assert!(passes(json!({ "exists": false })));
        assert!(!passes(json!({ "not": 1 })));
        assert!(!passes(json!({ "non_empty": false })));
    }
}
