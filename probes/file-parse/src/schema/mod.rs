//! The `schema` option.

mod files;
mod intent;
mod untyped;

use std::{borrow::Borrow, collections::BTreeSet};

use donegate_probe::{Error, Finding, Result, Typing, text};
use jsonschema::{ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;

use crate::values::Located;

/// Findings name this many breaches in a document.
const SHOWN: usize = 10;

pub struct Schema {
    path: String,
    validator: Validator,
    /// It describes a list, and not one record of it.
    pub is_for_list: bool,
    numeric_keys: BTreeSet<String>,
}

/// The JSON Pointer of a value, and what is wrong with it.
type Breach = (String, String);

impl Schema {
    /// A schema that cannot be used says nothing of the content, so that blocks the check.
    pub fn read(path: &str) -> Result<Self> {
        let unusable =
            |why: &str| Error::Unavailable(format!("{path} is not a usable JSON Schema: {}", text::excerpt(why, 600)));
        let schema = files::read(path).map_err(|error| unusable(error.message()))?;
        let beside = files::Beside::new(path, &schema);
        let options = jsonschema::options().should_validate_formats(true).with_base_uri(beside.base_uri());
        // What is inside a string is only a note, as in the later drafts.
        let options =
            options.without_content_media_type_support("application/json").without_content_encoding_support("base64");
        let validator =
            options.with_retriever(beside).build(&schema).map_err(|error| match error.instance_path().as_str() {
                "" => unusable(&error.to_string()),
                place => unusable(&format!("at {place}, {error}")),
            })?;
        let target = schema["$ref"].as_str().and_then(|to| schema.pointer(to.strip_prefix('#')?)).unwrap_or(&schema);
        Ok(Self {
            path: path.into(),
            validator,
            numeric_keys: untyped::numeric_keys(&schema),
            is_for_list: target["type"] == "array" || target.get("items").is_some(),
        })
    }

    /// Each finding, with the JSON Pointer of the value that breaches the schema.
    pub fn check(&self, document: &Value, typing: &Typing) -> Result<Vec<Located>> {
        Ok(self.findings(self.breaches(document, typing)?))
    }

    /// The same for each record of a list.
    pub fn check_records<R: Borrow<Value>>(
        &self,
        records: impl Iterator<Item = R>,
        typing: &Typing,
    ) -> Result<Vec<Located>> {
        let mut breaches = Vec::new();
        for (index, record) in records.enumerate() {
            let own = self.breaches(record.borrow(), typing)?.into_iter();
            breaches.extend(own.map(|(pointer, why)| (format!("/{index}{pointer}"), why)));
            if breaches.len() >= SHOWN {
                break;
            }
        }
        Ok(self.findings(breaches))
    }

    fn findings(&self, breaches: Vec<Breach>) -> Vec<Located> {
        let expected = format!("content that meets {}", self.path);
        if breaches.is_empty() {
            return vec![(Finding::pass("schema", expected), None)];
        }
        let finding = |(pointer, why): Breach| {
            (Finding::fail(format!("schema {pointer}").trim_end(), &expected, why), Some(pointer))
        };
        breaches.into_iter().take(SHOWN).map(finding).collect()
    }

    fn breaches(&self, value: &Value, typing: &Typing) -> Result<Vec<Breach>> {
        if matches!(typing, Typing::Exact) {
            return self.breaches_where(value, |_| true);
        }
        let typed = untyped::numbers(value, "", &|key| self.numeric_keys.contains(key));
        let breaches = self.breaches_where(&untyped::as_asked(&self.validator, typed, typing), |_| true)?;
        if !breaches.is_empty() {
            return Ok(breaches);
        }
        // A bound with no `type` beside it passes over text.
        self.breaches_where(&untyped::numbers(value, "", &|_| true), untyped::is_bound)
    }

    fn breaches_where(&self, value: &Value, counts: fn(&ValidationError<'_>) -> bool) -> Result<Vec<Breach>> {
        if self.validator.is_valid(value) {
            return Ok(Vec::new());
        }
        let errors: Vec<_> = self.validator.iter_errors(value).filter(counts).take(SHOWN).collect();
        let breach = |error: &ValidationError<'_>| match error.kind() {
            ValidationErrorKind::BacktrackLimitExceeded { .. } => {
                Err(Error::TooLarge(format!("a pattern in {} backtracks too much; simplify it", self.path)))
            }
            _ => {
                let value = text::visible(&text::excerpt(&error.instance().to_string(), 80));
                Ok((error.instance_path().to_string(), error.masked_with(value).to_string()))
            }
        };
        errors.iter().flat_map(root_causes).take(SHOWN).map(breach).collect()
    }
}

fn root_causes<'e, 'v>(error: &'e ValidationError<'v>) -> Vec<&'e ValidationError<'v>> {
    match error.kind() {
        ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context }
            if !context.is_empty() =>
        {
            context.iter().flatten().flat_map(root_causes).collect()
        }
        _ => vec![error],
    }
}

/// The validator seeds its hash tables through `getrandom`, which on this target
/// would import from JavaScript. Fuel bounds what a bad seed can cost.
///
/// # Safety
/// `bytes` is valid for writes of `length` bytes, as `getrandom` promises.
#[cfg(target_arch = "wasm32")]
#[unsafe(no_mangle)]
unsafe extern "Rust" fn __getrandom_v03_custom(
    bytes: *mut u8,
    length: usize,
) -> std::result::Result<(), getrandom::Error> {
    // SAFETY: the caller's promise above.
    unsafe { bytes.write_bytes(0x5A, length) };
    Ok(())
}
