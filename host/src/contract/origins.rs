//! `allow.http`: origins, each by itself or in a table that narrows it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    fields::{KeyError, Result},
    format::glob_origin,
    schema::{one_or_many, strings_in},
};
use crate::{
    record::{Grants, HttpRule, PUBLIC},
    text::url::{origin, parse_url},
};

/// As it is written, with its variables filled in.
#[derive(Deserialize)]
#[serde(untagged)]
enum Entry {
    Whole(String),
    Narrowed {
        origin: String,
        #[serde(default)]
        methods: Value,
        #[serde(default)]
        paths: Value,
    },
}

pub(super) fn schema() -> Value {
    let origin = json!({ "type": "string", "format": "allowed-origin" });
    let table = json!({
        "type": "object",
        "properties": {
            "origin": origin,
            "methods": one_or_list(json!({ "type": "string", "format": "allowed-method" })),
            "paths": one_or_list(json!({ "type": "string", "format": "allowed-path" })),
        },
        "required": ["origin"],
        "additionalProperties": false,
    });
    let list = json!({ "type": "array", "items": { "anyOf": [origin, table] } });
    json!({ "anyOf": [origin, table, list] })
}

/// An empty list would look like nothing, and allow all.
fn one_or_list(one: Value) -> Value {
    json!({ "anyOf": [one, { "type": "array", "items": one, "minItems": 1 }] })
}

/// A table narrows its origin also where a built-in's option has granted that.
pub(super) fn grant(grants: &mut Grants, entries: &Value) -> Result<()> {
    let mut whole = Vec::new();
    for entry in one_or_many(entries) {
        let Ok(entry) = Entry::deserialize(entry) else {
            continue;
        };
        let (origin, rule) = entry.into_parts();
        match rule {
            Some(rule) => grants.narrow(&origin, rule),
            None => whole.push(origin.clone()),
        }
        if !grants.http.contains(&origin) {
            grants.http.push(origin);
        }
    }
    let mut whole = whole.iter();
    match whole.find(|origin| !grants.rules_of(origin).is_empty()) {
        Some(origin) => Err(KeyError::from(format!(
            "{origin} is granted both whole and in part; remove one of the two"
        ))),
        None => Ok(()),
    }
}

impl Entry {
    fn into_parts(self) -> (String, Option<HttpRule>) {
        let (origin, mut rule) = match self {
            Self::Whole(origin) => (origin, HttpRule::default()),
            Self::Narrowed {
                origin,
                methods,
                paths,
            } => {
                let rule = HttpRule {
                    methods: Vec::from_iter(strings_in(&methods).map(str::to_uppercase)),
                    paths: Vec::from_iter(strings_in(&paths).map(Into::into)),
                };
                (origin, rule)
            }
        };
        if origin == PUBLIC && rule.methods.is_empty() {
            rule.methods.push("GET".into());
        }
        let rule = (rule != HttpRule::default()).then_some(rule);
        // In a preview, one that still has a variable in it stands as it is.
        (glob_origin(&origin).unwrap_or(origin), rule)
    }
}

pub(super) fn check_origin(text: &str) -> std::result::Result<(), String> {
    if text == PUBLIC {
        return Ok(());
    }
    if text.contains('*') && glob_origin(text).is_none() {
        return Err(format!(
            "{text:?} is no origin; `*` stands only for subdomains, as in \
             \"https://*.example.com\". For any public origin, write \"{PUBLIC}\""
        ));
    }
    let url = parse_url(text)?;
    // A path would look like a limit, and be none.
    if url.path() != "/" || url.query().is_some() {
        return Err(format!(
            "`http` grants whole origins; write \"{0}\", or {{ origin = \"{0}\", paths = [{1:?}] }}",
            origin(&url),
            url.path()
        ));
    }
    Ok(())
}

pub(super) fn check_method(text: &str) -> std::result::Result<(), String> {
    if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphabetic() || c == '-') {
        return Err(format!(
            "{text:?} is no HTTP method; list each, as in [\"GET\", \"POST\"], or leave `methods` out"
        ));
    }
    Ok(())
}

pub(super) fn check_path(text: &str) -> std::result::Result<(), String> {
    let why = if !text.starts_with('/') {
        "must start with `/`"
    } else if text.contains(['?', '#']) {
        "has a query or a fragment, and only the path is judged"
    } else if text.contains(['{', '}']) {
        "has braces; write `*` for any one segment, or list each path"
    } else if text.split('/').any(|step| step == "." || step == "..") {
        "has `.` or `..`, which no request has"
    } else if text.len() > 2000 {
        "is over 2,000 bytes"
    } else {
        return Ok(());
    };
    Err(format!("the path {text:?} {why}"))
}
