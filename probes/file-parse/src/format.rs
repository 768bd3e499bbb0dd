//! The formats: which one a file is in, and the reader for each.

use donegate_probe::{Error, Finding, Result, Typing, text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Options, csv, front_matter, json, toml};

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Json,
    Jsonc,
    Jsonl,
    Yaml,
    Toml,
    Csv,
    Xml,
    FrontMatter,
    Text,
}

#[derive(Default)]
pub struct Parsed<'a> {
    /// May be empty when nothing needs the values.
    pub documents: Vec<Value>,
    /// In their place, for CSV.
    pub table: Option<csv::Table<'a>>,
    /// What the format's own options found.
    pub findings: Vec<Finding>,
    pub typing: Typing,
}

pub enum Problem {
    Syntax { message: String, line: usize, column: usize },
    TooLarge(String),
}

/// A hint at a pasted character that passes for a space, or for nothing. A parser trips on the
/// line that has it, or in YAML on the next.
pub fn stray_blank(text: &str, line: usize) -> Option<String> {
    let is_stray = |c: &char| !c.is_ascii() && c.is_whitespace() || matches!(c, '\u{200B}' | '\u{2060}' | '\u{FEFF}');
    let near = (1..=line).zip(text.lines()).skip(line.saturating_sub(2));
    let (number, stray) = near.filter_map(|(number, line)| Some((number, line.chars().find(is_stray)?))).last()?;
    Some(format!("; line {number} has the invisible character {}", text::visible(&stray.to_string())))
}

impl Format {
    /// `None` for a file of no known format that is only compared with another.
    pub fn choose(options: &Options, path: &str) -> Result<Option<Self>> {
        let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
        let format = options.format.or(match extension.as_deref().unwrap_or_default() {
            _ if allows_comments(path) => Some(Self::Jsonc),
            "json" | "geojson" | "jsonld" | "webmanifest" | "ipynb" => Some(Self::Json),
            "jsonc" => Some(Self::Jsonc),
            "jsonl" | "ndjson" => Some(Self::Jsonl),
            "yaml" | "yml" => Some(Self::Yaml),
            "toml" => Some(Self::Toml),
            "csv" | "tsv" => Some(Self::Csv),
            "xml" | "svg" | "rss" | "atom" | "xsd" | "xhtml" => Some(Self::Xml),
            "md" | "markdown" | "mdx" => Some(Self::FrontMatter),
            "txt" | "text" | "log" | "html" | "htm" => Some(Self::Text),
            _ => options.searches().then_some(Self::Text),
        });
        // An option that this format has no use for would otherwise pass unchecked.
        let misplaced = [
            (
                "`columns` and `delimiter` are for CSV",
                !options.columns.is_empty() || options.delimiter.is_some(),
                &[Self::Csv][..],
            ),
            ("`min_rows` is for CSV and JSON Lines", options.min_rows.is_some(), &[Self::Csv, Self::Jsonl]),
            ("`document` is for YAML", options.document.is_some(), &[Self::Yaml]),
            ("`xpath` is for XML", !options.xpath.is_empty(), &[Self::Xml]),
        ]
        .into_iter()
        .find(|(_, used, formats)| *used && !format.is_some_and(|format| formats.contains(&format)));
        let why = match (misplaced, format) {
            (Some((why, ..)), _) => why,
            (None, None | Some(Self::Text)) if options.needs_values() => {
                "plain text has no values for `expect` or `schema`"
            }
            (None, None) if options.same_as.is_none() => "the extension names no known format",
            (None, format) => return Ok(format),
        };
        Err(Error::Invalid(format!("{why}; set `format`")))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Json => "JSON",
            Self::Jsonc => "JSON with comments",
            Self::Jsonl => "JSON Lines",
            Self::Yaml => "YAML",
            Self::Toml => "TOML",
            Self::Csv => "CSV",
            Self::Xml => "well-formed XML",
            Self::FrontMatter => "front matter",
            Self::Text => "text",
        }
    }

    pub fn parse<'a>(self, text: &'a str, options: &Options) -> std::result::Result<Parsed<'a>, Problem> {
        if let Some(why) = text::code_fence(text).filter(|_| self != Self::Text) {
            return Err(Problem::at(text, 0, why));
        }
        let documents = match self {
            Self::Json => Vec::from_iter(json::parse_with_hint(text, options)?),
            Self::Jsonc => Vec::from_iter(json::parse(&json::strip_comments(text)?, options)?),
            Self::Jsonl => return json::parse_lines(text, options),
            Self::Yaml => yaml::parse(text, options.allows_duplicates())?,
            Self::Toml => vec![toml::parse(text)?],
            Self::Csv => return csv::parse(text, options),
            Self::Xml => {
                let document = xml::parse(text).map_err(|error| Problem::TooLarge(error.message().into()))??;
                if options.needs_values() {
                    let names = xml::Names::of(&document);
                    return Ok(Parsed {
                        documents: vec![names.value(&document)],
                        typing: names.typing(),
                        ..Parsed::default()
                    });
                }
                Vec::new()
            }
            Self::FrontMatter => vec![front_matter::parse(text, options)?],
            Self::Text => Vec::new(),
        };
        Ok(Parsed { documents, ..Parsed::default() })
    }

    /// The line and column of the value at a JSON Pointer. It reads the text
    /// again, so that only a failure pays for positions.
    pub fn locate(self, text: &str, options: &Options, document: usize, pointer: &str) -> Option<(usize, usize)> {
        let steps: Vec<String> =
            pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
        let offset = match self {
            Self::Json => json::locate(text, &steps),
            Self::Jsonc => json::locate(&json::strip_comments(text).ok()?, &steps),
            Self::Jsonl => json::locate_in_lines(text, &steps),
            Self::Yaml => return yaml::locate(text, document, &steps),
            Self::Toml => toml::locate(text, &steps),
            Self::Csv => csv::locate(text, options, &steps),
            Self::Xml => {
                xml::parse(text).ok()?.ok().and_then(|document| xml::Names::of(&document).locate(&document, &steps))
            }
            Self::FrontMatter => return front_matter::locate(text, &steps),
            Self::Text => None,
        };
        Some(text::position(text, offset?))
    }
}

/// Files whose own tools take comments and trailing commas.
fn allows_comments(path: &str) -> bool {
    const NAMES: &str = "tsconfig*.json *.tsconfig.json jsconfig*.json devcontainer.json .devcontainer.json \
        devcontainer-feature.json .eslintrc.json .eslintrc .oxlintrc.json tslint.json .babelrc .babelrc.json \
        babel.config.json .swcrc .jshintrc .jscsrc .markdownlint.json cspell.json .cspell.json deno.json turbo.json \
        nx.json rush.json typedoc.json tsdoc.json api-extractor.json wrangler.json bun.lock renovate.json \
        pyrightconfig.json appsettings*.json launchsettings.json language-configuration.json *-color-theme.json \
        *.code-workspace *.code-snippets *.sublime-settings *.sublime-project";
    let path = path.to_ascii_lowercase();
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or_default();
    NAMES.split(' ').any(|pattern| text::wildcard(pattern, name))
        || name.ends_with(".json") && matches!(parts.next(), Some(".vscode" | ".zed"))
}

impl Problem {
    pub fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let (line, column) = text::position(text, offset);
        Self::Syntax { message: message.into(), line, column }
    }

    /// For a problem in a part of the file that starts after this many lines.
    pub fn below(mut self, lines: usize) -> Self {
        if let Self::Syntax { line, .. } = &mut self {
            *line += lines;
        }
        self
    }
}

impl From<yaml::Error> for Problem {
    fn from(error: yaml::Error) -> Self {
        match error {
            yaml::Error::Syntax { message, line, column } => Self::Syntax { message, line, column },
            yaml::Error::TooLarge(why) => Self::TooLarge(why),
        }
    }
}

impl From<Finding> for Problem {
    fn from(finding: Finding) -> Self {
        let (line, column) = finding.location.map_or((None, None), |place| (place.line, place.column));
        Self::Syntax {
            message: finding.observed,
            line: line.unwrap_or(1) as usize,
            column: column.unwrap_or(1) as usize,
        }
    }
}
