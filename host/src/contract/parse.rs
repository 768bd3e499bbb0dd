//! From TOML to the host's keys. A probe's options wait for its schema.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use toml::Value;

use super::{
    ContractFile, ParsedCheck, Retry,
    check::SecretHeader,
    confine::Setting,
    fields::{
        Fields, KeyError, Result, boolean, duration, json, mistyped, positive, size, string,
        strings,
    },
    format::Format,
    keys::{CheckKey, LimitKey, RetryKey, SecretKey, TopKey},
    lock,
    part::Protect,
    selection, template,
};
use crate::{
    ContractError,
    probe::ProbeRef,
    record::{CheckName, Digest, Overrides},
};

/// What one file says.
#[derive(Debug, Default)]
pub(super) struct Document {
    pub name: Option<String>,
    pub include: Vec<String>,
    pub members: Vec<String>,
    pub defaults: BTreeMap<String, String>,
    pub protect: Protect,
    pub subjects: Vec<String>,
    pub skips_unchanged_turns: Option<bool>,
    pub limits: Overrides,
    pub confine: Setting,
    pub checks: Vec<ParsedCheck>,
}

pub(super) fn document(file: &Arc<ContractFile>) -> std::result::Result<Document, ContractError> {
    let table = file
        .text
        .parse()
        .map_err(|error| syntax_error(file, &error))?;
    top_level(Fields(table), file).map_err(|error| file.point_at(error))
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

fn top_level(mut fields: Fields, file: &Arc<ContractFile>) -> Result<Document> {
    fields.only::<TopKey>()?;
    fields.take(TopKey::Description, string)?;
    Ok(Document {
        checks: fields
            .take(TopKey::Check, |value| checks(value, file))?
            .unwrap_or_default(),
        name: fields.take(TopKey::Name, string)?,
        include: fields.take(TopKey::Include, strings)?.unwrap_or_default(),
        members: fields.take(TopKey::Members, strings)?.unwrap_or_default(),
        defaults: fields.take(TopKey::Vars, defaults)?.unwrap_or_default(),
        protect: fields.take(TopKey::Protect, protect)?.unwrap_or_default(),
        subjects: fields.take(TopKey::Subjects, strings)?.unwrap_or_default(),
        skips_unchanged_turns: fields.take(TopKey::SkipUnchangedTurns, boolean)?,
        limits: fields.take(TopKey::Limits, limits)?.unwrap_or_default(),
        confine: fields
            .take(TopKey::Confine, Setting::parse)?
            .unwrap_or_default(),
    })
}

fn protect(value: Value) -> Result<Protect> {
    let items = match value {
        Value::Array(items) => items,
        one => vec![one],
    };
    let mut protect = Protect::default();
    for item in items {
        if let Value::Table(table) = &item
            && table.len() == 1
            && let Some(absent) = table.get("absent")
        {
            protect.absent.extend(strings(absent.clone())?);
        } else {
            protect.patterns.push(string(item)?);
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
        requests: fields.take(LimitKey::Requests, positive)?,
        compile: fields.take(LimitKey::Compile, duration)?,
    })
}

fn checks(value: Value, file: &Arc<ContractFile>) -> Result<Vec<ParsedCheck>> {
    if value.is_array() {
        return Err("name each check in its header, as in [check.tests]".into());
    }
    Fields::new(value)?.take_each(|name, value| check(name, Fields::new(value)?, file))
}

fn check(name: &str, mut fields: Fields, file: &Arc<ContractFile>) -> Result<ParsedCheck> {
    if let Some(value) = fields.0.get(&CheckKey::Capture.to_string()) {
        let has_items = fields.0.contains_key(&CheckKey::Each.to_string());
        capture(value.clone(), has_items).map_err(|error| error.under(CheckKey::Capture))?;
    }
    let Some(probe) = fields.take(CheckKey::Probe, string)? else {
        return Err(no_probe(name, &fields));
    };
    let probe =
        ProbeRef::parse(&probe).map_err(|why| KeyError::from(why).under(CheckKey::Probe))?;
    let publisher_file = match probe {
        ProbeRef::Shared(_) => fields.take(CheckKey::Publisher, string)?,
        ProbeRef::Builtin(_) => {
            fields.take(CheckKey::Publisher, |_| Err(lock::ONLY_SHARED.into()))?
        }
        // It may have an option of this name.
        ProbeRef::File(_) => None,
    };
    let confine = fields.take(CheckKey::Confine, |value| {
        // A custom probe may have an option of this name, which shows once it is loaded.
        if probe.is_builtin() {
            Setting::parse(value.clone())?;
        }
        Ok(value)
    })?;
    Ok(ParsedCheck {
        name: CheckName::parse(name).map_err(|error| error.to_string())?,
        file: file.clone(),
        key: name.into(),
        part: 0,
        probe,
        confine,
        sha256: fields.take(CheckKey::Sha256, digest)?,
        publisher_file,
        publisher: None,
        description: fields.take(CheckKey::Description, string)?,
        required: !fields
            .take(CheckKey::Optional, boolean)?
            .unwrap_or_default(),
        needed: fields.take(CheckKey::Needs, strings)?.unwrap_or_default(),
        needs: Vec::new(),
        each: fields.take(CheckKey::Each, selection::each)?,
        when: fields.take(CheckKey::When, selection::when)?,
        tags: fields.take(CheckKey::Tags, tags)?.unwrap_or_default(),
        takes: Vec::new(),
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

fn tags(value: Value) -> Result<Vec<String>> {
    let tags = strings(value)?;
    match tags.iter().find(|tag| tag.contains(',')) {
        Some(tag) => Err(format!("`--tag` would take {tag:?} for two; make them a list").into()),
        None => Ok(tags),
    }
}

fn capture(value: Value, has_items: bool) -> Result<()> {
    let names: Vec<()> = Fields::new(value)?.take_each(|name, path| {
        if name.contains('.') || template::check_name(name).is_err() {
            return Err(
                "a captured value's name has only ASCII letters, digits, `_` and `-`".into(),
            );
        }
        string(path).map(drop)
    })?;
    if has_items && !names.is_empty() {
        return Err(
            "with `each`, there would be a value for each item; capture in another check".into(),
        );
    }
    Ok(())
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
    if prefix.as_ref().is_some_and(|prefix| prefix.contains("${")) {
        return Err("`prefix` takes no variable; write its text in the contract itself".into());
    }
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
            let error = top_level(Fields(contract), &Arc::new(file.unwrap())).unwrap_err();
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
            let error = document(&Arc::new(file.unwrap())).unwrap_err();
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
