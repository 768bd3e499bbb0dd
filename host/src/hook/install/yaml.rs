//! Editing YAML settings line by line, so that comments stay. The result is
//! parsed again, and refused unless our entry is all that changed.

use std::ops::Range;

use saphyr::{LoadableYamlNode, Scalar, Yaml};
use serde_json::{Value, json};

use super::command::our_argv;

pub(super) fn parse(text: &str) -> Result<Value, String> {
    match Yaml::load_from_str(text)
        .map_err(|error| error.to_string())?
        .as_slice()
    {
        [] | [Yaml::Value(Scalar::Null) | Yaml::BadValue] => Ok(json!({})),
        [document] => Ok(to_json(document)),
        _ => Err("it holds several documents".into()),
    }
}

fn to_json(yaml: &Yaml<'_>) -> Value {
    match yaml {
        Yaml::Value(Scalar::Null) | Yaml::BadValue => Value::Null,
        Yaml::Value(Scalar::String(text)) => text.as_ref().into(),
        Yaml::Value(Scalar::Integer(number)) => (*number).into(),
        Yaml::Value(Scalar::Boolean(flag)) => (*flag).into(),
        Yaml::Sequence(items) => items.iter().map(to_json).collect(),
        Yaml::Mapping(table) => table
            .iter()
            .map(|(key, value)| {
                (
                    key.as_str().map_or_else(|| format!("{key:?}"), Into::into),
                    to_json(value),
                )
            })
            .collect(),
        other => format!("{other:?}").into(),
    }
}

pub(super) fn edit(text: &str, event: &str, entry: Option<&Value>) -> Result<String, String> {
    let mut lines: Vec<String> = text.lines().map(Into::into).collect();
    let everything = 0..lines.len();
    let hooks = find_or_add(&mut lines, everything, "hooks", 0);
    let inside = block(&lines, hooks);
    let list = find_or_add(&mut lines, inside, event, 2);

    let items = block(&lines, list);
    let indent = lines[items.clone()]
        .iter()
        .find_map(|line| indent_of(line))
        .unwrap_or(indent_of(&lines[list]).unwrap_or(0) + 2);
    let starts: Vec<usize> = items
        .filter(|&index| indent_of(&lines[index]) == Some(indent))
        .collect();
    for &start in starts.iter().rev() {
        let item = start..block(&lines, start).end;
        if parse(&lines[item.clone()].join("\n")).is_ok_and(|item| our_argv(&item[0]).is_some()) {
            lines.drain(item);
        }
    }
    if let Some(entry) = entry {
        let end = block(&lines, list).end;
        lines.splice(
            end..end,
            [
                format!("{:indent$}- command: {}", "", entry["command"]),
                format!("{:indent$}  timeout: {}", "", entry["timeout"]),
            ],
        );
    }
    for key in [list, hooks] {
        if block(&lines, key).is_empty() && lines[key].trim_end().ends_with(':') {
            lines.remove(key);
        }
    }

    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let edited: String = lines.iter().flat_map(|line| [line, ending]).collect();
    let (theirs, ours) = split(parse(text)?, event);
    match parse(&edited).map(|settings| split(settings, event)) {
        Ok((still_theirs, now_ours)) if still_theirs == theirs && now_ours.iter().eq(entry) => {
            Ok(edited)
        }
        _ => {
            let change = match entry {
                Some(entry) => format!("have {entry}"),
                None => format!("drop {}", Value::from(ours)),
            };
            Err(format!(
                "its `hooks` are not in plain block style, \
                 so edit `hooks.{event}` by hand to {change}"
            ))
        }
    }
}

/// The settings without our entries and without empty shells, and our entries.
fn split(mut settings: Value, event: &str) -> (Value, Vec<Value>) {
    let entries = settings["hooks"][event]
        .as_array()
        .cloned()
        .unwrap_or_default();
    let (ours, theirs): (Vec<_>, Vec<_>) = entries
        .into_iter()
        .partition(|entry| our_argv(entry).is_some());
    if let Some(table) = settings.as_object_mut() {
        let mut hooks = table
            .remove("hooks")
            .and_then(|hooks| hooks.as_object().cloned())
            .unwrap_or_default();
        hooks.insert(event.into(), theirs.into());
        table.insert("hooks".into(), hooks.into());
    }
    (settings, ours)
}

/// `None` for a blank line or a comment.
fn indent_of(line: &str) -> Option<usize> {
    let content = line.trim_start();
    (!content.is_empty() && !content.starts_with('#')).then_some(line.len() - content.len())
}

/// The lines under a key or a list item, up to the last that has content.
fn block(lines: &[String], head: usize) -> Range<usize> {
    let mut end = head + 1;
    for (index, line) in lines.iter().enumerate().skip(head + 1) {
        if indent_of(line).is_none() {
            continue;
        }
        if !is_under(line, &lines[head]) {
            break;
        }
        end = index + 1;
    }
    head + 1..end
}

fn is_under(line: &str, head: &str) -> bool {
    // A key's list may start in the key's own column.
    indent_of(line) > indent_of(head)
        || indent_of(line) == indent_of(head) && is_item(line) && !is_item(head)
}

fn is_item(line: &str) -> bool {
    line.trim_start().starts_with("- ")
}

/// The line of a key among `within`, which is left ready to have lines under it.
fn find_or_add(lines: &mut Vec<String>, within: Range<usize>, key: &str, indent: usize) -> usize {
    let indent = lines[within.clone()]
        .iter()
        .find_map(|line| indent_of(line))
        .unwrap_or(indent);
    let start = format!("{:indent$}{key}:", "");
    let Some(index) = within
        .clone()
        .find(|&index| lines[index].starts_with(&start))
    else {
        lines.insert(within.end, start);
        return within.end;
    };
    let rest = lines[index][start.len()..].trim_start();
    if let Some(comment) = ["{}", "[]", "null", "~"]
        .iter()
        .find_map(|empty| rest.strip_prefix(empty))
    {
        lines[index] = format!("{start}{comment}");
    }
    index
}
