//! The `quotes` probe.

mod document;
mod finder;
mod fold;
mod nearest;
mod source;

use std::collections::{BTreeMap, HashMap};

use document::Quote;
use donegate_probe::{
    Finding, Result, files,
    options::{Glob, JsonPath, Log, Many},
    text,
};
use finder::Finder;
use fold::Fold;
use heap as _;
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

/// Each search for a nearest passage reads every source.
const NEAREST_SHOWN: usize = 5;

fn check(options: Options) -> Result<Vec<Finding>> {
    let mut documents = BTreeMap::new();
    for pattern in options.path.iter() {
        for path in files::glob(pattern)? {
            documents.insert(path.clone(), files::read_text(&path)?);
        }
    }
    let sources = source::gather(&options, &documents)?;
    let quotes: BTreeMap<&str, _> =
        documents.iter().map(|(path, text)| (&**path, quotes_in(&options, path, text))).collect();

    let readings = quotes.values().flatten().flatten().flat_map(|quote| &quote.readings);
    let finder = Finder::new(readings.map(String::as_str).filter(|reading| options.is_long_enough(reading)))?;
    let mut judge = Judge { options: &options, sources: &sources, holders: HashMap::new(), misses: 0 };
    for source in &sources {
        for reading in finder.found_in(&source.text) {
            judge.holders.entry(reading).or_default().push(source);
        }
    }

    files::check_each(&options.path, 1, |path| {
        let quotes = quotes.get(path).map_or(Ok(&[][..]), |quotes| quotes.as_deref().map_err(Clone::clone))?;
        let mut findings: Vec<Finding> = quotes.iter().filter_map(|quote| judge.miss(quote)).collect();
        let expected = format!("at least {}", text::count(options.min_quotes, "quote"));
        let observed = format!("{}, of which {} are in a source", quotes.len(), quotes.len() - findings.len());
        findings.insert(0, Finding::new("quotes", quotes.len() >= options.min_quotes, expected, observed));
        Ok(findings)
    })
}

/// With their readings folded.
fn quotes_in(options: &Options, path: &str, text: &str) -> Result<Vec<Quote>> {
    let mut quotes = document::quotes(path, text, options.claims.as_ref())?;
    for reading in quotes.iter_mut().flat_map(|quote| &mut quote.readings) {
        *reading = options.fold.apply(reading.trim());
    }
    Ok(quotes)
}

impl Options {
    fn is_long_enough(&self, reading: &str) -> bool {
        reading.chars().count() >= self.min_length.max(1)
    }
}

struct Judge<'a> {
    options: &'a Options,
    sources: &'a [Source],
    /// For each reading of a quote, the sources that have it.
    holders: HashMap<&'a str, Vec<&'a Source>>,
    misses: usize,
}

impl Judge<'_> {
    fn miss(&mut self, quote: &Quote) -> Option<Finding> {
        let fail = |expected: String, observed: String| {
            Some(Finding::fail(&quote.name, expected, observed).at("", quote.line, 0))
        };
        let written = quote.readings.first().map_or("", String::as_str);
        if !quote.readings.iter().any(|reading| self.options.is_long_enough(reading)) {
            return fail(format!("a quote of at least {} characters", self.options.min_length), format!("{written:?}"));
        }
        let is_cited = |source: &&Source| quote.source.as_deref().is_none_or(|name| source.is(name));
        let mut holders = quote.readings.iter().filter_map(|reading| self.holders.get(&**reading)).flatten();
        if holders.clone().any(is_cited) {
            return None;
        }

        self.misses += 1;
        let observed = match holders.next() {
            Some(other) => format!("it is in {} instead", other.name),
            None if self.misses > NEAREST_SHOWN => "not found".into(),
            None => not_found(written, &Vec::from_iter(self.sources.iter().filter(is_cited))),
        };
        let place = quote.source.as_ref().map_or_else(|| "a source".into(), |name| format!("{name:?}"));
        fail(format!("{:?} in {place}", text::excerpt(written, 300)), observed)
    }
}

fn not_found(quote: &str, cited: &[&Source]) -> String {
    match nearest::passage(quote, cited) {
        Some((source, passage)) => format!("not found; the nearest passage is {passage:?} in {}", source.name),
        None if cited.is_empty() => "no such source was read".into(),
        None => "not found, nor anything like it".into(),
    }
}

donegate_probe::probe!(check);
