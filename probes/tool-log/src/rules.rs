//! The rules, and how a log meets or breaks each.

use std::collections::{BTreeMap, BTreeSet};

use agent_log::{Call, Log};
use donegate_probe::{Finding, Matcher, Result, Typing, options::JsonPath, text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::urls;

pub struct Rules {
    pub require: Vec<Requirement>,
    pub forbid: Vec<Ban>,
    pub order: Vec<String>,
    pub answer_needs_tool: bool,
    pub urls_must_be_fetched: bool,
}

/// A matcher for each argument's name, or for a JSONPath into the arguments.
type Arguments = BTreeMap<String, Matcher>;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    tool: String,
    min_calls: Option<usize>,
    max_calls: Option<usize>,
    #[serde(default)]
    arguments: Arguments,
    description: Option<String>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Ban {
    Tool(String),
    Call {
        tool: String,
        #[serde(default)]
        arguments: Arguments,
    },
}

impl Rules {
    pub fn check(&self, log: &Log) -> Result<Vec<Finding>> {
        let required = self.require.iter().map(|requirement| requirement.check(log));
        let mut findings = required.chain(self.forbid.iter().map(|ban| ban.check(log))).collect::<Result<Vec<_>>>()?;
        if !self.order.is_empty() {
            findings.push(check_order(&self.order, log));
        }
        if self.answer_needs_tool {
            let before = &log.calls[..log.answer.as_ref().map_or(log.calls.len(), |answer| answer.after_calls)];
            let calls = before.iter().filter(|call| call.succeeded()).count();
            findings.push(Finding::new(
                "answer_needs_tool",
                calls > 0,
                "a successful call before the answer",
                calls.to_string(),
            ));
        }
        if self.urls_must_be_fetched {
            findings.extend(urls::check(log));
        }
        Ok(findings)
    }
}

impl Requirement {
    fn check(&self, log: &Log) -> Result<Finding> {
        let calls = select(log, &self.tool, &self.arguments, Fit::Every)?;
        let good = calls.iter().filter(|call| call.succeeded()).count();
        let min = self.min_calls.unwrap_or(usize::from(self.max_calls != Some(0)));

        let mut expected = format!("at least {}{}", text::count(min, "successful call"), describe(&self.arguments));
        if let Some(max) = self.max_calls {
            expected += &format!(", and at most {max} tried");
        }
        if let Some(why) = &self.description {
            expected += &format!(" ({why})");
        }
        let mut observed = format!("{good} of {} succeeded", text::count(calls.len(), "call"));
        if calls.is_empty() {
            let tools: BTreeSet<&str> = log.calls.iter().map(|call| call.tool.as_str()).collect();
            observed = format!("no such call; the log has calls of {tools:?}");
        }
        let passed = good >= min && self.max_calls.is_none_or(|max| calls.len() <= max);
        Ok(Finding::new(format!("require {}", self.tool), passed, expected, observed))
    }
}

impl Ban {
    fn check(&self, log: &Log) -> Result<Finding> {
        let (tool, arguments) = match self {
            Self::Tool(tool) => (tool, &Arguments::new()),
            Self::Call { tool, arguments } => (tool, arguments),
        };
        let (name, expected) = (format!("forbid {tool}"), format!("no call{}", describe(arguments)));
        Ok(match select(log, tool, arguments, Fit::Any)?.as_slice() {
            [] => Finding::pass(name, expected),
            calls => {
                let first = text::excerpt(&calls[0].arguments.to_string(), 160);
                Finding::fail(name, expected, format!("{}, the first with {first}", text::count(calls.len(), "call")))
            }
        })
    }
}

/// Which of the values that one key selects must match.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Every,
    /// For a ban, which a query that cannot apply must not let through.
    Any,
}

/// The calls of a tool whose arguments fit.
fn select<'a>(log: &'a Log, tool: &str, arguments: &Arguments, fit: Fit) -> Result<Vec<&'a Call>> {
    let mut calls: Vec<&Call> = log.calls.iter().filter(|call| call.is_of(tool)).collect();
    for (key, matcher) in arguments {
        let mut kept = Vec::new();
        for call in calls {
            let path = JsonPath::from(key.as_str());
            let values = match fit {
                _ if !key.starts_with('$') => Vec::from_iter(call.arguments.get(key)),
                Fit::Every => path.select(&call.arguments)?,
                Fit::Any => path.select_surely(&call.arguments)?,
            };
            let fits = match fit {
                _ if values.is_empty() => matcher.wants_absent(),
                Fit::Every => values.iter().all(|value| fits_either_way(matcher, value)),
                Fit::Any => values.iter().any(|value| fits_either_way(matcher, value)),
            };
            if fits {
                kept.push(call);
            }
        }
        calls = kept;
    }
    Ok(calls)
}

/// One harness logs a command as a string, and another as an argv list. Models often quote a number.
fn fits_either_way(matcher: &Matcher, value: &serde_json::Value) -> bool {
    matcher.matches_as(value, &Typing::Text)
        || value.is_array() && matcher.matches(&agent_log::strings(value).join(" ").into())
}

fn describe(arguments: &Arguments) -> String {
    arguments.iter().map(|(key, matcher)| format!(" with {key} {matcher}")).collect::<Vec<_>>().join(",")
}

fn check_order(order: &[String], log: &Log) -> Finding {
    let mut calls = log.calls.iter().filter(|call| call.succeeded());
    let expected = order.join(", then ");
    match order.iter().position(|tool| !calls.any(|call| call.is_of(tool))) {
        None => Finding::pass("order", expected),
        Some(0) => Finding::fail("order", expected, format!("no successful {}", order[0])),
        Some(index) => {
            Finding::fail("order", expected, format!("no successful {} after {}", order[index], order[index - 1]))
        }
    }
}
