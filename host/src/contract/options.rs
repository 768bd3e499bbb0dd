//! Walking options beside their schema: each string gets its variables in the
//! way that its `format` calls for, and each `x-grant` is collected.

use std::path::Path;

use serde_json::{Map, Value};

use super::{
    Vars,
    error::Misfit,
    quote::{self, Place},
    schema::Shape,
    vars,
};
use crate::{
    record::Grants,
    text::{
        pattern::{escape, normalise},
        url::{origin, parse_url},
    },
};

pub(super) struct Walk<'a> {
    pub vars: &'a Vars,
    pub root: &'a Path,
    pub has_secrets: bool,
    pub grants: Grants,
}

impl Walk<'_> {
    pub fn value(&mut self, shape: &Shape<'_>, value: &Value) -> Result<Value, Misfit> {
        let format = shape.annotation("format");
        let filled = match value {
            Value::String(template) => self.string(template, format, None)?.into(),
            Value::Array(items) if format == "argv" && items.iter().all(Value::is_string) => {
                let mut argv = Vec::new();
                for (index, item) in items.iter().filter_map(Value::as_str).enumerate() {
                    argv.push(
                        self.string(item, "", Some(&argv))
                            .map_err(|misfit| misfit.under(index))?,
                    );
                }
                argv.into()
            }
            Value::Array(items) => {
                let item = |(index, item)| {
                    self.value(&shape.item(item), item)
                        .map_err(|misfit| misfit.under(index))
                };
                items
                    .iter()
                    .enumerate()
                    .map(item)
                    .collect::<Result<_, _>>()?
            }
            Value::Object(table) => self.table(shape, table)?.into(),
            other => other.clone(),
        };
        self.grant(shape.annotation("x-grant"), format, &filled);
        Ok(filled)
    }

    fn table(
        &mut self,
        shape: &Shape<'_>,
        table: &Map<String, Value>,
    ) -> Result<Map<String, Value>, Misfit> {
        let key_format = shape.keys().annotation("format");
        let mut filled = Map::new();
        for (key, value) in table {
            let mut entry = || {
                if key_format.is_empty() && vars::split(key)?.iter().any(|(is_var, _)| *is_var) {
                    return Err(Misfit::from(
                        "a variable cannot stand in this key; use it in the value".to_owned(),
                    ));
                }
                let name = self.string(key, key_format, None)?;
                match filled.insert(name, self.value(&shape.property(key, value), value)?) {
                    Some(_) => Err("with its variables filled in, this key repeats another"
                        .to_owned()
                        .into()),
                    None => Ok(()),
                }
            };
            entry().map_err(|misfit| misfit.under(key))?;
        }
        for (name, property) in shape
            .properties()
            .filter(|(name, _)| !table.contains_key(*name))
        {
            if let Some(default) = property.get("default") {
                let shape = shape.property(name, default);
                self.grant(
                    shape.annotation("x-grant"),
                    shape.annotation("format"),
                    default,
                );
            }
        }
        Ok(filled)
    }

    pub fn string(
        &self,
        template: &str,
        format: &str,
        after: Option<&[String]>,
    ) -> Result<String, Misfit> {
        // No value would be safe, so say that before asking for one.
        let mut any = Vars::default();
        if matches!(format, "sql" | "shell") {
            any.values.extend(
                vars::split(template)?
                    .into_iter()
                    .map(|(_, name)| (name.into(), name.into())),
            );
        }
        let is_open =
            |(is_var, name): &(bool, &str)| *is_var && !self.vars.values.contains_key(*name);
        if self.vars.preview && any.values.is_empty() && vars::split(template)?.iter().any(is_open)
        {
            return Ok(template.into());
        }
        let pieces = if any.values.is_empty() {
            self.vars
        } else {
            &any
        }
        .pieces(template)?;
        let text = quote::fill(
            &pieces,
            format,
            &Place {
                root: self.root,
                after,
                has_secrets: self.has_secrets,
            },
        )?;
        check_syntax(&text, format)?;
        Ok(text)
    }

    fn grant(&mut self, kind: &str, format: &str, value: &Value) {
        let grants = &mut self.grants;
        let text = value.as_str().unwrap_or(".");
        let glob = || {
            if format == "glob" {
                normalise(text)
            } else {
                escape(&normalise(text))
            }
        };
        let origin = || {
            glob_origin(text)
                .or_else(|| (self.vars.preview && text.contains("${")).then(|| text.into()))
        };
        match kind {
            "read" => grants.read.push(glob()),
            "read-tree" => grants
                .read
                .extend([glob(), normalise(&format!("{}/**", glob()))]),
            "read-log" => {
                grants
                    .read
                    .extend([glob(), normalise(&format!("{}/../**", glob()))]);
                grants.logs.push(normalise(text));
            }
            "origin" | "http-also" => grants.http.extend(origin()),
            "http" => {
                // The same host over HTTPS, where a redirect may lead.
                let origins = origin()
                    .into_iter()
                    .flat_map(|origin| [origin.clone(), origin.replacen("http:", "https:", 1)]);
                grants.http.splice(0..0, origins);
                grants.http.dedup();
            }
            "git" => grants.git.push(normalise(text)),
            "sql" => grants.sql.push(normalise(text)),
            "run" if value.is_string() => {
                grants.run.push(vec!["sh".into(), "-c".into(), text.into()])
            }
            "run" => grants.run.extend(serde_json::from_value(value.clone())),
            "run-dir" => grants.run_dir = value.as_str().map(normalise),
            "run-env" => grants.run_env = serde_json::from_value(value.clone()).unwrap_or_default(),
            _ => {}
        }
    }
}

/// The origin of a URL in which `*` may stand for subdomains, or for the path.
fn glob_origin(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://")?;
    let authority = rest.split(['/', '?', '#']).next()?.trim_end_matches('*');
    let origin = origin(&parse_url(&format!("{scheme}://{authority}")).ok()?);
    (!origin.replacen("://*.", "", 1).contains('*')).then_some(origin)
}

/// Finds now, with a line to point at, what the probe would trip over later.
fn check_syntax(text: &str, format: &str) -> Result<(), String> {
    match format {
        "regex" => regex::Regex::new(text).map(drop).map_err(|error| {
            format!(
                "this is no regex: {}",
                error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ")
            )
        }),
        "jsonpath" => serde_json_path::JsonPath::parse(text).map(drop).map_err(|error| {
            format!("{text:?} is no JSONPath ({error}); write one such as \"$.title\" or \"$['a-b'][0]\"")
        }),
        "glob" if text.contains('{') => crate::text::pattern::parse(text).map(drop).map_err(|error| error.to_string()),
        "url" => parse_url(text).map(drop),
        "url-glob" if !text.starts_with(['/', '*']) && glob_origin(text).is_none() => Err(format!(
            "{text:?} must be a path or a whole URL, with `*` in its host only as in https://*.example.com"
        )),
        "header" if text.contains(char::is_control) => Err("a header's value is one line".into()),
        "git-name" if text.starts_with('-') => Err("a git name cannot start with `-`".into()),
        _ => Ok(()),
    }
}
