//! Editing JSON settings in place, with their order, layout and comments kept.

use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstRootNode},
};
use serde_json::Value;

use super::command::our_argv;

pub(super) fn parse_with_comments(text: &str) -> Result<Value, String> {
    let options = ParseOptions {
        allow_comments: true,
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    jsonc_parser::parse_to_serde_value(text, &options).map_err(|error| error.to_string())
}

pub(super) fn edit(
    text: &str,
    event: &str,
    entry: Option<&Value>,
    has_version: bool,
) -> Result<String, String> {
    let root =
        CstRootNode::parse(text, &ParseOptions::default()).map_err(|error| error.to_string())?;
    let settings = root.object_value_or_set();
    if has_version && settings.get("version").is_none() {
        settings.append("version", CstInputValue::Number("1".into()));
    }
    let hooks = settings.object_value_or_set("hooks");
    let list = hooks.array_value_or_set(event);
    remove_ours(&list);
    if let Some(entry) = entry {
        list.append(input(entry));
    }
    // Leave no empty shell of what we added.
    if list.elements().is_empty()
        && let Some(shell) = hooks.get(event)
    {
        shell.remove();
    }
    if hooks.properties().is_empty()
        && let Some(shell) = settings.get("hooks")
    {
        shell.remove();
    }
    Ok(root.to_string())
}

/// An entry is a hook, or a group of hooks that may hold the user's own too.
fn remove_ours(list: &CstArray) {
    for entry in list.elements() {
        let group = entry
            .as_object()
            .and_then(|entry| entry.array_value("hooks"))
            .filter(|group| !group.elements().is_empty());
        if let Some(group) = &group {
            remove_ours(group);
        }
        if group.is_some_and(|group| group.elements().is_empty())
            || entry
                .to_serde_value()
                .is_some_and(|hook| our_argv(&hook).is_some())
        {
            entry.remove();
        }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(table) => CstInputValue::Object(
            table
                .iter()
                .map(|(key, value)| (key.clone(), input(value)))
                .collect(),
        ),
    }
}
