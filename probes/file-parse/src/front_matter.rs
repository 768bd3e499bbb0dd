//! The table at the top of a Markdown file: YAML between `---`, TOML between `+++`, or JSON.

use donegate_probe::text::{self, FrontMatter};
use serde_json::Value;

use crate::{Options, format::Problem, json, toml};

pub fn parse(text: &str, options: &Options) -> Result<Value, Problem> {
    if let Some(blanked) = json_at_top(text) {
        return Ok(json::parse(&blanked, options)?.unwrap_or_default());
    }
    let table = match text::front_matter(text).map_err(|why| Problem::at(text, 0, why))? {
        FrontMatter::Toml(table) => toml::parse(table),
        FrontMatter::Yaml(table) => yaml::parse(table, options.allows_duplicates())
            .map(|mut documents| documents.pop().unwrap_or_default())
            .map_err(Into::into),
    };
    match table.map_err(|problem| problem.below(1))? {
        table @ (Value::Object(_) | Value::Null) => Ok(table),
        _ => Err(Problem::at(text, 0, "the front matter is not a table of keys and values")),
    }
}

pub fn locate(text: &str, steps: &[String]) -> Option<(usize, usize)> {
    if let Some(blanked) = json_at_top(text) {
        return Some(text::position(text, json::locate(&blanked, steps)?));
    }
    let (line, column) = match text::front_matter(text).ok()? {
        FrontMatter::Toml(table) => text::position(table, toml::locate(table, steps)?),
        FrontMatter::Yaml(table) => yaml::locate(table, 0, steps)?,
    };
    Some((line + 1, column))
}

/// An object at the very top, as in Hugo, or after `---json` or `;;;`. It keeps its offsets.
fn json_at_top(text: &str) -> Option<String> {
    let (first, _) = text.split_once('\n').unwrap_or((text, ""));
    let mut json = match first.trim_end() {
        "---json" | "--- json" | ";;;" => format!("{}{}", " ".repeat(first.len()), &text[first.len()..]),
        // A shortcode or an MDX expression starts with a brace too.
        _ if text.strip_prefix('{')?.trim_start().starts_with(['"', '}']) => text.into(),
        _ => return None,
    };
    // Hexo leaves the braces out.
    if json.trim_start().starts_with('"') {
        json.replace_range(..1, "{");
        json = json.replacen("\n;;;", "\n}", 1);
    }
    let mut values = serde_json::Deserializer::from_str(&json).into_iter::<serde::de::IgnoredAny>();
    if let Some(Ok(_)) = values.next() {
        json.truncate(values.byte_offset());
    }
    Some(json)
}
