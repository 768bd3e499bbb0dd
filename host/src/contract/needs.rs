//! `x-needs`: the grants that a probe says it needs. That grants nothing. It is for whoever
//! writes or approves the contract.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;

use super::{OptionSchema, origins, schema::strings_in};
use crate::{Capability, record::Grants, text};

/// These keep a stranger's probe from crowding the real grants off the screen.
const MAX_SIZE: usize = 4096;
const MAX_NEEDS: usize = 32;
const MAX_VALUE: usize = 300;

/// Each with its kind, in the words that a grant has.
pub(crate) type Needs = Vec<(Capability, String)>;

impl OptionSchema {
    /// `None` if it does not say. Each `${name}` becomes that option, if it is a string.
    pub fn needs(&self, options: &Value) -> Option<Result<Needs, String>> {
        let needs = read(self.json.get("x-needs")?, options);
        Some(needs.map_err(|why| format!("its `x-needs` cannot be read: {why}")))
    }
}

fn read(declared: &Value, options: &Value) -> Result<Needs, String> {
    if text::json(declared).len() > MAX_SIZE {
        return Err(format!("it is over {MAX_SIZE} bytes"));
    }
    let fits = OptionSchema::of_allow().check(declared, &[], false);
    fits.map_err(|error| error.message)?;
    let declared = filled(declared, options);
    let list = |kind: &str| Vec::from_iter(strings_in(&declared[kind]).map(Into::into));
    let mut grants = Grants {
        read: list("read"),
        git: list("git"),
        sql: list("sql"),
        run: Vec::deserialize(&declared["run"]).unwrap_or_default(),
        workspace: declared["workspace"] == true,
        ..Grants::default()
    };
    origins::grant(&mut grants, &declared["http"]).map_err(|error| error.message)?;
    match grants.describe() {
        needs if needs.len() > MAX_NEEDS => Err(format!("it lists over {MAX_NEEDS} grants")),
        needs => Ok(needs),
    }
}

fn filled(declared: &Value, options: &Value) -> Value {
    static OPTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{([\w-]+)\}").expect("the regex is valid"));
    match declared {
        Value::String(text) => {
            let text = OPTION.replace_all(text, |found: &Captures<'_>| {
                let value = options[&found[1]].as_str();
                let value = value.filter(|value| (1..=MAX_VALUE).contains(&value.len()));
                value.unwrap_or(&found[0]).to_owned()
            });
            text.into()
        }
        Value::Array(items) => items.iter().map(|item| filled(item, options)).collect(),
        Value::Object(table) => {
            let entries = table.iter();
            entries
                .map(|(key, value)| (key, filled(value, options)))
                .collect()
        }
        other => other.clone(),
    }
}
