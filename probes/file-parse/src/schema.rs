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
}

impl Schema {
    pub fn read(path: &str) -> Result<Self> {
        const URL: &str = "file:///schema";
        let unusable =
            |why: &dyn std::fmt::Display| Error::Invalid(format!("{path} is not a usable JSON Schema: {why:#}"));
        let text = files::read_text(path)?;
        let schema = match path.to_ascii_lowercase().ends_with("ml") {
            true => yaml::parse(&text, false)
                .ok()
                .and_then(|mut documents| documents.pop())
                .ok_or_else(|| unusable(&"it is not YAML"))?,
            false => serde_json::from_str(&text).map_err(|error| unusable(&error))?,
        };
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.enable_format_assertions();
        let index =
            compiler.add_resource(URL, schema).and_then(|()| compiler.compile(URL, &mut schemas)).map_err(|error| {
                match error {
                    boon::CompileError::LoadUrlError { url, .. } | boon::CompileError::UnsupportedUrlScheme { url } => {
                        unusable(&format_args!("it refers to {url}; bundle that into its `$defs`"))
                    }
                    error => unusable(&error),
                }
            })?;
        Ok(Self { path: path.into(), schemas, index })
    }

    /// Each finding, with the JSON Pointer of the value that breaches the schema.
    pub fn check(&self, document: &Value) -> Vec<(Finding, Option<String>)> {
        let expected = format!("content that meets {}", self.path);
        let Err(error) = self.schemas.validate(document, self.index) else {
            return vec![(Finding::pass("schema", expected), None)];
        };
        let breach = |error: &ValidationError<'_, '_>| {
            let pointer = error.instance_location.to_string();
            (Finding::fail(format!("schema {pointer}").trim_end(), &expected, error.kind.to_string()), Some(pointer))
        };
        root_causes(&error).into_iter().take(SHOWN).map(breach).collect()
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
