//! From TOML to the host's keys. A probe's options wait for its schema.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use toml::Value;

use super::{
    ContractFile, Parsed, ParsedCheck, Protect, Retry,
    check::{SecretHeader, find_cycle},
    fields::{
        Fields, KeyError, Result, boolean, duration, json, mistyped, positive, size, string,
        strings,
    },
    format::Format,
    keys::{CheckKey, LimitKey, RESERVED, RetryKey, SecretKey, TopKey},
    template,
};
use crate::{
    ContractError,
    probe::ProbeRef,
    record::{CheckName, Digest, Overrides},
    text::{one_line, suggest},
};

/// From each check's name to its place in the contract.
type Indices = HashMap<String, usize>;

pub(super) fn contract(file: Arc<ContractFile>) -> std::result::Result<Parsed, ContractError> {
    let table = file
        .text
        .parse()
        .map_err(|error| syntax_error(&file, &error))?;
    top_level(Fields(table), file.clone()).map_err(|error| file.point_at(error))
}

fn syntax_error(file: &ContractFile, error: &toml::de::Error) -> ContractError {
    let mut message = error.message().to_owned();
    if error
        .span()
        .is_some_and(|span| is_in_escape(&file.text, span.start))
    {
        message += "; for a backslash, as in a regex, use 'single quotes'";
    }
    file.error_in(error.span(), &message)
}

/// Whether a backslash comes just before this place. At a line's end, the mistake
/// is a string that never closes.
fn is_in_escape(text: &str, offset: usize) -> bool {
    text.split_at_checked(offset)
        .is_some_and(|(before, after)| {
            before.ends_with('\\') && after.starts_with(|c| c != '\r' && c != '\n')
        })
}

fn top_level(mut fields: Fields, file: Arc<ContractFile>) -> Result<Parsed> {
    fields.only::<TopKey>()?;
    fields.take(TopKey::Description, string)?;
    let checks = fields.take(TopKey::Check, checks)?.unwrap_or_default();
    if !checks.iter().any(|check| check.required) {
        let message = "the contract has no required check, so it could never be done; \
                       add a [check.NAME] table that is not optional";
        return Err(KeyError::from(message).under(TopKey::Check));
    }
    let name = fields.take(TopKey::Name, string)?;
    let folder = file
        .path
        .folder()
        .file_name()
        .and_then(|name| name.to_str());
    Ok(Parsed {
        name: one_line(name.as_deref().or(folder).unwrap_or("contract")),
        defaults: fields.take(TopKey::Vars, defaults)?.unwrap_or_default(),
        protect: fields.take(TopKey::Protect, protect)?.unwrap_or_default(),
        skips_unchanged_turns: fields
            .take(TopKey::SkipUnchangedTurns, boolean)?
            .unwrap_or_default(),
        limits: fields.take(TopKey::Limits, limits)?.unwrap_or_default(),
        checks,
        file,
    })
}

fn protect(value: Value) -> Result<Protect> {
    let items = match value {
        Value::Array(items) => items,
        one => vec![one],
    };
    let mut protect = Protect::default();
    for item in items {
        match item
            .as_table()
            .filter(|table| table.len() == 1)
            .and_then(|table| table.get("absent"))
        {
            Some(absent) => protect.absent.extend(strings(absent.clone())?),
            None => protect.patterns.push(string(item)?),
        }
    }
    protect.patterns.extend_from_slice(&protect.absent);
    Ok(protect)
}

fn defaults(value: Value) -> Result<BTreeMap<String, String>> {
    Fields::new(value)?.take_each(|name, value| {
        template::check_name(name)?;
        Ok((name.into(), default(value)?))
    })
}

fn default(value: Value) -> Result<String> {
    match value {
        Value::String(text) if text.contains("${") => {
            Err("a variable's value is plain text, and cannot use another variable".into())
        }
        Value::String(text) => Ok(text),
        Value::Integer(_) | Value::Boolean(_) | Value::Datetime(_) => Ok(value.to_string()),
        other => Err(mistyped("a string", &other)),
    }
}

fn limits(value: Value) -> Result<Overrides> {
    let mut fields = Fields::new(value)?;
    fields.only::<LimitKey>()?;
    Ok(Overrides {
        fuel: fields.take(LimitKey::Fuel, positive)?,
        time: fields.take(LimitKey::Time, duration)?,
        memory: fields.take(LimitKey::Memory, size)?,
        read: fields.take(LimitKey::Read, size)?,
        compile: fields.take(LimitKey::Compile, duration)?,
    })
}

fn checks(value: Value) -> Result<Vec<Arc<ParsedCheck>>> {
    if value.is_array() {
        return Err("name each check in its header, as in [check.tests]".into());
    }
    let fields = Fields::new(value)?;
    let indices: Indices = fields.keys().map(String::from).zip(0..).collect();
    let checks: Vec<_> =
        fields.take_each(|name, value| check(name, Fields::new(value)?, &indices).map(Arc::new))?;
    if let Some(cycle) = find_cycle(&checks) {
        let round = cycle.iter().chain(cycle.first());
        let names: Vec<&str> = round.map(|&index| &*checks[index].name).collect();
        let message = format!(
            "`needs` goes round in a cycle: {}; remove one of these",
            names.join(" → ")
        );
        return Err(KeyError::from(message)
            .under(CheckKey::Needs)
            .under(names[0]));
    }
    Ok(checks)
}

fn check(name: &str, mut fields: Fields, indices: &Indices) -> Result<ParsedCheck> {
    if let Some(key) = RESERVED.into_iter().find(|key| fields.0.contains_key(*key)) {
        let message = format!("`{key}` is reserved for a later release; remove it");
        return Err(KeyError::from(message).under(key));
    }
    let Some(probe) = fields.take(CheckKey::Probe, string)? else {
        return Err(no_probe(name, &fields));
    };
    Ok(ParsedCheck {
        name: CheckName::parse(name).map_err(|error| error.to_string())?,
        probe: ProbeRef::parse(&probe),
        sha256: fields.take(CheckKey::Sha256, digest)?,
        description: fields.take(CheckKey::Description, string)?,
        required: !fields
            .take(CheckKey::Optional, boolean)?
            .unwrap_or_default(),
        needs: fields
            .take(CheckKey::Needs, |value| needs(value, indices))?
            .unwrap_or_default(),
        retry: fields.take(CheckKey::Retry, retry)?,
        stable: fields.take(CheckKey::Stable, positive)?.unwrap_or(1),
        limits: fields.take(CheckKey::Limits, limits)?.unwrap_or_default(),
        allow: fields.take(CheckKey::Allow, json)?.unwrap_or_default(),
        secret_headers: fields
            .take(CheckKey::SecretHeaders, secret_headers)?
            .unwrap_or_default(),
        options: json(Value::Table(fields.0))?,
    })
}

fn no_probe(check: &str, fields: &Fields) -> KeyError {
    let slip = fields
        .keys()
        .find(|key| strsim::damerau_levenshtein(&key.to_lowercase(), "probe") <= 2);
    match slip {
        Some(key) => {
            KeyError::from(format!("unknown key `{key}`; did you mean `probe`?")).under(key)
        }
        None => KeyError::from(format!(
            "check `{check}` has no `probe`; `donegate probe list` names the built-in ones"
        )),
    }
}

fn digest(value: Value) -> Result<Digest> {
    Ok(string(value)?.parse()?)
}

fn needs(value: Value, indices: &Indices) -> Result<Vec<usize>> {
    let mut needs = Vec::new();
    for need in strings(value)? {
        let Some(&index) = indices.get(&need) else {
            let hint = suggest(&need, indices.keys().map(String::as_str));
            return Err(format!("there is no check `{need}`; {hint}").into());
        };
        needs.push(index);
    }
    Ok(needs)
}

fn retry(value: Value) -> Result<Retry> {
    // `retry = 3` is best answered with the example below.
    let mut fields = Fields::new(value).unwrap_or_default();
    fields.only::<RetryKey>()?;
    Ok(Retry {
        duration: fields
            .take(RetryKey::For, duration)?
            .ok_or(r#"`retry` needs `for`, such as retry = { for = "3m", every = "5s" }"#)?,
        every: fields
            .take(RetryKey::Every, duration)?
            .unwrap_or(Duration::from_secs(1)),
        then_blocked: fields
            .take(RetryKey::Then, then_blocked)?
            .unwrap_or_default(),
    })
}

fn then_blocked(value: Value) -> Result<bool> {
    match value.as_str() {
        Some("blocked") => Ok(true),
        Some("fail") => Ok(false),
        _ => Err(mistyped(r#""fail" or "blocked""#, &value)),
    }
}

fn secret_headers(value: Value) -> Result<Vec<SecretHeader>> {
    Fields::new(value)?.take_each(secret_header)
}

fn secret_header(header: &str, value: Value) -> Result<SecretHeader> {
    if http::HeaderName::try_from(header).is_err() {
        return Err(format!("`{header}` is not a header's name").into());
    }
    let (variable, prefix) = match value {
        Value::Table(table) => {
            let mut fields = Fields(table);
            fields.only::<SecretKey>()?;
            let variable = fields.take(SecretKey::Env, string)?;
            let prefix = fields.take(SecretKey::Prefix, string)?;
            (variable.ok_or("a secret header needs `env`")?, prefix)
        }
        name => (string(name)?, None),
    };
    Format::EnvName.check_syntax(&variable).map_err(|why| {
        format!(r#"{why}, such as "API_TOKEN", or {{ env = "API_TOKEN", prefix = "Bearer " }}"#)
    })?;
    Format::Header.check_syntax(prefix.as_deref().unwrap_or_default())?;
    Ok(SecretHeader {
        name: header.to_ascii_lowercase(),
        variable,
        prefix,
    })
}

#[cfg(test)]
mod tests {
    use strum::VariantNames;

    use super::*;
    use crate::ContractPath;

    /// No key takes `nan`, so an error at the key shows that the reader looked at it.
    fn assert_each_is_read<K: VariantNames>(table: &str) {
        for key in K::VARIANTS {
            let mut contract = toml::toml! {
                limits = {}
                check.a = { probe = "command", retry = { "for" = "1s" } }
            };
            let mut inner = &mut contract;
            for step in table.split_terminator('.') {
                inner = inner[step].as_table_mut().unwrap();
            }
            inner.insert((*key).into(), f64::NAN.into());

            let file = ContractFile::new(ContractPath::new("/done.toml".into()), Vec::new());
            let error = top_level(Fields(contract), Arc::new(file.unwrap())).unwrap_err();
            assert_eq!(error.keys.join("."), format!("{table}{key}"));
            let is_option = error.message.contains("finite") && *key != "allow";
            assert!(!is_option, "`{key}` was left to the probe");
        }
    }

    #[test]
    fn only_a_bad_escape_gets_the_hint_on_backslashes() {
        for (text, is_hinted) in [
            (r#"a = "\d+""#, true),
            (r#"a = "C:\dir""#, true),
            (r#"a = "b\"#, false),
            ("a = 'C:\\dir\\\nb = 1", false),
            ("a = ", false),
        ] {
            let file = ContractFile::new(ContractPath::new("/done.toml".into()), text.into());
            let error = contract(Arc::new(file.unwrap())).unwrap_err();
            assert_eq!(
                error.message().contains("single quotes"),
                is_hinted,
                "{text}: {error}"
            );
        }
    }

    #[test]
    fn every_listed_key_is_read() {
        assert_each_is_read::<TopKey>("");
        assert_each_is_read::<LimitKey>("limits.");
        assert_each_is_read::<CheckKey>("check.a.");
        assert_each_is_read::<RetryKey>("check.a.retry.");
    }
}
