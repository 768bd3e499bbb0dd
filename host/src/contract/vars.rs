//! Variables: which a contract has, and their values.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    Contract, ParsedCheck, Part,
    template::{self, Template},
};
use crate::{
    Error,
    text::{closest, suggest},
};

/// The path of the agent's log, which `hook` sets.
pub(crate) const TURN_LOG: &str = "turn.log";
/// The agent's final answer, which `hook` sets.
pub(crate) const TURN_ANSWER: &str = "turn.answer";

/// Such a variable differs at each stop, and is the same for every member.
pub(crate) fn is_of_turn(name: &str) -> bool {
    name.starts_with("turn.")
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Vars {
    /// By full name: a member's default for `site` is `packages/a/site`.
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

/// The variables as one check sees them.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub vars: &'a Vars,
    pub part: &'a Part,
}

impl<'a> Scope<'a> {
    pub fn pieces(self, template: &Template<'a>) -> Result<Vec<Piece<'a>>, String> {
        let pieces = template.parts.iter().map(|part| match *part {
            template::Part::Text(text) => Ok(Piece::Text(text)),
            template::Part::Var(name) => self.get(name).map(Piece::Var),
        });
        pieces.collect()
    }

    pub fn is_set(self, name: &str) -> bool {
        self.vars.values.contains_key(self.part.full_name(name))
    }

    fn get(self, name: &'a str) -> Result<Var<'a>, String> {
        let Self { vars, part } = self;
        let name = part.full_name(name);
        let Some(value) = vars.values.get(name) else {
            let slip = closest(name, vars.values.keys().map(String::as_str))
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
            from_caller: vars.from_caller.contains(name),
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
        let mut names: BTreeSet<&str> = self.defaults().keys().map(String::as_str).collect();
        for check in self.checks() {
            let part = self.part_of(check);
            names.extend(check.variables().map(|name| part.full_name(name)));
        }
        names
    }

    /// Adds the defaults. A value for a variable that the contract does not have
    /// is an error: a slip in its name would check the default instead.
    pub(crate) fn complete(&self, mut vars: Vars) -> crate::Result<Vars> {
        if !vars.values.is_empty() {
            let mut known = self.variables();
            known.extend(self.defaults().keys().map(|name| short_name(name)));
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
        vars.values = self.with_defaults(vars.values);
        Ok(vars)
    }

    /// A value for `site` replaces each member's default too, unless that has a value of its own.
    pub(crate) fn with_defaults(
        &self,
        mut given: BTreeMap<String, String>,
    ) -> BTreeMap<String, String> {
        let mut values = self.defaults().clone();
        for (name, value) in &mut values {
            if let Some(given) = given.get(short_name(name)) {
                value.clone_from(given);
            }
        }
        values.append(&mut given);
        values
    }
}

fn short_name(full_name: &str) -> &str {
    full_name.rsplit('/').next().unwrap_or(full_name)
}

impl ParsedCheck {
    /// Each use of a variable, by the name that it has there.
    fn variables(&self) -> impl Iterator<Item = &str> {
        let mut strings = Vec::from_iter(self.description.as_deref());
        collect_strings(&self.options, &mut strings);
        collect_strings(&self.allow, &mut strings);
        let templates = strings
            .into_iter()
            .filter_map(|text| Template::parse(text).ok());
        templates.flat_map(|template| Vec::from_iter(template.variables()))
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
