//! The `schema` option.

use boon::{Compiler, SchemaIndex, Schemas, ValidationError};
use donegate_probe::{Error, Finding, Result, files};
use serde_json::Value;

/// Findings name this many breaches in a document.
const SHOWN: usize = 10;

pub struct Schema {
    path: String,
    schemas: Schemas,
    index: SchemaIndex,
    /// It describes a list, and not one record of it.
    is_for_list: bool,
}

impl Schema {
    pub fn read(path: &str) -> Result<Self> {
        const URL: &str = "file:///schema";
        let unusable =
            |why: &dyn std::fmt::Display| Error::Invalid(format!("{path} is not a usable JSON Schema: {why:#}"));
        let text = files::read_text(path)?;
        let schema: Value = if path.to_ascii_lowercase().ends_with("ml") {
            yaml::parse(&text, false)
                .ok()
                .and_then(|mut documents| documents.pop())
                .ok_or_else(|| unusable(&"it is not YAML"))?
        } else {
            serde_json::from_str(&text).map_err(|error| unusable(&error))?
        };
        let is_for_list = schema["type"] == "array" || schema.get("items").is_some();
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.enable_format_assertions();
        compiler.add_resource(URL, schema).map_err(|error| unusable(&error))?;
        let index = compiler.compile(URL, &mut schemas).map_err(|error| match error {
            boon::CompileError::LoadUrlError { url, .. } | boon::CompileError::UnsupportedUrlScheme { url } => {
                unusable(&format_args!("it refers to {url}; bundle that into its `$defs`"))
            }
            error => unusable(&error),
        })?;
        Ok(Self { path: path.into(), schemas, index, is_for_list })
    }

    /// Each finding, with the JSON Pointer of the value that breaches the schema.
    pub fn check(&self, document: &Value, has_records: bool) -> Vec<(Finding, Option<String>)> {
        let expected = format!("content that meets {}", self.path);
        let breaches: Vec<_> = match document.as_array().filter(|_| has_records && !self.is_for_list) {
            Some(records) => records
                .iter()
                .enumerate()
                .flat_map(|(index, record)| self.breaches(record, &format!("/{index}")))
                .take(SHOWN)
                .collect(),
            None => self.breaches(document, ""),
        };
        if breaches.is_empty() {
            return vec![(Finding::pass("schema", expected), None)];
        }
        let finding = |(pointer, why): (String, String)| {
            (Finding::fail(format!("schema {pointer}").trim_end(), &expected, why), Some(pointer))
        };
        breaches.into_iter().map(finding).collect()
    }

    fn breaches(&self, value: &Value, pointer: &str) -> Vec<(String, String)> {
        let Err(error) = self.schemas.validate(value, self.index) else { return Vec::new() };
        root_causes(&error)
            .into_iter()
            .take(SHOWN)
            .map(|error| (format!("{pointer}{}", error.instance_location), error.kind.to_string()))
            .collect()
    }
}

fn root_causes<'e, 's, 'v>(error: &'e ValidationError<'s, 'v>) -> Vec<&'e ValidationError<'s, 'v>> {
    if error.causes.is_empty() { vec![error] } else { error.causes.iter().take(SHOWN).flat_map(root_causes).collect() }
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
