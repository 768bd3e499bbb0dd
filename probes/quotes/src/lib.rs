//! The `quotes` probe.

mod document;
mod fold;
mod nearest;
mod source;

use document::Quote;
use donegate_probe::{
    Finding, Result, files,
    options::{Glob, JsonPath, Log, Many},
    text,
};
use fold::Fold;
use schemars::JsonSchema;
use serde::Deserialize;
use source::Source;

/// Every quote in a document is in something that was read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("anyOf" = [{ "required": ["sources"] }, { "required": ["log"] }]))]
struct Options {
    /// Markdown with block quotes, or JSON with claims: files or globs.
    path: Many<Glob>,
    /// For JSON, a JSONPath to objects with a `quote` and perhaps a `source`. Default: `$.claims[*]`.
    claims: Option<JsonPath>,
    /// Files or globs that the quotes may come from.
    #[serde(default)]
    sources: Many<Glob>,
    /// An agent's log, whose successful tool results the quotes may come from.
    log: Option<Log>,
    /// How many quotes each document must have.
    #[serde(default = "one")]
    min_quotes: usize,
    /// The fewest characters in a quote. A shorter one is found anywhere, and proves nothing.
    #[serde(default = "ten")]
    min_length: usize,
    /// `typography` makes curly quotes, dashes, ellipses and spaces equal their plain forms. Default: `none`.
    #[serde(default)]
    fold: Fold,
}

fn one() -> usize {
    1
}

fn ten() -> usize {
    10
}

fn check(options: Options) -> Result<Vec<Finding>> {
    let mut documents = Vec::new();
    for pattern in options.path.iter() {
        for path in files::glob(pattern)? {
            documents.push((files::read_text(&path)?, path));
        }
    }
    let sources = source::gather(&options, &documents)?;
    files::check_each(&options.path, 1, |path| {
        let text = documents.iter().find(|(_, known)| known == path).map_or("", |(text, _)| text);
        let quotes = document::quotes(path, text, options.claims.as_ref())?;
        let mut findings: Vec<Finding> = quotes.iter().filter_map(|quote| miss(&options, quote, &sources)).collect();
        let expected = format!("at least {}", text::count(options.min_quotes, "quote"));
        let observed = format!("{}, of which {} are in a source", quotes.len(), quotes.len() - findings.len());
        findings.insert(0, Finding::new("quotes", quotes.len() >= options.min_quotes, expected, observed));
        Ok(findings)
    })
}

fn miss(options: &Options, quote: &Quote, sources: &[Source]) -> Option<Finding> {
    let fail =
        |expected: String, observed: String| Some(Finding::fail(&quote.name, expected, observed).at("", quote.line, 0));
    let mut readings: Vec<String> = quote.readings.iter().map(|reading| options.fold.apply(reading.trim())).collect();
    let written = readings.first().cloned().unwrap_or_default();
    readings.retain(|reading| reading.chars().count() >= options.min_length.max(1));
    if readings.is_empty() {
        return fail(format!("a quote of at least {} characters", options.min_length), format!("{written:?}"));
    }

    let cited: Vec<&Source> =
        sources.iter().filter(|source| quote.source.as_deref().is_none_or(|name| source.is(name))).collect();
    let has_quote = |source: &Source| readings.iter().any(|reading| source.text.contains(reading));
    if cited.iter().any(|source| has_quote(source)) {
        return None;
    }
    let place = quote.source.as_ref().map_or_else(|| "a source".into(), |name| format!("{name:?}"));
    let observed = if let Some(other) = sources.iter().find(|source| has_quote(source)) {
        format!("it is in {} instead", other.name)
    } else if cited.is_empty() {
        "no such source was read".into()
    } else if let Some((source, passage)) = nearest::passage(&written, &cited) {
        format!("not found; the nearest passage is {passage:?} in {}", source.name)
    } else {
        "not found, nor anything like it".into()
    };
    fail(format!("{:?} in {place}", text::excerpt(&written, 300)), observed)
}

donegate_probe::probe!(check);
