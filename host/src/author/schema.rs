//! One JSON Schema for a whole contract, for editors.

use std::fmt::Display;

use serde_json::{Map, Value, json};
use strum::{EnumMessage, VariantArray, VariantNames};

use crate::{
    contract::{
        OptionSchema,
        keys::{CheckKey, ConfineKey, EachKey, LimitKey, RetryKey, SecretKey, TopKey, WhenKey},
    },
    probe::ProbeRef,
    work::trial::Inspection,
};

pub(crate) fn contract(builtins: &[Inspection]) -> Value {
    let mut schema = table(|key| top_key(key, builtins));
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["title"] = "donegate contract".into();
    let sources = [TopKey::Check, TopKey::Include, TopKey::Members];
    schema["anyOf"] = json!(sources.map(|key| json!({ "required": [key.to_string()] })));
    // A built-in's references point at the top of its schema, which is now ours.
    let definitions = builtins
        .iter()
        .filter_map(|builtin| builtin.options["$defs"].as_object());
    schema["$defs"] = definitions.flat_map(Map::clone).collect();
    schema
}

fn top_key(key: TopKey, builtins: &[Inspection]) -> Value {
    match key {
        TopKey::Name | TopKey::Description => json!({ "type": "string" }),
        TopKey::Include | TopKey::Members | TopKey::Subjects => strings(),
        TopKey::Vars => map_of(json!({ "type": ["string", "integer", "boolean"] })),
        TopKey::Limits => table(limit_key),
        TopKey::Confine => confine(),
        TopKey::Protect => {
            let one = json!({
                "type": ["string", "object"],
                "properties": { "absent": strings() },
                "required": ["absent"],
                "additionalProperties": false,
            });
            json!({ "anyOf": [one, { "type": "array", "items": one }] })
        }
        TopKey::SkipUnchangedTurns => json!({ "type": "boolean" }),
        TopKey::Check => {
            let check = json!({
                "type": "object",
                "required": [CheckKey::Probe.to_string()],
                "properties": properties(|key| check_key(key, builtins)),
                "allOf": builtins.iter().map(options_of).collect::<Value>(),
            });
            json!({ "type": "object", "minProperties": 1, "additionalProperties": check })
        }
    }
}

fn check_key(key: CheckKey, builtins: &[Inspection]) -> Value {
    match key {
        CheckKey::Probe => probe(builtins),
        CheckKey::Sha256 => json!({ "type": "string", "pattern": "^[0-9a-fA-F]{64}$" }),
        CheckKey::Description | CheckKey::Publisher => json!({ "type": "string" }),
        CheckKey::Optional => json!({ "type": "boolean" }),
        CheckKey::Needs | CheckKey::Tags => strings(),
        CheckKey::Each => {
            let mut each = table(each_key);
            each["type"] = json!(["array", "object"]);
            each["items"] = json!({ "type": ["string", "integer"] });
            each
        }
        CheckKey::When => table(when_key),
        CheckKey::Capture => map_of(json!({ "type": "string" })),
        CheckKey::Retry => table(retry_key),
        CheckKey::Stable => positive(),
        CheckKey::Limits => table(limit_key),
        CheckKey::Allow => OptionSchema::of_allow().json.clone(),
        CheckKey::Confine => confine(),
        CheckKey::SecretHeaders => {
            let with_prefix = table(|_: SecretKey| json!({ "type": "string" }));
            map_of(json!({ "anyOf": [{ "type": "string" }, with_prefix] }))
        }
    }
}

fn confine() -> Value {
    let mut confine = table(|key| match key {
        ConfineKey::Write | ConfineKey::Read | ConfineKey::Env => strings(),
        ConfineKey::Network | ConfineKey::IfAvailable => json!({ "type": "boolean" }),
        ConfineKey::Processes => positive(),
        ConfineKey::Memory => size(),
    });
    confine["anyOf"] = json!([{ "type": ["boolean", "object"] }, { "const": "if-available" }]);
    confine["type"] = json!(["boolean", "string", "object"]);
    confine
}

fn each_key(key: EachKey) -> Value {
    match key {
        EachKey::Lines | EachKey::Sitemap => json!({ "type": "string" }),
        EachKey::Glob | EachKey::Dirs | EachKey::Changed => strings(),
        EachKey::AllowEmpty => json!({ "type": "boolean" }),
    }
}

fn when_key(key: WhenKey) -> Value {
    match key {
        WhenKey::Changed => strings(),
        WhenKey::OrUnchanged => json!({ "type": "boolean" }),
    }
}

fn retry_key(key: RetryKey) -> Value {
    match key {
        RetryKey::For | RetryKey::Every => duration(),
        RetryKey::Then => json!({ "enum": ["fail", "blocked"] }),
    }
}

fn limit_key(key: LimitKey) -> Value {
    match key {
        LimitKey::Fuel | LimitKey::Requests => positive(),
        LimitKey::Time | LimitKey::Compile => duration(),
        LimitKey::Memory | LimitKey::Read => size(),
    }
}

fn probe(builtins: &[Inspection]) -> Value {
    let mut choices: Vec<Value> = builtins
        .iter()
        .map(|builtin| json!({ "const": builtin.probe.name(), "description": builtin.summary }))
        .collect();
    choices.push(json!({
        "type": "string",
        "pattern": format!("[{}]", String::from_iter(ProbeRef::PATH_MARKS)),
        "description": "The path of a component, or an oci:// reference.",
    }));
    json!({ "anyOf": choices })
}

/// A check that names this built-in takes its options, beside the host's keys.
fn options_of(builtin: &Inspection) -> Value {
    let mut options = builtin.options.clone();
    if let Some(table) = options.as_object_mut() {
        table.remove("$defs");
    }
    for key in <CheckKey as VariantNames>::VARIANTS {
        options["properties"][key] = true.into();
    }
    let probe = CheckKey::Probe.to_string();
    json!({
        "if": { "properties": { &probe: { "const": builtin.probe.name() } }, "required": [probe] },
        "then": options,
    })
}

/// A table that has the keys of `K`, and no other.
fn table<K: Copy + Display + EnumMessage + VariantArray>(schema_of: impl Fn(K) -> Value) -> Value {
    json!({ "type": "object", "properties": properties(schema_of), "additionalProperties": false })
}

fn properties<K: Copy + Display + EnumMessage + VariantArray>(
    schema_of: impl Fn(K) -> Value,
) -> Map<String, Value> {
    let mut properties = Map::new();
    for &key in K::VARIANTS {
        let mut schema = schema_of(key);
        let lines: Vec<&str> = key
            .get_documentation()
            .unwrap_or_default()
            .lines()
            .collect();
        schema["description"] = lines.join(" ").into();
        properties.insert(key.to_string(), schema);
    }
    properties
}

fn map_of(values: Value) -> Value {
    json!({ "type": "object", "additionalProperties": values })
}

fn strings() -> Value {
    json!({ "type": ["string", "array"], "items": { "type": "string" } })
}

fn positive() -> Value {
    json!({ "type": "integer", "minimum": 1 })
}

fn size() -> Value {
    json!({ "type": ["string", "integer"], "examples": ["64MiB"] })
}

fn duration() -> Value {
    json!({ "type": "string", "examples": ["500ms", "30s", "5m"] })
}
