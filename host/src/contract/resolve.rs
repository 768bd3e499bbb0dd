//! A check with its variables filled in, its options validated and its grants drawn up.

use std::sync::LazyLock;

use crate::{
    record::{Grants, Limits, ResolvedCheck},
    text::{self, url::parse_url},
};
use serde_json::{Value, json};

use super::{
    Contract, ContractError, Criterion, OptionSchema, Vars, error::Misfit, options::Walk,
    parse::HOST_KEYS, schema::Shape,
};

/// `allow` is read as options are, so its variables stay text in the same way.
static ALLOW: LazyLock<OptionSchema> = LazyLock::new(|| {
    let list = |format, grant| {
        let one = json!({ "type": "string", "minLength": 1, "format": format, "x-grant": grant });
        json!({ "anyOf": [one, { "type": "array", "items": one }] })
    };
    let argv = json!({ "type": "array", "items": { "type": "string" }, "minItems": 1, "format": "argv", "x-grant": "run" });
    let schema = json!({ "type": "object", "properties": {
        "read": list("glob", "read"),
        "http": list("url", "origin"),
        "git": list("path", "git"),
        "sql": list("path", "sql"),
        "run": { "type": "array", "items": argv },
    }});
    OptionSchema::new(&schema.to_string()).expect("the schema of `allow` is valid")
});

impl OptionSchema {
    pub fn of_allow() -> &'static Self {
        &ALLOW
    }
}

impl Contract {
    /// The limits of a check, before its probe has a say.
    pub(crate) fn limits(&self, check: &Criterion, base: Limits) -> Limits {
        check.limits.over(self.0.limits.over(base))
    }

    /// `schema` is `None` for a probe that did not load, and so will not run.
    pub(crate) fn resolve(
        &self,
        check: &Criterion,
        schema: Option<&OptionSchema>,
        vars: &Vars,
    ) -> Result<ResolvedCheck, ContractError> {
        self.try_resolve(check, schema, vars).map_err(|misfit| {
            let misfit = misfit.under(&check.name).under("check");
            self.source().error_at(&misfit.keys, &misfit.message)
        })
    }

    fn try_resolve(
        &self,
        check: &Criterion,
        schema: Option<&OptionSchema>,
        vars: &Vars,
    ) -> Result<ResolvedCheck, Misfit> {
        let mut walk = Walk {
            vars,
            root: self.root(),
            has_secrets: !check.secret_headers.is_empty(),
            grants: Grants::default(),
        };
        let shape = schema
            .map(|schema| Shape::root(&schema.json, &check.options))
            .unwrap_or_default();
        let options = walk.value(&shape, &check.options)?;
        schema.map_or(Ok(()), |schema| schema.check(&options, &HOST_KEYS))?;

        // A custom probe writes its own schema, so that grants it nothing.
        let trusted = schema.filter(|_| check.probe.is_builtin());
        if trusted.is_none() {
            walk.grants = Grants::default();
        }
        if !check.allow.is_null() {
            allow(&mut walk, &check.allow).map_err(|misfit| misfit.under("allow"))?;
        }
        if walk.has_secrets
            && walk
                .grants
                .http
                .first()
                .is_none_or(|first| first.contains('*'))
            && schema.is_some()
        {
            let message =
                "`secret_headers` go to the check's first origin, and it has no exact one"
                    .to_owned();
            return Err(Misfit::from(message).under("secret_headers"));
        }
        let description = check
            .description
            .as_ref()
            .map(|template| walk.string(template, "", None))
            .transpose();
        Ok(ResolvedCheck {
            description: description
                .map_err(|misfit| misfit.under("description"))?
                .map(|text| text::one_line(&text)),
            options,
            grants: Grants {
                follow_links: trusted.is_some(),
                secret_headers: check.secret_headers.clone(),
                ..walk.grants
            },
            limits: self.limits(
                check,
                trusted
                    .map(OptionSchema::limits)
                    .unwrap_or_default()
                    .over(Limits::default()),
            ),
        })
    }
}

fn allow(walk: &mut Walk<'_>, allow: &Value) -> Result<(), Misfit> {
    let filled = walk.value(&Shape::root(&ALLOW.json, allow), allow)?;
    ALLOW.check(&filled, &[])?;
    // A path would look like a limit, and be none.
    let origins = filled["http"]
        .as_array()
        .map_or(std::slice::from_ref(&filled["http"]), Vec::as_slice);
    match origins
        .iter()
        .filter_map(|origin| parse_url(origin.as_str()?).ok())
        .find(|url| url.path() != "/" || url.query().is_some())
    {
        Some(url) => Err(Misfit::from(format!(
            "`http` grants whole origins; write \"{}\"",
            crate::text::url::origin(&url)
        ))
        .under("http")),
        None => Ok(()),
    }
}
