//! From TOML to the host's keys. A probe's options wait for its schema.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use serde_json::Value as Json;
use toml::{Table, Value};

use super::{ContractError, Criterion, Parsed, Retry, Source, error::Misfit, vars};
use crate::{
    record::{CheckName, Overrides},
    text::{
        self, suggest,
        units::{parse_duration, parse_size},
    },
};

pub(super) const HOST_KEYS: [&str; 10] = [
    "probe",
    "sha256",
    "description",
    "optional",
    "needs",
    "retry",
    "stable",
    "limits",
    "allow",
    "secret_headers",
];
const RESERVED_KEYS: [&str; 4] = ["each", "when", "tags", "capture"];

type Result<T> = std::result::Result<T, Misfit>;

pub(super) fn parse(source: Source) -> std::result::Result<Parsed, ContractError> {
    let table: Table = source.text.parse().map_err(|error: toml::de::Error| {
        let hint = if error.message().contains("escaped value") {
            "; for a backslash, as in a regex, use 'single quotes'"
        } else {
            ""
        };
        source.error_in(error.span(), &format!("{}{hint}", error.message()))
    })?;
    let read = |mut top: Fields| {
        top.only(&["name", "description", "vars", "limits", "protect", "check"])?;
        top.take("description", string)?;
        let checks = top.take("check", checks)?.unwrap_or_default();
        if !checks.iter().any(|check| check.required) {
            let message = "the contract has no required check, so it could never be done; add a [check.NAME] table that is not optional";
            return Err(Misfit::from(message.to_owned()).under("check"));
        }
        Ok((
            top.take("name", string)?,
            top.take("vars", defaults)?,
            top.take("protect", strings)?,
            top.take("limits", limits)?,
            checks,
        ))
    };
    let (name, defaults, protect, limits, checks) =
        read(Fields(table)).map_err(|misfit| source.error_at(&misfit.keys, &misfit.message))?;
    let name = name
        .or_else(|| Some(source.root().file_name()?.to_str()?.into()))
        .unwrap_or_else(|| "contract".into());
    Ok(Parsed {
        name: text::one_line(&name),
        defaults: defaults.unwrap_or_default(),
        protect: protect.unwrap_or_default(),
        limits: limits.unwrap_or_default(),
        checks,
        source,
    })
}

/// A table whose keys are taken one by one.
struct Fields(Table);

impl Fields {
    fn new(value: Value) -> Result<Self> {
        match value {
            Value::Table(table) => Ok(Self(table)),
            other => mistyped("a table", &other),
        }
    }

    fn only(&self, known: &[&str]) -> Result<()> {
        match self.0.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(Misfit::from(format!(
                "unknown key `{key}`; {}",
                suggest(key, known.iter().copied())
            ))
            .under(key)),
            None => Ok(()),
        }
    }

    fn take<T>(&mut self, key: &str, read: impl FnOnce(Value) -> Result<T>) -> Result<Option<T>> {
        self.0
            .remove(key)
            .map(read)
            .transpose()
            .map_err(|misfit| misfit.under(key))
    }

    fn each<T, C: FromIterator<T>>(
        self,
        mut read: impl FnMut(&str, Value) -> Result<T>,
    ) -> Result<C> {
        self.0
            .into_iter()
            .map(|(key, value)| read(&key, value).map_err(|misfit| misfit.under(key)))
            .collect()
    }
}

fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(message.into().into())
}

fn mistyped<T>(wanted: &str, found: &Value) -> Result<T> {
    refuse(format!(
        "expected {wanted}, found {} {}",
        found.type_str(),
        text::clean(&found.to_string(), 60)
    ))
}

fn string(value: Value) -> Result<String> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Ok(text),
        other => mistyped("a string that is not empty", &other),
    }
}

fn strings(value: Value) -> Result<Vec<String>> {
    match value {
        Value::Array(items) => items.into_iter().map(string).collect(),
        one => Ok(vec![string(one)?]),
    }
}

fn boolean(value: Value) -> Result<bool> {
    value
        .as_bool()
        .map_or_else(|| mistyped("true or false", &value), Ok)
}

fn positive(value: Value) -> Result<u64> {
    let number = value
        .as_integer()
        .and_then(|number| u64::try_from(number).ok())
        .filter(|&number| number > 0);
    number.map_or_else(|| mistyped("a whole number above 0", &value), Ok)
}

fn duration(value: Value) -> Result<Duration> {
    match value.as_str().map(parse_duration).transpose()? {
        Some(duration) if !duration.is_zero() => Ok(duration),
        _ => mistyped("a duration above 0, such as \"30s\"", &value),
    }
}

fn size(value: Value) -> Result<u64> {
    match value {
        Value::String(text) => Ok(parse_size(&text)?),
        other => positive(other),
    }
}

fn defaults(value: Value) -> Result<BTreeMap<String, String>> {
    Fields::new(value)?.each(|name, value| match value {
        _ if !vars::is_name(name) => refuse(vars::NAME_RULE),
        Value::String(text) if text.contains("${") => {
            refuse("a variable's value is plain text, and cannot use another variable")
        }
        Value::String(text) => Ok((name.into(), text)),
        Value::Integer(_) | Value::Boolean(_) | Value::Datetime(_) => {
            Ok((name.into(), value.to_string()))
        }
        other => mistyped("a string", &other),
    })
}

fn limits(value: Value) -> Result<Overrides> {
    let mut fields = Fields::new(value)?;
    fields.only(&["fuel", "time", "memory", "read", "compile"])?;
    Ok(Overrides {
        fuel: fields.take("fuel", positive)?,
        time: fields.take("time", duration)?,
        memory: fields.take("memory", size)?,
        read: fields.take("read", size)?,
        compile: fields.take("compile", duration)?,
    })
}

fn retry(value: Value) -> Result<Retry> {
    let mut fields = Fields::new(value).unwrap_or(Fields(Table::new()));
    fields.only(&["for", "every", "then"])?;
    let then = |value: Value| match value.as_str() {
        Some("blocked") => Ok(true),
        Some("fail") => Ok(false),
        _ => mistyped("\"fail\" or \"blocked\"", &value),
    };
    let Some(total) = fields.take("for", duration)? else {
        return refuse("`retry` needs `for`, such as retry = { for = \"3m\", every = \"5s\" }");
    };
    let every = fields
        .take("every", duration)?
        .unwrap_or(Duration::from_secs(1));
    Ok(Retry {
        duration: total,
        every,
        then_blocked: fields.take("then", then)?.unwrap_or_default(),
    })
}

fn secret_headers(value: Value) -> Result<BTreeMap<String, String>> {
    Fields::new(value)?.each(|header, value| match string(value)? {
        _ if http::HeaderName::try_from(header).is_err() => refuse(format!("`{header}` is not a header's name")),
        variable if !variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
            refuse("write the name of the environment variable that holds the whole value, such as \"API_TOKEN\"")
        }
        variable => Ok((header.to_ascii_lowercase(), variable)),
    })
}

fn json(value: Value) -> Result<Json> {
    Ok(match value {
        Value::String(text) => text.into(),
        Value::Integer(number) => number.into(),
        Value::Float(number) if number.is_finite() => number.into(),
        Value::Float(_) => return mistyped("a finite number", &value),
        Value::Boolean(flag) => flag.into(),
        Value::Datetime(time) => time.to_string().into(),
        Value::Array(items) => items.into_iter().map(json).collect::<Result<_>>()?,
        Value::Table(table) => {
            Fields(table).each(|key, value| Ok((key.to_owned(), json(value)?)))?
        }
    })
}

fn checks(value: Value) -> Result<Vec<Criterion>> {
    if value.is_array() {
        return refuse("name each check in its header, as in [check.tests]");
    }
    let fields = Fields::new(value)?;
    let indices: HashMap<String, usize> = fields.0.keys().cloned().zip(0..).collect();
    let checks: Vec<Criterion> =
        fields.each(|name, value| check(name, Fields::new(value)?, &indices))?;
    match cycle(&checks) {
        None => Ok(checks),
        Some(cycle) => {
            let names: Vec<&str> = cycle
                .iter()
                .chain(cycle.first())
                .map(|&index| &*checks[index].name)
                .collect();
            let message = format!(
                "`needs` goes round in a cycle: {}; remove one of these",
                names.join(" → ")
            );
            Err(Misfit::from(message).under("needs").under(names[0]))
        }
    }
}

fn check(name: &str, mut fields: Fields, indices: &HashMap<String, usize>) -> Result<Criterion> {
    if let Some(key) = RESERVED_KEYS
        .iter()
        .find(|key| fields.0.contains_key(**key))
    {
        return Err(Misfit::from(format!(
            "`{key}` is reserved for a later release; remove it"
        ))
        .under(key));
    }
    let Some(probe) = fields.take("probe", string)? else {
        let slip = fields
            .0
            .keys()
            .find(|key| strsim::damerau_levenshtein(&key.to_lowercase(), "probe") <= 2);
        return Err(match slip {
            Some(key) => {
                Misfit::from(format!("unknown key `{key}`; did you mean `probe`?")).under(key)
            }
            None => format!(
                "check `{name}` has no `probe`; `donegate probe list` names the built-in ones"
            )
            .into(),
        });
    };
    let index = |need: String| match indices.get(&need) {
        Some(index) => Ok(*index),
        None => refuse(format!(
            "there is no check `{need}`; {}",
            suggest(&need, indices.keys().map(String::as_str))
        )),
    };
    Ok(Criterion {
        name: CheckName::parse(name).map_err(|error| error.to_string())?,
        probe: crate::probe::ProbeRef::parse(&probe),
        pin: fields.take("sha256", |value| string(value)?.parse().or_else(refuse))?,
        description: fields.take("description", string)?,
        required: !fields.take("optional", boolean)?.unwrap_or_default(),
        needs: fields
            .take("needs", |value| {
                strings(value)?.into_iter().map(index).collect()
            })?
            .unwrap_or_default(),
        retry: fields.take("retry", retry)?,
        stable: fields.take("stable", positive)?.unwrap_or(1),
        limits: fields.take("limits", limits)?.unwrap_or_default(),
        allow: fields.take("allow", json)?.unwrap_or_default(),
        secret_headers: fields
            .take("secret_headers", secret_headers)?
            .unwrap_or_default(),
        options: json(Value::Table(fields.0))?,
    })
}

/// The checks in one cycle of `needs`, if there is any.
fn cycle(checks: &[Criterion]) -> Option<Vec<usize>> {
    let (mut finished, mut on_path) = (vec![false; checks.len()], vec![false; checks.len()]);
    for start in 0..checks.len() {
        let mut path = vec![(start, checks[start].needs.iter())];
        while let Some((index, needs)) = path.last_mut() {
            on_path[*index] = true;
            match needs.find(|&&need| !finished[need]) {
                Some(&need) if on_path[need] => {
                    return Some(
                        path.iter()
                            .map(|step| step.0)
                            .skip_while(|&step| step != need)
                            .collect(),
                    );
                }
                Some(&need) => path.push((need, checks[need].needs.iter())),
                None => {
                    (finished[*index], on_path[*index]) = (true, false);
                    path.pop();
                }
            }
        }
    }
    None
}
