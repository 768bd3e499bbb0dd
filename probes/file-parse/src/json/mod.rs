//! JSON, JSON with comments, and JSON Lines.

mod scan;

use std::collections::BTreeMap;

use jsonc_parser::{Scanner, ScannerOptions, tokens::Token};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Deserializer, Value, value::RawValue};

use self::scan::{Flaw, MAX_DEPTH, scan};
use crate::{
    Options,
    format::{Parsed, Problem},
};

/// Checks the text, and builds its value only where something reads it.
pub fn parse(text: &str, options: &Options) -> Result<Option<Value>, Problem> {
    scan(text, options.allows_duplicates()).map_err(|flaw| describe(text, flaw))?;
    if !options.needs_values() {
        return Ok(None);
    }
    let read = |text: &str| {
        let mut reader = Deserializer::from_str(text);
        reader.disable_recursion_limit();
        Value::deserialize(&mut reader)
    };
    let value = read(text).or_else(|_| read(&donegate_probe::text::mend_surrogates(text)));
    value.map(Some).map_err(|error| explain(text, &error))
}

pub fn parse_with_hint(text: &str, options: &Options) -> Result<Option<Value>, Problem> {
    parse(text, options).map_err(|mut problem| {
        let is_json = |text: &str| serde_json::from_str::<IgnoredAny>(text).is_ok();
        if let Problem::Syntax { message, .. } = &mut problem
            && !is_json(text)
        {
            if message.starts_with("trailing characters") && lines(text).all(|(_, line)| is_json(line)) {
                *message += "; for one value on each line, set format = \"jsonl\"";
            } else if !message.starts_with("EOF") && strip_comments(text).is_ok_and(|stripped| is_json(&stripped)) {
                *message += "; for comments and trailing commas, set format = \"jsonc\"";
            }
        }
        problem
    })
}

/// An error of syntax comes first, wherever it is, and serde_json has the words for it.
fn describe(text: &str, flaw: Flaw) -> Problem {
    match (serde_json::from_str::<IgnoredAny>(text), flaw) {
        (Err(error), _) => explain(text, &error),
        (_, Flaw::Syntax) => Problem::at(text, 0, "not JSON"),
        (_, Flaw::TooDeep) => Problem::TooLarge(format!("it nests more than {MAX_DEPTH} deep")),
        (_, Flaw::Repeated { key, offset }) => Problem::at(text, offset, format!("duplicate key {key:?}")),
    }
}

fn explain(text: &str, error: &serde_json::Error) -> Problem {
    let message = error.to_string();
    let start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let offset = text.floor_char_boundary(start + error.column().saturating_sub(1));
    let message = message.split(" at line ").next().unwrap_or_default();
    match text[offset..].lines().next().filter(|_| !error.is_eof()) {
        Some(found) => {
            Problem::at(text, offset, format!("{message}, found {:?}", donegate_probe::text::excerpt(found, 20)))
        }
        None => Problem::at(text, offset, message),
    }
}

/// Blanks comments and trailing commas, and leaves every offset as it was.
pub fn strip_comments(text: &str) -> Result<String, Problem> {
    let mut plain = text.as_bytes().to_vec();
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let (mut comma, mut after_value) = (None, false);
    while let Some(token) =
        scanner.scan().map_err(|error| Problem::at(text, error.range().start, error.kind().to_string()))?
    {
        let range = scanner.token_start()..scanner.token_end();
        if matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
            plain[range].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
            continue;
        }
        if let (Token::CloseBrace | Token::CloseBracket, Some(comma)) = (&token, comma) {
            plain[comma] = b' ';
        }
        comma = (token == Token::Comma && after_value).then_some(range.start);
        after_value = !matches!(token, Token::OpenBrace | Token::OpenBracket | Token::Comma | Token::Colon);
    }
    Ok(String::from_utf8_lossy(&plain).into_owned())
}

/// The lines that are not blank, each with its index.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.lines().enumerate().filter(|(_, line)| !line.trim_ascii().is_empty())
}

pub fn parse_lines(text: &str, options: &Options) -> Result<Parsed<'static>, Problem> {
    let (mut rows, mut values) = (0, Vec::new());
    for (index, line) in lines(text) {
        values.extend(parse(line, options).map_err(|problem| problem.below(index))?);
        rows += 1;
    }
    Ok(Parsed { documents: vec![values.into()], findings: vec![options.check_rows(rows)], ..Parsed::default() })
}

/// The byte offset of the value at these steps.
pub fn locate(text: &str, steps: &[String]) -> Option<usize> {
    Some(descend(text, steps)?.as_ptr().addr() - text.as_ptr().addr())
}

pub fn locate_in_lines(text: &str, steps: &[String]) -> Option<usize> {
    let (row, steps) = steps.split_first()?;
    let (_, line) = lines(text).nth(row.parse().ok()?)?;
    Some(descend(line, steps)?.as_ptr().addr() - text.as_ptr().addr())
}

fn descend<'a>(text: &'a str, steps: &[String]) -> Option<&'a str> {
    steps.iter().try_fold(text.trim_start(), |value, step| {
        let child: Option<&RawValue> = if value.starts_with('[') {
            serde_json::from_str::<Vec<_>>(value).ok()?.into_iter().nth(step.parse().ok()?)
        } else {
            serde_json::from_str::<BTreeMap<String, _>>(value).ok()?.remove(step)
        };
        child.map(RawValue::get)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scan_never_panics_and_finds_no_repeat_where_there_is_none() {
        let options = Options::for_tests();
        let seeds = [
            r#"{"a": [1, {"b\"": "\\", "\u0061": "é:\ud83d"}], /* c */ "d": {"a": null,},}"#,
            r#"{"a":{"b":"12345678\"9"},"c":[[]]}"#,
        ];
        let mut valid = 0;
        for text in fuzz::texts(&seeds, &["\"a\":1,", "}", "]", ":", ",", "//", "/*", "\\u"], 30_000) {
            let _ = parse_lines(&text, &options);
            let _ = parse_with_hint(&text, &options);
            locate(&text, &["a".into(), "1".into()]);
            let Ok(plain) = strip_comments(&text) else { continue };
            assert_eq!(plain.len(), text.len());
            assert_eq!(scan(&plain, true).is_ok(), serde_json::from_str::<IgnoredAny>(&plain).is_ok(), "{text}");
            if let Ok(Some(value)) = parse(&plain, &options) {
                assert_eq!(scan(&value.to_string(), false), Ok(()), "{text}");
                valid += 1;
            }
        }
        assert!(valid > 3000, "{valid}");
    }
}
