//! The `schema` option.

use donegate_probe::{Error, Finding, Result, files, text};
use serde_json::Value;

/// Findings name this many breaches in a document.
const SHOWN: usize = 10;

pub struct Schema {
    path: String,
    validator: jsonschema::Validator,
}

impl Schema {
    pub fn read(path: &str) -> Result<Self> {
        let unusable =
            |why: &dyn ToString| Error::Invalid(format!("{path} is not a usable JSON Schema: {}", why.to_string()));
        let text = files::read_text(path)?;
        let schema = match path.to_ascii_lowercase().ends_with("ml") {
            true => yaml::parse(&text, false)
                .ok()
                .and_then(|mut documents| documents.pop())
                .ok_or_else(|| unusable(&"it is not YAML"))?,
            false => serde_json::from_str(&text).map_err(|error| unusable(&error))?,
        };
        let validator =
            jsonschema::options().should_validate_formats(true).build(&schema).map_err(|error| unusable(&error))?;
        Ok(Self { path: path.into(), validator })
    }

    /// Each finding, with the JSON Pointer of the value that breaches the schema.
    pub fn check(&self, document: &Value) -> Vec<(Finding, Option<String>)> {
        let expected = format!("content that meets {}", self.path);
        if self.validator.is_valid(document) {
            return vec![(Finding::pass("schema", expected), None)];
        }
        let breach = |error: jsonschema::ValidationError<'_>| {
            let pointer = error.instance_path().to_string();
            let observed = error.masked_with(text::excerpt(&error.instance().to_string(), 80)).to_string();
            (Finding::fail(format!("schema {pointer}").trim_end(), &expected, observed), Some(pointer))
        };
        self.validator.iter_errors(document).take(SHOWN).map(breach).collect()
    }
}
