//! Resolving a check: its variables filled in, its options validated and its grants drawn up.

use serde_json::Value;
use strum::VariantNames;

use super::{
    Contract, OptionSchema, ParsedCheck, Part, Vars,
    allow::allow,
    check::SecretHeader,
    confine::Setting,
    fields::{KeyError, Result, json},
    format::Format,
    grant::GrantKind,
    keys::{CheckKey, TopKey},
    lock,
    options::Filler,
    scope::{Late, Scope},
    selection::{Each, Items, fill_items, is_url, sitemap_url},
    shape::Shape,
};
use crate::{
    ContractError,
    record::{Confine, Grants, Limits, PUBLIC, ResolvedCheck},
    text::{
        one_line,
        pattern::{escape, join},
        secret::mask_passwords,
    },
};

impl Contract {
    /// The limits of a check: `base`, under the contract's, under its own.
    pub(crate) fn limits(&self, check: &ParsedCheck, base: Limits) -> Limits {
        check.limits.over(self.part_of(check).limits.over(base))
    }

    /// `schema` is `None` for a probe that did not load, and so will not run. While a `late` value
    /// is pending, this gives an outline of the check, to show and to find mistakes in.
    pub(crate) fn resolve<'c>(
        &self,
        check: &'c ParsedCheck,
        schema: Option<&OptionSchema>,
        vars: &Vars,
        late: Late<'_>,
    ) -> Resolved<'c, ResolvedCheck> {
        let resolved = self.try_resolve(check, self.scope(check, vars, late), schema);
        resolved.map_err(|error| Unresolved { check, error })
    }

    /// Where a check's items come from, with its variables filled in, and the grants to list them.
    pub(crate) fn resolve_each<'c>(
        &self,
        check: &'c ParsedCheck,
        items: &Items,
        vars: &Vars,
        late: Late<'_>,
    ) -> Resolved<'c, (Items, Grants)> {
        let mut filler = Filler::new(self.scope(check, vars, late));
        let mut resolve = || {
            allow(&mut filler, check)?;
            let items =
                fill_items(&mut filler, items).map_err(|error| error.under(CheckKey::Each))?;
            let Grants {
                read,
                http,
                http_rules,
                git,
                ..
            } = std::mem::take(&mut filler.grants);
            Ok((
                items,
                Grants {
                    read,
                    http,
                    http_rules,
                    git,
                    follow_links: true,
                    ..Grants::default()
                },
            ))
        };
        resolve().map_err(|error| Unresolved { check, error })
    }

    /// The globs under `subjects`, all starting in the top contract's folder.
    pub(crate) fn resolve_subjects(
        &self,
        vars: &Vars,
    ) -> std::result::Result<Vec<String>, ContractError> {
        let mut globs = Vec::new();
        for part in self.parts() {
            let filler = Filler::new(Scope {
                vars,
                part,
                check: None,
                late: Late::PENDING,
            });
            let folder = escape(part.folder.as_deref().unwrap_or("."));
            for template in &part.subjects {
                let (mark, template) = template.split_at(usize::from(template.starts_with('!')));
                let glob = filler.string(template, Format::Glob);
                let glob =
                    glob.map_err(|error| part.file.error_at(TopKey::Subjects, error.message))?;
                globs.push(format!("{mark}{}", join(&folder, &glob)));
            }
        }
        Ok(globs)
    }

    fn scope<'a>(&'a self, check: &'a ParsedCheck, vars: &'a Vars, late: Late<'a>) -> Scope<'a> {
        Scope {
            vars,
            part: self.part_of(check),
            check: Some(check),
            late,
        }
    }

    fn try_resolve(
        &self,
        check: &ParsedCheck,
        scope: Scope<'_>,
        schema: Option<&OptionSchema>,
    ) -> Result<ResolvedCheck> {
        let mut filler = Filler::new(scope);
        let options = options(&mut filler, check, schema)?;

        // A custom probe writes its own schema, so that grants it nothing.
        let trusted = schema.filter(|_| check.probe.is_builtin());
        if trusted.is_none() {
            filler = Filler::new(scope);
        }
        allow(&mut filler, check)?;
        if let Some(Each {
            items: Items::Sitemap(place),
            ..
        }) = &check.each
            && trusted.is_some()
            && is_url(&filler, place)?
        {
            sitemap_url(&mut filler, place).map_err(|error| error.under(CheckKey::Each))?;
        }
        let description = description(&filler, check)?;
        let mut grants = Grants {
            follow_links: trusted.is_some(),
            ..filler.grants
        };
        if schema.is_some() {
            require_bounds(&grants, &filler.withheld)?;
            add_secrets(&mut grants, &check.secret_headers)?;
        }
        let confine = confine(check, scope.part, schema)?;
        grants.confine = confine.filter(|_| grants.runs_commands()).map(Box::new);
        let asked_for = trusted.map(OptionSchema::limits).unwrap_or_default();
        let mut limits = self.limits(check, asked_for.over(Limits::default()));
        limits.requests = request_limit(limits.requests, &grants, schema);
        Ok(ResolvedCheck {
            description,
            folder: scope.part.folder.clone(),
            options,
            grants,
            limits,
        })
    }
}

type Resolved<'c, T> = std::result::Result<T, Unresolved<'c>>;

/// Why a check cannot be filled in. Finding the line for that parses the file again, which a
/// tick cannot afford for each of its items.
pub(crate) struct Unresolved<'c> {
    check: &'c ParsedCheck,
    error: KeyError,
}

impl Unresolved<'_> {
    pub fn message(&self) -> String {
        mask_passwords(&self.error.message)
    }
}

impl From<Unresolved<'_>> for ContractError {
    fn from(Unresolved { check, error }: Unresolved<'_>) -> Self {
        check.error(error)
    }
}

fn options(
    filler: &mut Filler<'_>,
    check: &ParsedCheck,
    schema: Option<&OptionSchema>,
) -> Result<Value> {
    let Some(schema) = schema else {
        return filler.value(&Shape::default(), &check.options);
    };
    let capture = CheckKey::Capture.to_string();
    let shape = Shape::root(&schema.json, &check.options);
    if check.captures().is_some() && shape.properties().all(|(name, _)| *name != capture) {
        let message = format!("the probe {} has no values to capture", check.probe);
        return Err(KeyError::from(message).under(capture));
    }
    let is_closed = schema.json["additionalProperties"] == false;
    if check.options.get(CheckKey::Publisher.to_string()).is_some()
        && is_closed
        && !takes(schema, CheckKey::Publisher)
    {
        return Err(KeyError::from(lock::ONLY_SHARED).under(CheckKey::Publisher));
    }
    match check
        .confine
        .clone()
        .filter(|_| takes(schema, CheckKey::Confine))
    {
        Some(confine) => {
            let mut options = check.options.clone();
            options[CheckKey::Confine.to_string()] = json(confine)?;
            filler.checked(schema, &options, CheckKey::VARIANTS)
        }
        None => filler.checked(schema, &check.options, CheckKey::VARIANTS),
    }
}

/// A probe from before the host had the key may have an option of that name.
fn takes(schema: &OptionSchema, key: CheckKey) -> bool {
    let key = key.to_string();
    Shape::root(&schema.json, &Value::Null)
        .properties()
        .any(|(name, _)| *name == key)
}

/// Whatever reads as the host's key counts as that, so that no probe can take it away.
fn confine(
    check: &ParsedCheck,
    part: &Part,
    schema: Option<&OptionSchema>,
) -> Result<Option<Confine>> {
    let own = match check.confine.clone().map(Setting::parse) {
        Some(Err(error)) if schema.is_some_and(|schema| !takes(schema, CheckKey::Confine)) => {
            return Err(error.under(CheckKey::Confine));
        }
        Some(Ok(own)) => own.within(part.folder.as_deref()),
        _ => Setting::default(),
    };
    Ok(own.over(&part.confine).settle())
}

/// Release 0.1.0 had no such limit, so a probe of that time with grants of that time has no default.
fn request_limit(set: Option<u64>, grants: &Grants, schema: Option<&OptionSchema>) -> Option<u64> {
    let is_as_released =
        schema.is_some_and(|schema| schema.is_for_wit_1_0) && grants.http_rules.is_empty();
    let default = (!is_as_released).then_some(Limits::REQUESTS);
    set.or(default).filter(|_| !grants.http.is_empty())
}

/// An option that granted nothing would be denied for every item, so say that now.
fn require_bounds(grants: &Grants, withheld: &[GrantKind]) -> Result<()> {
    // A redirect's end may be a path, which needs no grant.
    let mut kinds = withheld
        .iter()
        .filter(|kind| **kind != GrantKind::Origin)
        .map(|kind| kind.capability());
    match kinds.find(|kind| grants.describe().iter().all(|(granted, _)| granted != kind)) {
        Some(kind) => Err(format!(
            "an option starts with an item or a captured value, and those grant nothing; \
             say in `allow.{kind}` where they may lead"
        )
        .into()),
        None => Ok(()),
    }
}

fn add_secrets(grants: &mut Grants, headers: &[SecretHeader]) -> Result<()> {
    for SecretHeader {
        name,
        variable,
        prefix,
    } in headers
    {
        if grants
            .http
            .first()
            .is_none_or(|first| first.contains('*') || first == PUBLIC)
        {
            let message =
                "`secret_headers` go to the check's first origin, and it has no exact one";
            return Err(KeyError::from(message).under(CheckKey::SecretHeaders));
        }
        grants.secret_headers.insert(name.clone(), variable.clone());
        if let Some(prefix) = prefix {
            grants.secret_prefixes.insert(name.clone(), prefix.clone());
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
