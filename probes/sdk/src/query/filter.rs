//! A filter's test, which holds, does not hold, or cannot apply.

use std::{borrow::Cow, cell::RefCell, cmp::Ordering};

use regex::Regex;
use serde_json::Value;

use super::{Run, Segment};
use crate::{
    Typing,
    value::{compare, equal, equal_as_text, kind, length, show},
};

pub(super) enum Test {
    Any(Vec<Test>),
    All(Vec<Test>),
    Not(Box<Test>),
    Exists(Operand),
    Equal(Operand, Operand),
    /// The first is the lesser, or with `true` may also be equal.
    Less(Operand, Operand, bool),
    Matches(Operand, Pattern),
}

pub(super) enum Operand {
    Literal(Value),
    /// From `$`, or else from `@`.
    Path {
        from_root: bool,
        segments: Vec<Segment>,
    },
    Length(Box<Operand>),
    Count(Box<Operand>),
    /// The one value that a path selects.
    Value(Box<Operand>),
}

pub(super) struct Pattern {
    pub source: Operand,
    /// `match`, and not `search`.
    pub is_whole: bool,
    pub last: RefCell<Option<(String, Regex)>>,
}

/// The error says why the test cannot apply.
type Truth = Result<bool, String>;

impl<'a> Run<'a, '_> {
    pub(super) fn test(&self, test: &Test, current: &'a Value, anywhere: bool) -> Truth {
        let each = |tests: &[Test], decisive: bool| {
            let mut truth = Ok(!decisive);
            for test in tests {
                match self.test(test, current, anywhere) {
                    Ok(holds) if holds == decisive => return Ok(decisive),
                    other => truth = truth.and(other),
                }
            }
            truth
        };
        match test {
            Test::Any(tests) => each(tests, true),
            Test::All(tests) => each(tests, false),
            Test::Not(test) => self.test(test, current, anywhere).map(|holds| !holds),
            Test::Exists(operand) => Ok(!self.nodes(operand, current).is_empty()),
            Test::Equal(a, b) => match self.pair(a, b, current)? {
                [Some(a), Some(b)] if equal_as_text(&a, &b) == Some(true) => Err(mismatch(&a, &b)),
                [Some(a), Some(b)] => Ok(equal(&a, &b)),
                [a, b] => Ok(a.is_none() && b.is_none()),
            },
            Test::Less(a, b, or_equal) => {
                let is_sweep = anywhere && (a.is_current() || b.is_current());
                match self.pair(a, b, current)? {
                    [Some(a), Some(b)] => self.less(&a, &b, *or_equal, is_sweep),
                    [a, b] => Ok(*or_equal && a.is_none() && b.is_none()),
                }
            }
            Test::Matches(operand, pattern) => {
                let Some((text, source)) = self.value(operand, current)?.zip(self.value(&pattern.source, current)?)
                else {
                    return Ok(false);
                };
                match (&*self.typing.read_like(&text, &source), &*source) {
                    (Value::String(text), Value::String(source)) => pattern.is_match(source, text),
                    (other, _) if other.is_null() || operand.is_current() && (anywhere || other.is_object()) => {
                        Ok(false)
                    }
                    (other, _) => Err(mismatch(other, &source)),
                }
            }
        }
    }

    /// A sweep, as in `$..[?@ > 0]`, is meant to pass over values of other kinds.
    fn less(&self, a: &Value, b: &Value, or_equal: bool, is_sweep: bool) -> Truth {
        let order = match (a, b) {
            (Value::Number(a), Value::Number(b)) => compare(a, b),
            (Value::String(a), Value::String(b)) => Some(a.cmp(b)),
            _ if kind(a) == kind(b) => equal(a, b).then_some(Ordering::Equal),
            _ if self.typing.is_xml() && (a.is_object() || b.is_object()) => None,
            _ if is_sweep && !Typing::Text.read_like(a, b).is_number() | !Typing::Text.read_like(b, a).is_number() => {
                None
            }
            _ => return Err(mismatch(a, b)),
        };
        Ok(order.is_some_and(|order| order.is_lt() || or_equal && order.is_eq()))
    }

    /// Two values to compare, each read as the other asks.
    fn pair<'v>(
        &self,
        a: &'v Operand,
        b: &'v Operand,
        current: &'a Value,
    ) -> Result<[Option<Cow<'v, Value>>; 2], String>
    where
        'a: 'v,
    {
        let (x, y) = match (self.value(a, current)?, self.value(b, current)?) {
            (Some(x), Some(y)) if !matches!(self.typing, Typing::Exact) => (x, y),
            (x, y) => return Ok([x, y]),
        };
        let read = |value, model| Cow::Owned(self.typing.read_like(value, model).into_owned());
        let zero = Value::from(0);
        let numbers = [read(&x, &zero), read(&y, &zero)];
        Ok(match (a, b) {
            (Operand::Literal(_), _) => [Some(x.clone()), Some(read(&y, &x))],
            (_, Operand::Literal(_)) => [Some(read(&x, &y)), Some(y.clone())],
            // Neither says which type it is, and as text 10 would be less than 9.
            _ if numbers.iter().any(|value: &Cow<'_, Value>| value.is_number()) => numbers.map(Some),
            _ => [Some(x), Some(y)],
        })
    }

    fn value<'v>(&self, operand: &'v Operand, current: &'a Value) -> Result<Option<Cow<'v, Value>>, String>
    where
        'a: 'v,
    {
        let counted = |count: usize| Cow::Owned(count.into());
        Ok(match operand {
            Operand::Literal(value) => Some(Cow::Borrowed(value)),
            Operand::Count(path) => {
                let repeats = |node: &Value| node.as_array().filter(|_| self.typing.is_xml()).map_or(1, Vec::len);
                Some(counted(self.nodes(path, current).into_iter().map(repeats).sum()))
            }
            Operand::Length(inner) => match self.value(inner, current)?.as_deref() {
                Some(Value::Object(_)) if self.typing.is_xml() => Some(counted(1)),
                Some(plain @ (Value::Number(_) | Value::Bool(_))) if !inner.is_current() => {
                    return Err(format!("a filter on the length of {}, {plain}", kind(plain)));
                }
                value => value.and_then(length).map(counted),
            },
            Operand::Value(path) => match self.nodes(path, current)[..] {
                [one] => Some(Cow::Borrowed(one)),
                _ => None,
            },
            Operand::Path { .. } => match self.nodes(operand, current)[..] {
                [] => None,
                [one] => Some(Cow::Borrowed(one)),
                _ => return Err("a repeated element, which the filter compares as one; use `xpath`".into()),
            },
        })
    }

    fn nodes(&self, operand: &Operand, current: &'a Value) -> Vec<&'a Value> {
        match operand {
            Operand::Path { from_root, segments } => {
                self.path(segments, if *from_root { self.root } else { current }, false)
            }
            _ => Vec::new(),
        }
    }
}

impl Operand {
    fn is_current(&self) -> bool {
        matches!(self, Self::Path { from_root: false, segments } if segments.is_empty())
    }
}

impl Pattern {
    fn is_match(&self, source: &str, text: &str) -> Truth {
        let mut last = self.last.borrow_mut();
        last.take_if(|(compiled, _)| compiled != source);
        if last.is_none() {
            let pattern = if self.is_whole { format!("(?R)^(?:{source})$") } else { format!("(?R){source}") };
            let regex = Regex::new(&pattern).map_err(|_| format!("a filter with {source:?}, which is no regex"))?;
            *last = Some((source.into(), regex));
        }
        Ok(last.as_ref().is_some_and(|(_, regex)| regex.is_match(text)))
    }
}

fn mismatch(a: &Value, b: &Value) -> String {
    format!("a filter that compares {}, {}, with {}, {}", kind(a), show(a), kind(b), show(b))
}
