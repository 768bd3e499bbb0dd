//! The variables as one check sees them, and where each value comes from.

use std::{collections::BTreeMap, path::Path};

use super::{
    ParsedCheck, Part, Vars,
    selection::Items,
    template::{self, Template},
    vars::Derived,
};
use crate::text::closest;

pub(super) const ITEM_VARIABLES: [&str; 3] = ["item", "item.name", "item.stem"];

/// The values that only a running tick has.
#[derive(Clone, Copy)]
pub(crate) struct Late<'a> {
    pub item: Option<&'a str>,
    /// By variable.
    pub captured: &'a BTreeMap<String, String>,
}

impl Late<'_> {
    /// Before the tick runs.
    pub const PENDING: Late<'static> = Late {
        item: None,
        captured: &BTreeMap::new(),
    };
}

/// Who chose a value. That decides how far it may lead a check.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Provenance {
    /// The contract, or whoever runs the tick.
    Owner,
    /// A caller of `mcp` or `serve`, or whoever named a branch or a tag.
    Caller,
    /// It is an item of a list in the contract.
    Listed,
    /// It is a path that one of the contract's globs matched.
    Matched,
    /// A file, a server or a command said it.
    Found,
}

/// A part of a template, with its variable looked up.
pub(super) enum Piece<'a> {
    Text(&'a str),
    Var(Var<'a>),
}

#[derive(Clone, Copy)]
pub(super) struct Var<'a> {
    pub name: &'a str,
    /// `None` while it is pending.
    pub value: Option<&'a str>,
    pub provenance: Provenance,
}

#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub vars: &'a Vars,
    pub part: &'a Part,
    /// `None` at the top of a file.
    pub check: Option<&'a ParsedCheck>,
    pub late: Late<'a>,
}

impl<'a> Scope<'a> {
    pub fn pieces(self, template: &Template<'a>) -> Result<Vec<Piece<'a>>, String> {
        let pieces = template.parts.iter().map(|part| match *part {
            template::Part::Text(text) => Ok(Piece::Text(text)),
            template::Part::Var(name) => self.get(name).map(Piece::Var),
            template::Part::Number(name) => Err(format!(
                "`${{{name}:number}}` must be all of an option's value; here, write `${{{name}}}`"
            )),
        });
        pieces.collect()
    }

    pub fn get(self, name: &'a str) -> Result<Var<'a>, String> {
        let (value, provenance) = if self.check.is_some_and(|check| check.has_item_in(name)) {
            (
                self.late.item.map(|item| part_of_item(name, item)),
                self.item_provenance(),
            )
        } else if self.check.is_some_and(|check| check.is_taken(name)) {
            (
                self.late.captured.get(name).map(String::as_str),
                Provenance::Found,
            )
        } else if let Some(value) = self.part.settled(name) {
            (Some(value.as_str()), Provenance::Owner)
        } else {
            return self.input(self.part.full_name(name));
        };
        Ok(Var {
            name,
            value,
            provenance,
        })
    }

    fn items(self) -> Option<&'a Items> {
        Some(&self.check?.each.as_ref()?.items)
    }

    fn item_provenance(self) -> Provenance {
        match self.items() {
            Some(Items::List(_)) => Provenance::Listed,
            Some(Items::Glob(_) | Items::Dirs(_) | Items::Changed(_)) => Provenance::Matched,
            Some(Items::Lines(_) | Items::Sitemap(_)) | None => Provenance::Found,
        }
    }

    fn input(self, name: &'a str) -> Result<Var<'a>, String> {
        let Vars {
            values,
            derived,
            lacking,
            from_caller,
            preview,
        } = self.vars;
        let is_from_git = !values.contains_key(name)
            && matches!(
                Derived::named(name),
                Some(Derived::Commit | Derived::Branch | Derived::Tag)
            );
        let provenance = if from_caller.contains(name) || is_from_git {
            Provenance::Caller
        } else {
            Provenance::Owner
        };
        match values.get(name).or(derived.get(name)).map(String::as_str) {
            Some(value) if value.trim().is_empty() => Err(format!(
                "the variable `{name}` is empty; give it a value with --var {name}=VALUE"
            )),
            None if !preview && !lacking.contains_key(name) => Err(self.unset(name)),
            value => Ok(Var {
                name,
                value,
                provenance,
            }),
        }
    }

    fn unset(self, name: &str) -> String {
        if let Some(Derived::Env(variable)) = Derived::named(name) {
            return format!(
                "the environment variable {variable} is not set, or is empty; export it"
            );
        }
        let mut known = Vec::from_iter(self.vars.values.keys().map(String::as_str));
        if name.contains('.') {
            known.extend(["git.commit", "git.branch", "git.tag"]);
        }
        if self.items().is_some() {
            known.extend(ITEM_VARIABLES);
        }
        let slip = closest(name, known)
            .map(|nearest| format!("did you mean `{nearest}`? Otherwise "))
            .unwrap_or_default();
        format!(
            "the variable `{name}` is not set; \
             {slip}pass --var {name}=VALUE, or give it a default under [vars]"
        )
    }
}

fn part_of_item<'a>(variable: &str, item: &'a str) -> &'a str {
    let part = match variable {
        "item.name" => Path::new(item).file_name(),
        "item.stem" => Path::new(item).file_stem(),
        _ => None,
    };
    part.and_then(|part| part.to_str()).unwrap_or(item)
}
