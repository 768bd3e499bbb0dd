//! Conditions on a value, as a contract writes them.

use std::{borrow::Cow, cell::OnceCell, fmt};

use regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::{Number, Value};

use crate::{
    Finding, Typing,
    value::{compare, equal, equal_as_text, kind, length, show},
};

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

    /// For a value that is always a number, such as a count: `"3"` then means 3, so that a
    /// variable can stand for it.
    #[must_use]
    pub fn numeric(&self) -> Self {
        let number = |value: &Value| Typing::Text.read_like(value, &0.into()).into_owned();
        let rule = |rule: &Rule| match rule {
            Rule::Equals(value) => Rule::Equals(number(value)),
            Rule::OneOf(choices) => Rule::OneOf(choices.iter().map(number).collect()),
            Rule::Not(inner) => Rule::Not(inner.numeric()),
            other => other.clone(),
        };
        Self(self.0.iter().map(rule).collect())
    }

    /// Whether the value meets every rule.
    pub fn matches(&self, value: &Value) -> bool {
        self.matches_as(value, &Typing::Exact)
    }

    /// The same, for a value from any format.
    pub fn matches_as(&self, value: &Value, typing: &Typing) -> bool {
        self.holds(value, typing) == Some(true)
    }

    /// Whether the matcher asks for there to be no value.
    pub fn wants_absent(&self) -> bool {
        self.0.iter().all(|rule| matches!(rule, Rule::Exists(false)))
    }

    /// Whether a list's length is all that it looks at.
    pub(crate) fn goes_by_length(&self) -> bool {
        !self.any_rule(&|rule| !matches!(rule, Rule::Exists(_) | Rule::NonEmpty(_) | Rule::Length(_)))
    }

    /// The value as a number, if it can be read so and a rule asks for one.
    fn as_number(&self, value: &Value, typing: &Typing) -> Option<Value> {
        let wants_number = self.any_rule(&|rule| match rule {
            Rule::Equals(value) => value.is_number(),
            Rule::OneOf(choices) => choices.iter().all(Value::is_number),
            rule => matches!(rule, Rule::Min(_) | Rule::Max(_)),
        });
        let number = typing.read_like(value, &0.into());
        (wants_number && number.is_number()).then(|| number.into_owned())
    }

    /// Compares, and reports the result as a finding.
    pub fn check(&self, name: &str, value: &Value) -> Finding {
        self.check_as(name, value, &Typing::Exact)
    }

    /// The same, for a value from any format.
    pub fn check_as(&self, name: &str, value: &Value, typing: &Typing) -> Finding {
        if !self.matches_as(value, typing) {
            return Finding::fail(name, self.to_string(), self.explain(value, typing));
        }
        match self.as_number(value, typing).as_ref().unwrap_or(value) {
            value @ (Value::Number(_) | Value::Bool(_)) => {
                Finding::new(name, true, self.to_string(), value.to_string())
            }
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
        self.check_as(name, &text.into(), &Typing::Text)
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
    fn holds(&self, value: &Value, typing: &Typing) -> Option<bool> {
        self.0.iter().try_fold(true, |all, rule| Some(rule.holds(value, typing)? && all))
    }

    fn explain(&self, value: &Value, typing: &Typing) -> String {
        let shown = show(value);
        match self.0.iter().find(|rule| rule.holds(value, typing) != Some(true)) {
            _ if value.is_null() => shown,
            Some(_) if shown.contains(|c| matches!(c, '\u{300}'..='\u{36F}')) => {
                format!("{shown}, with accents stored apart from their letters (NFD)")
            }
            Some(Rule::Equals(wanted)) if kind(&typing.read_like(value, wanted)) != kind(wanted) => {
                format!("{shown}, which is {}, not {}", kind(value), kind(wanted))
            }
            Some(rule) if rule.holds(value, typing).is_none() => format!("{shown}, which is {}", kind(value)),
            Some(Rule::Length(_)) => format!("length {}: {shown}", count(value, typing).unwrap_or_default()),
            Some(_) if value.is_string() && self.as_number(value, typing).is_some() => {
                format!("{shown}, a string read as a number")
            }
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
            ("length", value) => Self::Length(Matcher::from_value(value)?.numeric()),
            (name, value) => return Err(format!("{name} = {value} is not a matcher's rule")),
        })
    }

    fn holds(&self, value: &Value, typing: &Typing) -> Option<bool> {
        let order = |bound: &Number| compare(typing.read_like(value, &0.into()).as_number()?, bound);
        Some(match self {
            Self::Equals(wanted) => equals(value, wanted, typing)?,
            Self::Not(matcher) => !matcher.holds(value, typing)?,
            Self::Exists(wanted) => *wanted,
            Self::NonEmpty(wanted) => match value {
                Value::Array(elements) if typing.is_xml() => {
                    agreed(elements.iter().map(|each| is_empty(each) != *wanted))?
                }
                _ => is_empty(value) != *wanted,
            },
            Self::Contains(part) => match (value, part) {
                (Value::Array(items), _) => {
                    let is_item = any_equal(items.iter().map(|item| (item, part)), typing)?;
                    // One such element alone would contain it.
                    let is_in_text = typing.is_xml() && items.iter().any(|item| self.holds(item, typing) == Some(true));
                    (is_item || !is_in_text).then_some(is_item)?
                }
                (Value::Object(table), Value::String(key)) if table.contains_key(key) => true,
                (_, Value::String(text)) => match &*typing.read_like(value, part) {
                    Value::String(whole) => whole.contains(text),
                    other => other.as_object().map(|_| false)?,
                },
                _ => equals(value, part, typing).filter(|_| typing.is_xml())?,
            },
            Self::Matches(pattern, regex) => {
                let regex = regex.get_or_init(|| Regex::new(pattern).ok()).as_ref()?;
                regex.is_match(typing.read_like(value, &"".into()).as_str()?)
            }
            Self::OneOf(choices) => any_equal(choices.iter().map(|choice| (value, choice)), typing)?,
            Self::Min(min) => order(min)?.is_ge(),
            Self::Max(max) => order(max)?.is_le(),
            Self::Length(matcher) => {
                // An element with text and attributes may be meant as a list of one, or as its text.
                let lengths = [count(value, typing)?, count(&typing.read_like(value, &"".into()), typing)?];
                agreed(lengths.map(|length| matcher.holds(&length.into(), &Typing::Exact)))??
            }
        })
    }
}

/// `None` for values of two types: `not = 0` must pass neither on an error message nor on `"0"`.
fn equals(value: &Value, wanted: &Value, typing: &Typing) -> Option<bool> {
    let value = typing.read_like(value, wanted);
    if kind(&value) == kind(wanted) {
        return Some(equal(&value, wanted));
    }
    (equal_as_text(&value, wanted) == Some(false)).then_some(false)
}

/// Of a value and what it should equal. `None` if no pair can be compared, or one differs in type alone.
fn any_equal<'a>(mut pairs: impl Iterator<Item = (&'a Value, &'a Value)> + Clone, typing: &Typing) -> Option<bool> {
    let results = || pairs.clone().map(|(value, wanted)| equals(value, wanted, typing));
    if results().any(|result| result == Some(true)) {
        return Some(true);
    }
    let compares = results().next().is_none() || results().any(|result| result.is_some());
    (compares && !pairs.any(|(value, wanted)| equal_as_text(value, wanted) == Some(true))).then_some(false)
}

/// The one answer, if there is no other.
fn agreed<T: PartialEq>(answers: impl IntoIterator<Item = T>) -> Option<T> {
    let mut answers = answers.into_iter();
    answers.next().filter(|first| answers.all(|other| other == *first))
}

/// An element with attributes or children is a list of one.
fn count(value: &Value, typing: &Typing) -> Option<usize> {
    if typing.is_xml() && value.is_object() { Some(1) } else { length(value) }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        _ => length(value) == Some(0),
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
            (json!({ "not": 0 }), json!(1), json!("no such table")),
            (json!({ "not": { "one_of": [0, 1] } }), json!(2), json!("0")),
            (json!({ "not": { "one_of": ["a", 1] } }), json!("b"), json!("1")),
            (json!({ "not": { "contains": 2 } }), json!([]), json!([1, "2"])),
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
