//! JSONPath (RFC 9535) that says when it cannot apply.
//!
//! The standard has `"2" > 0` false and a filter on a string empty, so a check for "no such value"
//! would pass without having looked. `serde_json_path` validates a query, but keeps its syntax
//! tree to itself. So we read the query again, and run it here.

mod filter;
mod read;
mod records;

use std::cell::RefCell;

use serde_json::Value;

pub use self::records::RecordQuery;
use self::{
    filter::Test,
    read::{MAX_NESTING, Problem},
};
use crate::{
    Error, Result, Typing,
    value::{kind, show},
};

pub struct Query(Vec<Segment>);

struct Segment {
    /// It starts with `..`.
    descends: bool,
    selectors: Vec<Selector>,
}

enum Selector {
    Name(String),
    /// `.*`, which differs from `[*]` only in XML.
    Members,
    Items,
    Index(i64),
    Slice([Option<i64>; 3]),
    Filter(Test),
}

pub struct Selection<'a> {
    pub values: Vec<&'a Value>,
    /// The first value that a step of the query could not apply to.
    pub doubt: Option<Doubt<'a>>,
}

pub struct Doubt<'a> {
    pub at: &'a Value,
    pub why: String,
}

struct Run<'a, 't> {
    root: &'a Value,
    typing: &'t Typing,
    /// Brackets take a lone element as a list of one, and not as its children.
    lone_is_list: bool,
    doubt: RefCell<Option<Doubt<'a>>>,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = |why: &dyn std::fmt::Display| Error::Invalid(format!("{text} is not a JSONPath: {why}"));
        // The library comes second: on these two it would overflow the stack, or panic.
        let query = match read::query(text) {
            Err(Problem::TooDeep) => {
                return Err(invalid(&format_args!("it nests brackets more than {MAX_NESTING} deep")));
            }
            Err(Problem::Malformed) if text.contains("\\u") => return Err(invalid(&"it is malformed")),
            query => query,
        };
        serde_json_path::JsonPath::parse(text).map_err(|error| invalid(&error))?;
        query.map(Self).map_err(|_| invalid(&"it is malformed"))
    }

    pub fn select<'a>(&self, root: &'a Value, typing: &Typing) -> Selection<'a> {
        let run = |lone_is_list| {
            let run = Run { root, typing, lone_is_list, doubt: RefCell::default() };
            Selection { values: run.path(&self.0, root, true), doubt: run.doubt.take() }
        };
        let first = run(typing.is_xml());
        if !typing.is_xml() || !first.values.is_empty() {
            return first;
        }
        let second = run(false);
        Selection { doubt: first.doubt.or(second.doubt), ..second }
    }
}

impl<'a> Run<'a, '_> {
    /// If it `is_strict`, a value that the path names must fit the next step.
    fn path(&self, segments: &[Segment], start: &'a Value, is_strict: bool) -> Vec<&'a Value> {
        let (mut nodes, mut is_element, mut is_named) = (vec![start], false, true);
        for segment in segments {
            let mut next = Vec::new();
            for node in nodes {
                if segment.descends {
                    self.descend(segment, node, &mut next);
                    continue;
                }
                for selector in &segment.selectors {
                    if is_strict && is_named {
                        self.check_fit(selector, node);
                    }
                    self.child(selector, node, is_element, &mut next);
                }
            }
            is_named = !segment.descends && matches!(segment.selectors[..], [Selector::Name(_) | Selector::Index(_)]);
            is_element = matches!(segment.selectors[0], Selector::Name(_) | Selector::Members);
            nodes = next;
        }
        nodes
    }

    fn check_fit(&self, selector: &Selector, node: &'a Value) {
        let is_plain = matches!(node, Value::String(_) | Value::Number(_) | Value::Bool(_));
        if is_plain && !self.typing.is_xml() && !matches!(selector, Selector::Name(_)) {
            self.doubt(node, format!("{}, which is {}, not a list or a table", show(node), kind(node)));
        }
    }

    fn descend(&self, segment: &Segment, node: &'a Value, found: &mut Vec<&'a Value>) {
        for selector in &segment.selectors {
            self.apply(selector, node, true, found);
        }
        for child in children(node) {
            self.descend(segment, child, found);
        }
    }

    /// In XML, whether an element is repeated must not change what a path means.
    fn child(&self, selector: &Selector, node: &'a Value, is_element: bool, found: &mut Vec<&'a Value>) {
        let is_top = || children(self.root).any(|top| std::ptr::eq(top, node));
        match (selector, node) {
            (Selector::Name(_), Value::Array(elements)) if self.typing.is_xml() => {
                for element in elements {
                    self.apply(selector, element, false, found);
                }
            }
            (Selector::Name(_) | Selector::Members, _) | (_, Value::Array(_)) => {
                self.apply(selector, node, false, found)
            }
            // The top element cannot repeat.
            (Selector::Items, _) if self.lone_is_list && is_top() => self.apply(selector, node, false, found),
            _ if self.lone_is_list && is_element => self.among(selector, std::slice::from_ref(node), false, found),
            _ => self.apply(selector, node, false, found),
        }
    }

    /// `anywhere` under `..`, which meets values of every kind.
    fn apply(&self, selector: &Selector, node: &'a Value, anywhere: bool, found: &mut Vec<&'a Value>) {
        match (selector, node) {
            (_, Value::Array(items)) => self.among(selector, items, anywhere, found),
            (Selector::Name(name), Value::Object(table)) => match self.typing {
                Typing::Xml(aliases) if aliases.contains_key(name) => {
                    found.extend(aliases[name].iter().filter_map(|key| table.get(key)))
                }
                _ => found.extend(table.get(name)),
            },
            (Selector::Members | Selector::Items, _) => found.extend(children(node)),
            (Selector::Filter(test), _) => {
                found.extend(children(node).filter(|child| self.keeps(test, child, anywhere)))
            }
            _ => {}
        }
    }

    fn among(&self, selector: &Selector, items: &'a [Value], anywhere: bool, found: &mut Vec<&'a Value>) {
        match selector {
            Selector::Members | Selector::Items => found.extend(items),
            Selector::Filter(test) => found.extend(items.iter().filter(|item| self.keeps(test, item, anywhere))),
            other => found.extend(other.positions(items.len()).into_iter().map(|position| &items[position])),
        }
    }

    fn keeps(&self, test: &Test, value: &'a Value, anywhere: bool) -> bool {
        self.test(test, value, anywhere).unwrap_or_else(|why| {
            self.doubt(value, why);
            false
        })
    }

    fn doubt(&self, at: &'a Value, why: String) {
        self.doubt.borrow_mut().get_or_insert(Doubt { at, why });
    }
}

impl Selector {
    /// Those that an index or a slice takes from a list of this length.
    fn positions(&self, length: usize) -> Vec<usize> {
        let length = length as i64;
        let from_start = |index: i64| if index < 0 { index + length } else { index };
        let within = |index: i64| (0..length).contains(&index).then_some(index as usize);
        match self {
            Self::Index(index) => Vec::from_iter(within(from_start(*index))),
            Self::Slice([start, end, step]) if *step != Some(0) => {
                let step = step.unwrap_or(1);
                let stride = usize::try_from(step.abs()).unwrap_or(usize::MAX);
                let bound = |given: &Option<i64>, usual, low| given.map_or(usual, from_start).clamp(low, low + length);
                if step > 0 {
                    (bound(start, 0, 0)..bound(end, length, 0)).step_by(stride).filter_map(within).collect()
                } else {
                    let range = bound(end, -1, -1) + 1..=bound(start, length, -1);
                    range.rev().step_by(stride).filter_map(within).collect()
                }
            }
            _ => Vec::new(),
        }
    }
}

fn children(node: &Value) -> impl Iterator<Item = &Value> {
    let members = node.as_object().into_iter().flat_map(|table| table.values());
    node.as_array().into_iter().flatten().chain(members)
}
