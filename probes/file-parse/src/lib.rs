//! The `file-parse` probe.

mod csv;
mod format;
mod front_matter;
mod json;
mod schema;
mod stand_in;
mod toml;
mod values;
mod xpath;

use std::collections::BTreeMap;

use donegate_probe::{
    Capture, Error, Expect, Finding, Matcher, Result, files,
    options::{Glob, Many, Path, SchemaFile, XPath},
    text,
};
use format::{Format, Problem};
use heap as _;
use schema::Schema;
use schemars::JsonSchema;
use serde::Deserialize;
use values::Values;

/// Each file is there, parses, and holds what it should.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Options {
    /// Files or globs. Each must match a file.
    path: Many<Glob>,
    /// How many files there must be.
    #[serde(default = "one")]
    min_files: usize,
    /// Default: by the extension, in any letter case. `.md` is front matter.
    format: Option<Format>,
    /// A matcher for each JSONPath.
    #[serde(default)]
    expect: Expect,
    /// For XML, a matcher for each XPath 1.0 expression.
    #[serde(default)]
    #[schemars(extend("propertyNames" = { "format": "xpath" }))]
    xpath: BTreeMap<XPath, Matcher>,
    /// A JSON Schema file, in JSON or YAML, that the content meets.
    schema: Option<SchemaFile>,
    /// Text that the file has.
    #[serde(default)]
    contains: Many<String>,
    /// Text that the file does not have.
    #[serde(default)]
    lacks: Many<String>,
    /// A file that this one equals, byte for byte.
    same_as: Option<Path>,
    /// The smallest that the file may be. Above 0, a blank file fails too.
    #[serde(default = "one")]
    min_bytes: usize,
    /// What a repeated key in JSON or YAML does. Default: `reject`.
    #[serde(default)]
    duplicate_keys: DuplicateKeys,
    /// Nothing may be at `path`.
    #[serde(default)]
    absent: bool,
    /// The YAML document for `expect` and `schema`, counted from 0. Default: each one.
    document: Option<usize>,
    /// The CSV separator. Default: whichever of comma, semicolon, tab and bar fits.
    #[schemars(length(equal = 1))]
    delimiter: Option<String>,
    /// Names that the CSV header has.
    #[serde(default)]
    columns: Many<String>,
    /// How many CSV or JSON Lines records there must be. Default: 1, or 0 with `min_bytes = 0`.
    min_rows: Option<usize>,
    /// Values for later checks: a JSONPath for each name. `path` must then match one file.
    #[serde(default)]
    capture: Capture,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum DuplicateKeys {
    #[default]
    Reject,
    Allow,
}

fn one() -> usize {
    1
}

impl Options {
    /// Whether anything reads the parsed values. If not, none is built.
    fn needs_values(&self) -> bool {
        !self.expect.is_empty() || self.schema.is_some() || !self.capture.is_empty()
    }

    /// Whether the contract says what the file holds. If that is an error page, it wants one.
    fn names_content(&self) -> bool {
        !self.contains.is_empty()
            || self.expect.wants_a_value()
            || self.xpath.values().any(|matcher| !matcher.wants_absent())
    }

    #[cfg(test)]
    fn for_tests() -> Self {
        serde_json::from_str(r#"{ "path": "a", "expect": { "$": 1 } }"#).unwrap()
    }

    fn searches(&self) -> bool {
        !self.contains.is_empty() || !self.lacks.is_empty()
    }

    fn allows_duplicates(&self) -> bool {
        self.duplicate_keys == DuplicateKeys::Allow
    }

    fn check_rows(&self, rows: usize) -> Finding {
        let min = self.min_rows.unwrap_or(self.min_bytes.min(1));
        Finding::new("rows", rows >= min, format!("at least {}", text::count(min, "row")), rows.to_string())
    }
}

fn check(options: Options) -> Result<Vec<Finding>> {
    if options.absent {
        return options.path.iter().map(|pattern| check_absent(&options, pattern)).collect();
    }
    let schema = options.schema.as_deref().map(Schema::read).transpose()?;
    files::check_each(&options.path, options.min_files, |path| check_file(&options, schema.as_ref(), path))
}

fn check_absent(options: &Options, pattern: &str) -> Result<Finding> {
    if options.needs_values() || options.searches() || options.same_as.is_some() || !options.xpath.is_empty() {
        return Err(Error::Invalid("an absent file has no content to check; use two checks".into()));
    }
    let expected = format!("nothing at {pattern}");
    let everything = files::Filter { exclude: Vec::new(), skip_hidden: false, skip_ignored: false, files_only: false };
    Ok(match files::glob_filtered(pattern, &everything)?.as_slice() {
        [] => Finding::pass("absent", expected),
        found => Finding::fail("absent", expected, text::count(found.len(), "path")).in_file(&found[0]),
    })
}

fn check_file(options: &Options, schema: Option<&Schema>, path: &str) -> Result<Vec<Finding>> {
    let bytes = files::read(path)?;
    if bytes.len() < options.min_bytes {
        let expected = format!("at least {}", text::count(options.min_bytes, "byte"));
        let observed = if bytes.is_empty() { "an empty file".into() } else { text::count(bytes.len(), "byte") };
        return Ok(vec![Finding::fail("size", expected, observed)]);
    }
    if let Some(pointer) =
        text::lfs_pointer(&bytes).filter(|_| !options.contains.iter().any(|text| text.contains("lfs")))
    {
        return Ok(vec![Finding::fail("file", "the real file", pointer)]);
    }

    let mut findings = Vec::new();
    if let Some(original) = &options.same_as {
        findings.push(if original.trim_start_matches("./") == path {
            Finding::fail("same_as", "another file", "the file itself")
        } else {
            text::same_as(original, &files::read(original)?, &bytes)
        });
    }
    let Some(format) = Format::choose(options, path)? else {
        return Ok(findings);
    };
    let decoded = match format {
        Format::Xml => xml::decode(bytes),
        Format::Toml => toml::decode(bytes),
        _ => text::decode(bytes),
    };
    let text = match decoded {
        Ok(text) if options.min_bytes > 0 && text.trim_start().is_empty() => {
            return Ok(vec![Finding::fail("size", "content", "a blank file")]);
        }
        Ok(text) => text,
        Err(why) => return Ok(vec![Finding::fail("encoding", "text", why)]),
    };

    if let Some(page) = stand_in::error_page(path, format, &text).filter(|_| !options.names_content()) {
        return Ok(vec![Finding::fail(
            "file",
            "the real file",
            format!("{page}; if that is right, say so with `contains`"),
        )]);
    }

    match format.parse(&text, options) {
        Ok(parsed) => {
            findings.push(Finding::pass("syntax", format.name()));
            findings.extend(Values { options, schema, format, text: &text }.check(parsed)?);
            findings.extend(xpath::check(&text, &options.xpath)?);
        }
        Err(Problem::Syntax { message, line, column }) => {
            let message = message + &format::stray_blank(&text, line).unwrap_or_default();
            findings.push(Finding::fail("syntax", format.name(), message).at(path, line, column));
        }
        Err(Problem::TooLarge(why)) => return Err(Error::TooLarge(format!("{path}: {why}"))),
    }
    findings.extend(text::presence(path, &text, &options.contains, &options.lacks));
    Ok(findings)
}

donegate_probe::probe!(check);
