//! Variables: which a contract has, and their values.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    Contract,
    template::{Part, Template},
};
use crate::{
    Error,
    text::{closest, suggest},
};

/// The path of the agent's log, which `hook` sets.
pub(crate) const TURN_LOG: &str = "turn.log";
/// The agent's final answer, which `hook` sets.
pub(crate) const TURN_ANSWER: &str = "turn.answer";

#[derive(Clone, Debug, Default)]
pub(crate) struct Vars {
    pub values: BTreeMap<String, String>,
    /// The names that a caller of `mcp` or `serve` chose values for.
    pub from_caller: BTreeSet<String>,
    /// Leave a string with an unset variable as it is written, to show it. Such a plan never runs.
    pub preview: bool,
}

/// A part of a template, with its variable looked up.
pub(super) enum Piece<'a> {
    Text(&'a str),
    Var(Var<'a>),
}

pub(super) struct Var<'a> {
    pub name: &'a str,
    pub value: &'a str,
    pub from_caller: bool,
}

impl Vars {
    pub(super) fn pieces<'a>(&'a self, template: &Template<'a>) -> Result<Vec<Piece<'a>>, String> {
        let pieces = template.parts.iter().map(|part| match *part {
            Part::Text(text) => Ok(Piece::Text(text)),
            Part::Var(name) => self.get(name).map(Piece::Var),
        });
        pieces.collect()
    }

    fn get<'a>(&'a self, name: &'a str) -> Result<Var<'a>, String> {
        let Some(value) = self.values.get(name) else {
            let slip = closest(name, self.values.keys().map(String::as_str))
                .map(|nearest| format!("did you mean `{nearest}`? Otherwise "))
                .unwrap_or_default();
            return Err(format!(
                "the variable `{name}` is not set; \
                 {slip}pass --var {name}=VALUE, or give it a default under [vars]"
            ));
        };
        if value.trim().is_empty() {
            return Err(format!(
                "the variable `{name}` is empty; give it a value with --var {name}=VALUE"
            ));
        }
        Ok(Var {
            name,
            value,
            from_caller: self.from_caller.contains(name),
        })
    }
}

impl From<BTreeMap<String, String>> for Vars {
    fn from(values: BTreeMap<String, String>) -> Self {
        Self {
            values,
            ..Self::default()
        }
    }
}

impl Contract {
    /// Every variable that the contract uses or gives a default.
    pub(crate) fn variables(&self) -> BTreeSet<&str> {
        let mut strings = Vec::new();
        for check in self.checks() {
            strings.extend(check.description.as_deref());
            collect_strings(&check.options, &mut strings);
            collect_strings(&check.allow, &mut strings);
        }
        let mut names: BTreeSet<&str> = self.defaults().keys().map(String::as_str).collect();
        for template in strings
            .into_iter()
            .filter_map(|text| Template::parse(text).ok())
        {
            names.extend(template.variables());
        }
        names
    }

    /// Adds the defaults. A value for a variable that the contract does not have
    /// is an error: a slip in its name would check the default instead.
    pub(crate) fn complete(&self, mut vars: Vars) -> crate::Result<Vars> {
        if !vars.values.is_empty() {
            let known = self.variables();
            if let Some(name) = vars
                .values
                .keys()
                .find(|name| !known.contains(name.as_str()))
            {
                let hint = suggest(name, known);
                return Err(Error::Usage(format!(
                    "{} has no variable `{name}`; {hint}",
                    self.path()
                )));
            }
        }
        for (name, value) in self.defaults() {
            vars.values
                .entry(name.clone())
                .or_insert_with(|| value.clone());
        }
        Ok(vars)
    }
}

/// Keys too. TOML's own limit on nesting bounds the recursion.
fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(items) => {
            for item in items {
                collect_strings(item, strings);
            }
        }
        Value::Object(table) => {
            for (key, value) in table {
                strings.push(key);
                collect_strings(value, strings);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
