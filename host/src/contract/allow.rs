//! `allow`: the grants that a check spells out.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{
    OptionSchema, ParsedCheck, fields::Result, keys::CheckKey, options::Filler, origins,
    vars::variables_in,
};

impl OptionSchema {
    /// `allow` is read as options are, so its variables stay text in the same way.
    pub fn of_allow() -> &'static Self {
        static ALLOW: LazyLock<OptionSchema> = LazyLock::new(|| {
            OptionSchema::builtin(&allow_schema().to_string())
                .expect("the schema of `allow` is valid")
        });
        &ALLOW
    }
}

fn allow_schema() -> Value {
    let argv = json!({
        "type": "array",
        "items": { "type": "string" },
        "minItems": 1,
        "format": "argv",
        "x-grant": "run",
    });
    json!({
        "type": "object",
        "properties": {
            "read": grant_list("glob", "read"),
            "http": origins::schema(),
            "git": grant_list("path", "git"),
            "sql": grant_list("database", "sql"),
            "run": { "type": "array", "items": argv },
            "workspace": { "type": "boolean", "x-grant": "workspace" },
        },
    })
}

fn grant_list(format: &str, grant: &str) -> Value {
    let one = json!({ "type": "string", "minLength": 1, "format": format, "x-grant": grant });
    json!({ "anyOf": [one, { "type": "array", "items": one }] })
}

pub(super) fn allow(filler: &mut Filler<'_>, check: &ParsedCheck) -> Result<()> {
    if check.allow.is_null() {
        return Ok(());
    }
    grant(filler, check).map_err(|error| error.under(CheckKey::Allow))
}

fn grant(filler: &mut Filler<'_>, check: &ParsedCheck) -> Result<()> {
    for name in variables_in(&check.allow) {
        if check.has_item_in(name) || check.is_taken(name) {
            let why =
                format!("`${{{name}}}` cannot widen a grant; write here all that it may stand for");
            return Err(why.into());
        }
    }
    let filled = filler.checked(OptionSchema::of_allow(), &check.allow, &[])?;
    origins::grant(&mut filler.grants, &filled["http"]).map_err(|error| error.under("http"))
}
