//! Variables: which a contract has, and their values.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Contract, ParsedCheck, Part, scope::ITEM_VARIABLES, template::Template};
use crate::{Error, record::Outcome, text::suggest};

/// The path of the agent's log, which `hook` sets.
pub(crate) const TURN_LOG: &str = "turn.log";
/// The agent's final answer, which `hook` sets.
pub(crate) const TURN_ANSWER: &str = "turn.answer";

/// Such a variable differs at each stop, and is the same for every member.
pub(crate) fn is_of_turn(name: &str) -> bool {
    name.starts_with("turn.")
}

pub(crate) fn is_of_env(name: &str) -> bool {
    matches!(Derived::named(name), Some(Derived::Env(_)))
}

/// A value that the host finds by itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Derived<'a> {
    Commit,
    Branch,
    Tag,
    Env(&'a str),
}

impl<'a> Derived<'a> {
    pub fn named(variable: &'a str) -> Option<Self> {
        match variable {
            "git.commit" => Some(Self::Commit),
            "git.branch" => Some(Self::Branch),
            "git.tag" => Some(Self::Tag),
            other => other.strip_prefix("env.").map(Self::Env),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Vars {
    /// By full name: a member's default for `site` is `packages/a/site`.
    pub values: BTreeMap<String, String>,
    /// What the host has for the `git.` and `env.` variables that have no such value.
    pub derived: BTreeMap<String, String>,
    /// How a check comes out that uses one for which it has nothing.
    pub lacking: BTreeMap<String, Outcome>,
    /// The names that a caller of `mcp` or `serve` chose values for.
    pub from_caller: BTreeSet<String>,
    /// Leave a string with an unset variable as it is written, to show it. Such a plan never runs.
    pub preview: bool,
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
    /// Every variable that a person or a caller gives a value, by its full name.
    pub(crate) fn variables(&self) -> BTreeSet<&str> {
        let mut names: BTreeSet<&str> = self.defaults().keys().map(String::as_str).collect();
        names.extend(
            self.all_inputs()
                .filter(|name| Derived::named(name).is_none()),
        );
        names
    }

    /// The variables of a check that the host fills in.
    pub(crate) fn derived_in<'a>(
        &'a self,
        check: &'a ParsedCheck,
    ) -> impl Iterator<Item = &'a str> {
        self.inputs(check).filter(|name| self.is_derived(name))
    }

    pub(crate) fn derived_variables(&self) -> BTreeSet<&str> {
        self.all_inputs()
            .filter(|name| self.is_derived(name))
            .collect()
    }

    /// One with a default is an ordinary one.
    fn is_derived(&self, name: &str) -> bool {
        Derived::named(name).is_some() && !self.defaults().contains_key(name)
    }

    fn all_inputs(&self) -> impl Iterator<Item = &str> {
        let in_checks = self.checks().iter().flat_map(|check| self.inputs(check));
        in_checks.chain(self.parts().iter().flat_map(|part| part.subject_inputs()))
    }

    /// The full names of a check's variables that have their values before any check runs.
    pub(super) fn inputs<'a>(&'a self, check: &'a ParsedCheck) -> impl Iterator<Item = &'a str> {
        let early = check
            .variables()
            .filter(|name| !check.has_item_in(name) && !check.is_taken(name));
        self.part_of(check).inputs(early)
    }

    /// Adds the defaults. A value for a variable that the contract does not have
    /// is an error: a slip in its name would check the default instead.
    pub(crate) fn complete(&self, mut vars: Vars) -> crate::Result<Vars> {
        if !vars.values.is_empty() {
            let mut known = self.variables();
            known.extend(self.derived_variables());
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

impl Part {
    /// The full names of those that it has no settled value for.
    fn inputs<'a>(&'a self, names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
        names
            .filter(|name| self.settled(name).is_none())
            .map(|name| self.full_name(name))
    }

    pub(super) fn subject_inputs(&self) -> impl Iterator<Item = &str> {
        self.inputs(variables_of(
            self.subjects.iter().map(String::as_str).collect(),
        ))
    }
}

impl ParsedCheck {
    /// Without `each`, `item` is an ordinary variable.
    pub(super) fn has_item_in(&self, variable: &str) -> bool {
        self.each.is_some() && ITEM_VARIABLES.contains(&variable)
    }

    pub(super) fn is_taken(&self, variable: &str) -> bool {
        self.takes.iter().any(|taken| taken.variable == variable)
    }

    /// Each use of a variable, by the name that it has there.
    pub(super) fn variables(&self) -> impl Iterator<Item = &str> {
        let mut strings = Vec::from_iter(self.description.as_deref());
        let sources = self.each.iter().flat_map(|each| each.items.templates());
        strings.extend(sources.map(String::as_str));
        collect_strings(&self.options, &mut strings);
        variables_of(strings).chain(variables_in(&self.allow))
    }
}

pub(super) fn variables_in(value: &Value) -> impl Iterator<Item = &str> {
    let mut strings = Vec::new();
    collect_strings(value, &mut strings);
    variables_of(strings)
}

fn variables_of(strings: Vec<&str>) -> impl Iterator<Item = &str> {
    let templates = strings
        .into_iter()
        .filter_map(|text| Template::parse(text).ok());
    templates.flat_map(|template| Vec::from_iter(template.variables()))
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
