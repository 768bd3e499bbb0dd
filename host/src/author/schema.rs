//! One JSON Schema for a whole contract, for editors.

use serde_json::{Map, Value, json};

use crate::contract::OptionSchema;

/// `probes` has each built-in's name, summary and schema.
pub(crate) fn contract(probes: &[(&str, &str, &OptionSchema)]) -> Value {
    let duration = json!({ "type": "string", "examples": ["500ms", "30s", "5m"] });
    let size = json!({ "type": ["string", "integer"], "examples": ["64MiB"] });
    let names = json!({ "type": ["string", "array"], "items": { "type": "string" } });
    let table = |properties: Value| json!({ "type": "object", "properties": properties, "additionalProperties": false });
    let described = |mut schema: Value, description: &str| {
        schema["description"] = description.into();
        schema
    };
    let limits = table(
        json!({ "fuel": { "type": "integer", "minimum": 1 }, "time": duration, "memory": size, "read": size, "compile": duration }),
    );
    let builtins = probes
        .iter()
        .map(|(name, summary, _)| json!({ "const": name, "description": summary }));
    let custom =
        json!({ "type": "string", "pattern": "[/.]", "description": "The path of a component." });
    let host_keys = json!({
        "probe": { "anyOf": builtins.chain([custom]).collect::<Vec<_>>() },
        "sha256": { "type": "string", "pattern": "^[0-9a-fA-F]{64}$", "description": "The digest that the probe must have." },
        "description": { "type": "string", "description": "The criterion in words, shown with a failure." },
        "optional": { "type": "boolean", "description": "It is reported, and leaves the verdict alone." },
        "needs": described(names.clone(), "Checks that must pass before this one runs."),
        "retry": described(table(json!({ "for": duration, "every": duration, "then": { "enum": ["fail", "blocked"] } })), "Repeats a fail or an unavailable."),
        "stable": { "type": "integer", "minimum": 1, "description": "Runs this many times. Differing answers are blocked." },
        "limits": described(limits.clone(), "What one run may spend."),
        "allow": described(OptionSchema::of_allow().json.clone(), "Grants, beyond those that a built-in's options imply."),
        "secret_headers": { "type": "object", "additionalProperties": { "type": "string" }, "description": "From header name to environment variable." },
    });

    let mut definitions = Map::new();
    let mut options_of = |(name, _, schema): &(&str, &str, &OptionSchema)| {
        let mut options = schema.json.clone();
        definitions.append(
            options["$defs"]
                .take()
                .as_object_mut()
                .unwrap_or(&mut Map::new()),
        );
        options
            .as_object_mut()
            .map(|options| options.remove("$defs"));
        for key in host_keys.as_object().into_iter().flat_map(Map::keys) {
            options["properties"][key] = true.into();
        }
        json!({ "if": { "properties": { "probe": { "const": name } }, "required": ["probe"] }, "then": options })
    };
    let check = json!({ "type": "object", "required": ["probe"], "properties": host_keys, "allOf": probes.iter().map(&mut options_of).collect::<Vec<_>>() });

    let mut schema = table(json!({
        "name": { "type": "string", "description": "Default: the folder's name." },
        "description": { "type": "string" },
        "vars": { "type": "object", "additionalProperties": { "type": ["string", "integer", "boolean"] }, "description": "Defaults for variables." },
        "limits": described(limits, "Defaults for every check."),
        "protect": described(names, "Globs of further files that an approval pins."),
        "check": { "type": "object", "minProperties": 1, "additionalProperties": check },
    }));
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    (schema["title"], schema["required"], schema["$defs"]) = (
        "donegate contract".into(),
        json!(["check"]),
        definitions.into(),
    );
    schema
}
