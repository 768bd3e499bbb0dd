//! Finding the quotes in a document.

use donegate_probe::{Error, Result, options::JsonPath, text};
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

pub struct Quote {
    pub name: String,
    /// The text as written, and then without markup or enclosing quotation marks.
    pub readings: Vec<String>,
    /// The file or URL that it cites.
    pub source: Option<String>,
    /// 0 where it is not known.
    pub line: usize,
}

pub fn quotes(path: &str, text: &str, claims: Option<&JsonPath>) -> Result<Vec<Quote>> {
    if claims.is_none() && !path.to_ascii_lowercase().ends_with(".json") {
        return Ok(block_quotes(text));
    }
    let document: Value = serde_json::from_str(&text::mend_surrogates(text))
        .map_err(|error| Error::Invalid(format!("it is not JSON: {error}")))?;
    let selected = claims.unwrap_or(&"$.claims[*]".into()).select(&document)?;
    let claims =
        selected.into_iter().flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    Ok(claims.enumerate().map(|(index, claim)| claim_quote(index + 1, claim)).collect())
}

fn claim_quote(number: usize, claim: &Value) -> Quote {
    let source = claim.get("source").filter(|source| !source.is_null());
    Quote {
        name: format!("claim {number}"),
        readings: Vec::from_iter(claim["quote"].as_str().map(Into::into)),
        source: source.map(|source| source.as_str().unwrap_or_default().into()),
        line: 0,
    }
}

fn block_quotes(text: &str) -> Vec<Quote> {
    let mut quotes = Vec::new();
    let mut previous = 0..0;
    let mut line = 1;
    for (event, range) in Parser::new(text).into_offset_iter() {
        if matches!(event, Event::Start(Tag::BlockQuote(_))) && range.start >= previous.end {
            line += text::position(&text[previous.start..], range.start - previous.start).0 - 1;
            previous = range.clone();
            quotes.extend(block_quote(&text[range], line));
        }
    }
    quotes
}

/// `None` for an alert, such as `> [!NOTE]`, which is the author's own aside.
fn block_quote(markdown: &str, line: usize) -> Option<Quote> {
    let lines = markdown.lines().map(|line| line.trim_start_matches(['>', ' ', '\t']));
    let mut lines: Vec<&str> = lines.filter(|line| !line.trim().is_empty()).collect();
    if let Some((kind, _)) = lines.first().and_then(|first| first.strip_prefix("[!")?.split_once(']')) {
        match &*kind.to_ascii_lowercase() {
            "quote" | "cite" => {
                lines.remove(0);
            }
            kind if kind.chars().all(char::is_alphabetic) => return None,
            _ => {}
        }
    }
    let credit = lines.last().filter(|_| lines.len() > 1).and_then(|last| attribution(last));
    if credit.is_some() {
        lines.pop();
    }
    let written = lines.join("\n");
    let rendered: String = Parser::new(&written)
        .map(|event| match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => text.into_string(),
            Event::SoftBreak | Event::HardBreak | Event::Start(Tag::Item) => "\n".into(),
            _ => String::new(),
        })
        .collect();
    let unquoted = [&written, &rendered]
        .map(|text| Some(text.trim().strip_prefix(['"', '“', '«'])?.strip_suffix(['"', '”', '»'])?.to_owned()));
    let readings = [written, rendered].into_iter().chain(unquoted.into_iter().flatten()).collect();
    Some(Quote { name: "quote".into(), readings, source: credit.and_then(citation), line })
}

/// A last line such as `— notes/a.txt`. It is short and starts as a name does, so that
/// the end of a sentence is not taken for one.
fn attribution(line: &str) -> Option<&str> {
    let credit = ["—", "―", "–", "--", "Source:"].iter().find_map(|mark| line.strip_prefix(mark))?.trim();
    let words = credit.split_whitespace().count();
    let is_name = words <= 8 && (words == 1 || !credit.starts_with(char::is_lowercase) || citation(credit).is_some());
    (is_name || credit.starts_with('[') && credit.ends_with(')')).then_some(credit)
}

/// The file or URL in an attribution. A person's name cites nothing.
fn citation(credit: &str) -> Option<String> {
    let link = Parser::new(credit).find_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) | Event::Code(dest_url) => Some(dest_url.into_string()),
        _ => None,
    });
    let is_file = |word: &&str| {
        word.rsplit_once('.')
            .is_some_and(|(_, extension)| extension.len() > 1 && extension.chars().all(|c| c.is_ascii_lowercase()))
    };
    let url = || {
        credit.split_whitespace().map(|word| word.trim_matches(['(', ')', ',', '.'])).find(|word| word.contains("://"))
    };
    let file = || credit.split(',').next().filter(|word| is_file(word) && (word.contains('/') || !word.contains(' ')));
    link.or_else(|| url().or_else(file).map(Into::into))
}
