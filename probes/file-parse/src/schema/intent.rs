//! Reading a schema as its author meant it, and as Ajv and editors do, where a draft's letter
//! would drop a rule in silence or refuse the schema.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value, json};

/// Keywords whose keys are names, and not keywords.
const MAPS: [&str; 6] = ["properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas"];
/// Keywords that hold data.
const DATA: [&str; 4] = ["const", "enum", "default", "examples"];
/// Those that say nothing of a value.
const NOTES: [&str; 10] =
    ["$ref", "$id", "id", "$schema", "$comment", "title", "description", "default", "definitions", "$defs"];
/// Generators put type names such as `List<T>` in a reference as they are.
const NOT_IN_A_URL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b']')
    .add(b'{')
    .add(b'}')
    .add(b'|')
    .add(b'^')
    .add(b'`')
    .add(b'\\');

pub fn spell_out(schema: &mut Value) {
    let draft = schema["$schema"].as_str().unwrap_or_default().to_owned();
    walk(schema, &draft);
}

fn walk(schema: &mut Value, draft: &str) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|schema| walk(schema, draft)),
        Value::Object(keywords) => {
            for (keyword, value) in keywords.iter_mut().filter(|(keyword, _)| !DATA.contains(&keyword.as_str())) {
                match value {
                    Value::Object(named) if MAPS.contains(&keyword.as_str()) => {
                        named.values_mut().for_each(|schema| walk(schema, draft))
                    }
                    other => walk(other, draft),
                }
            }
            mend(keywords, draft);
        }
        _ => {}
    }
}

fn mend(keywords: &mut Map<String, Value>, draft: &str) {
    if let Some(Value::String(reference)) = keywords.get_mut("$ref") {
        *reference = utf8_percent_encode(reference, NOT_IN_A_URL).to_string();
        // Up to draft 7, the rules beside a reference do not count.
        if draft.contains("draft-0") && keywords.keys().any(|keyword| !NOTES.contains(&keyword.as_str())) {
            let reference = keywords.remove("$ref");
            require(keywords, json!({ "$ref": reference }));
        }
    }
    if draft.contains("draft-04")
        && let Some(constant) = keywords.remove("const")
    {
        require(keywords, json!({ "enum": [constant] }));
    }
}

fn require(keywords: &mut Map<String, Value>, schema: Value) {
    if let Value::Array(all) = keywords.entry("allOf").or_insert(json!([])) {
        all.push(schema);
    }
}
