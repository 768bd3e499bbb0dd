//! The table at the top of a Markdown file: YAML between `---`, or TOML between `+++`.

use donegate_probe::text::{self, FrontMatter};
use serde_json::Value;

use crate::{Options, format::Problem, toml};

pub fn parse(text: &str, options: &Options) -> Result<Value, Problem> {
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
    let (line, column) = match text::front_matter(text).ok()? {
        FrontMatter::Toml(table) => text::position(table, toml::locate(table, steps)?),
        FrontMatter::Yaml(table) => yaml::locate(table, 0, steps)?,
    };
    Some((line + 1, column))
}
