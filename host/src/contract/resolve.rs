//! Resolving a check: its variables filled in, its options validated and its grants drawn up.

use std::sync::LazyLock;

use serde_json::{Value, json};
use strum::VariantNames;

use super::{
    Contract, OptionSchema, ParsedCheck, Vars,
    check::SecretHeader,
    fields::{KeyError, Result},
    format::Format,
    keys::CheckKey,
    options::Filler,
    schema::one_or_many,
    shape::Shape,
    vars::Scope,
};
use crate::{
    ContractError,
    record::{Grants, Limits, ResolvedCheck},
    text::{
        one_line,
        url::{origin, parse_url},
    },
};

impl OptionSchema {
    /// `allow` is read as options are, so its variables stay text in the same way.
    pub fn of_allow() -> &'static Self {
        static ALLOW: LazyLock<OptionSchema> = LazyLock::new(|| {
            OptionSchema::builtin(&allow_schema().to_string())
                .expect("the schema of `allow` is valid")
        });
        &ALLOW
    }
}

fn allow_schema() -> Value {
    let argv = json!({
        "type": "array",
        "items": { "type": "string" },
        "minItems": 1,
        "format": "argv",
        "x-grant": "run",
    });
    json!({
        "type": "object",
        "properties": {
            "read": grant_list("glob", "read"),
            "http": grant_list("url", "origin"),
            "git": grant_list("path", "git"),
            "sql": grant_list("database", "sql"),
            "run": { "type": "array", "items": argv },
            "workspace": { "type": "boolean", "x-grant": "workspace" },
        },
    })
}

fn grant_list(format: &str, grant: &str) -> Value {
    let one = json!({ "type": "string", "minLength": 1, "format": format, "x-grant": grant });
    json!({ "anyOf": [one, { "type": "array", "items": one }] })
}

impl Contract {
    /// The limits of a check: `base`, under the contract's, under its own.
    pub(crate) fn limits(&self, check: &ParsedCheck, base: Limits) -> Limits {
        check.limits.over(self.part_of(check).limits.over(base))
    }

    /// `schema` is `None` for a probe that did not load, and so will not run.
    pub(crate) fn resolve(
        &self,
        check: &ParsedCheck,
        schema: Option<&OptionSchema>,
        vars: &Vars,
    ) -> std::result::Result<ResolvedCheck, ContractError> {
        self.try_resolve(check, schema, vars)
            .map_err(|error| check.error(error))
    }

    fn try_resolve(
        &self,
        check: &ParsedCheck,
        schema: Option<&OptionSchema>,
        vars: &Vars,
    ) -> Result<ResolvedCheck> {
        let has_secrets = !check.secret_headers.is_empty();
        let part = self.part_of(check);
        let mut filler = Filler {
            scope: Scope { vars, part },
            root: part.file.path.folder(),
            has_secrets,
            grants: Grants::default(),
        };
        let options = match schema {
            Some(schema) => {
                fill_and_check(&mut filler, schema, &check.options, CheckKey::VARIANTS)?
            }
            None => filler.value(&Shape::default(), &check.options)?,
        };

        // A custom probe writes its own schema, so that grants it nothing.
        let trusted = schema.filter(|_| check.probe.is_builtin());
        if trusted.is_none() {
            filler.grants = Grants::default();
        }
        if !check.allow.is_null() {
            allow(&mut filler, &check.allow).map_err(|error| error.under(CheckKey::Allow))?;
        }
        let has_exact_origin = filler
            .grants
            .http
            .first()
            .is_some_and(|first| !first.contains('*'));
        if has_secrets && !has_exact_origin && schema.is_some() {
            let message =
                "`secret_headers` go to the check's first origin, and it has no exact one";
            return Err(KeyError::from(message).under(CheckKey::SecretHeaders));
        }
        let mut grants = Grants {
            follow_links: trusted.is_some(),
            ..std::mem::take(&mut filler.grants)
        };
        for SecretHeader {
            name,
            variable,
            prefix,
        } in &check.secret_headers
        {
            grants.secret_headers.insert(name.clone(), variable.clone());
            grants
                .secret_prefixes
                .extend(prefix.clone().map(|prefix| (name.clone(), prefix)));
        }
        let asked_for = trusted.map(OptionSchema::limits).unwrap_or_default();
        Ok(ResolvedCheck {
            description: description(&filler, check)?,
            folder: part.folder.clone(),
            options,
            grants,
            limits: self.limits(check, asked_for.over(Limits::default())),
        })
    }
}

/// `siblings` are the other keys that are valid beside the options.
fn fill_and_check(
    filler: &mut Filler<'_>,
    schema: &OptionSchema,
    options: &Value,
    siblings: &[&str],
) -> Result<Value> {
    let filled = filler.value(&Shape::root(&schema.json, options), options)?;
    schema.check(&filled, siblings)?;
    Ok(filled)
}

fn allow(filler: &mut Filler<'_>, allow: &Value) -> Result<()> {
    let filled = fill_and_check(filler, OptionSchema::of_allow(), allow, &[])?;
    let origins = one_or_many(&filled["http"])
        .iter()
        .filter_map(Value::as_str);
    for url in origins.filter_map(|origin| parse_url(origin).ok()) {
        // A path would look like a limit, and be none.
        if url.path() != "/" || url.query().is_some() {
            let message = format!("`http` grants whole origins; write \"{}\"", origin(&url));
            return Err(KeyError::from(message).under("http"));
        }
    }
    Ok(())
}

fn description(filler: &Filler<'_>, check: &ParsedCheck) -> Result<Option<String>> {
    let Some(template) = &check.description else {
        return Ok(None);
    };
    match filler.string(template, Format::Text) {
        Ok(text) => Ok(Some(one_line(&text))),
        Err(error) => Err(error.under(CheckKey::Description)),
    }
}
