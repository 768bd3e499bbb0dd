//! Variables: their values, and the `${name}` syntax.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Contract;
use crate::{Error, text::suggest};

/// The path of the agent's log, which `hook` sets.
pub(crate) const TURN_LOG: &str = "turn.log";
/// The agent's final answer, which `hook` sets.
pub(crate) const TURN_ANSWER: &str = "turn.answer";

pub(super) const NAME_RULE: &str =
    "a variable's name has only ASCII letters, digits and `_-.`; write `$${` for a literal `${`";

pub(super) fn is_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Vars {
    pub values: BTreeMap<String, String>,
    /// The names that a caller of `mcp` or `serve` chose values for.
    pub from_caller: BTreeSet<String>,
    /// Leave a string with an unset variable as it is written, to show it. Such a plan never runs.
    pub preview: bool,
}

pub(super) enum Piece<'a> {
    Text(&'a str),
    Var {
        name: &'a str,
        value: &'a str,
        from_caller: bool,
    },
}

impl Vars {
    /// Cuts a string into its text and the values of its variables.
    pub(super) fn pieces<'a>(&'a self, template: &'a str) -> Result<Vec<Piece<'a>>, String> {
        let piece = |(is_var, name): (bool, &'a str)| match self.values.get(name) {
            _ if !is_var => Ok(Piece::Text(name)),
            Some(value) if value.trim().is_empty() => Err(format!(
                "the variable `{name}` is empty; give it a value with --var {name}=VALUE"
            )),
            Some(value) => Ok(Piece::Var {
                name,
                value,
                from_caller: self.from_caller.contains(name),
            }),
            None => {
                let slip = crate::text::closest(name, self.values.keys().map(String::as_str))
                    .map(|nearest| format!("did you mean `{nearest}`? Otherwise "))
                    .unwrap_or_default();
                Err(format!(
                    "the variable `{name}` is not set; {slip}pass --var {name}=VALUE, or give it a default under [vars]"
                ))
            }
        };
        split(template)?.into_iter().map(piece).collect()
    }
}

/// The parts of a template: `true` with a variable's name, `false` with text.
pub(super) fn split(mut template: &str) -> Result<Vec<(bool, &str)>, String> {
    let mut parts = Vec::new();
    while let Some((before, after)) = template.split_once("${") {
        if before.ends_with('$') {
            parts.extend([(false, before), (false, "{")]);
            template = after;
            continue;
        }
        let (name, rest) = after
            .split_once('}')
            .filter(|(name, _)| is_name(name))
            .ok_or(NAME_RULE)?;
        parts.extend([(false, before), (true, name)]);
        template = rest;
    }
    parts.push((false, template));
    parts.retain(|(_, part)| !part.is_empty());
    Ok(parts)
}

impl Contract {
    /// Every variable that the contract uses or gives a default.
    pub(crate) fn variables(&self) -> BTreeSet<&str> {
        let mut names: BTreeSet<&str> = self.0.defaults.keys().map(String::as_str).collect();
        let mut templates: Vec<&str> = self
            .checks()
            .iter()
            .filter_map(|check| check.description.as_deref())
            .collect();
        let mut pending: Vec<&Value> = self
            .checks()
            .iter()
            .flat_map(|check| [&check.options, &check.allow])
            .collect();
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) => templates.push(text),
                Value::Array(items) => pending.extend(items),
                Value::Object(table) => {
                    templates.extend(table.keys().map(String::as_str));
                    pending.extend(table.values());
                }
                _ => {}
            }
        }
        let parts = templates
            .into_iter()
            .filter(|template| template.contains("${"))
            .flat_map(|template| split(template).unwrap_or_default());
        names.extend(parts.filter_map(|(is_var, name)| is_var.then_some(name)));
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
                return Err(Error::Usage(format!(
                    "{} has no variable `{name}`; {}",
                    self.source().path,
                    suggest(name, known)
                )));
            }
        }
        for (name, value) in &self.0.defaults {
            vars.values
                .entry(name.clone())
                .or_insert_with(|| value.clone());
        }
        Ok(vars)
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
