//! CSV, as a list of tables keyed by the header.
//!
//! The `csv` crate has no strict mode: it takes a quote that never closes, and
//! so joins rows in silence. That is the damage we look for, hence this reader.

use std::{borrow::Cow, collections::HashSet};

use donegate_probe::{Finding, Typing, text::count};
use serde_json::Value;

use crate::{
    Options,
    format::{Parsed, Problem},
};

/// On a tie, the later wins: a comma is the likeliest to be part of a value.
const DELIMITERS: [u8; 4] = *b"|,;\t";
/// Rows that settle the delimiter.
const SAMPLE: usize = 50;

/// A table that is known to be sound. Its records are built only as they are asked for, since all
/// at once they would take thirty times the text's memory.
pub struct Table<'a> {
    header: Vec<String>,
    pub rows: usize,
    /// At the first of them.
    reader: Reader<'a>,
}

impl Table<'_> {
    pub fn records(&self) -> impl Iterator<Item = Value> {
        let mut reader = self.reader.clone();
        std::iter::from_fn(move || {
            reader.next_row().ok()??;
            Some(Value::from_iter(self.header.iter().cloned().zip(reader.fields.iter().map(Field::value))))
        })
    }
}

pub fn parse<'a>(text: &'a str, options: &Options) -> Result<Parsed<'a>, Problem> {
    let mut reader = Reader::open(text, options)?;
    let start = reader.next_row()?.unwrap_or_default();
    let header: Vec<String> = reader.fields.iter().map(|name| name.value().trim().into()).collect();
    reader.is_padded = reader.fields.len() > 1 && reader.fields[1..].iter().all(|name| name.raw.starts_with(' '));
    if header.len() > 2 && header[1..].iter().all(String::is_empty) {
        return Err(Problem::at(text, start, TITLE));
    }
    if header.first().is_some_and(|name| {
        ["<!doctype", "<html", "<?xml"].iter().any(|tag| name.to_ascii_lowercase().starts_with(tag))
    }) {
        return Err(Problem::at(text, start, "it is an HTML or XML page"));
    }
    let mut names = HashSet::new();
    if options.needs_values()
        && !options.allows_duplicates()
        && let Some(name) = header.iter().find(|name| !name.is_empty() && !names.insert(*name))
    {
        return Err(Problem::at(text, start, format!("duplicate column {name:?}")));
    }

    let at_first_row = reader.clone();
    let mut rows = 0;
    while let Some(start) = reader.next_row()? {
        if reader.fields.len() != header.len() {
            let hint = if header.len() == 1 && rows == 0 { format!("; {TITLE}") } else { String::new() };
            let fields = count(reader.fields.len(), "field");
            return Err(Problem::at(
                text,
                start,
                format!("this row has {fields}, and the header has {}{hint}", header.len()),
            ));
        }
        rows += 1;
    }

    let mut findings = vec![options.check_rows(rows)];
    findings.extend(options.columns.iter().map(|name| {
        if header.contains(name) {
            Finding::pass("columns", format!("{name:?}"))
        } else {
            Finding::fail("columns", format!("{name:?}"), format!("{header:?}")).at_offset("", text, start)
        }
    }));
    let table = Table { header, rows, reader: at_first_row };
    Ok(Parsed { table: Some(table), findings, typing: Typing::Text, ..Parsed::default() })
}

const TITLE: &str = "the first row looks like a title; the header must come first";

/// The byte offset of the row, or the field, at these steps.
pub fn locate(text: &str, options: &Options, steps: &[String]) -> Option<usize> {
    let mut reader = Reader::open(text, options).ok()?;
    reader.next_row().ok()?;
    let column = reader.fields.iter().position(|name| Some(name.value().trim()) == steps.get(1).map(String::as_str));
    for _ in 0..=steps.first()?.parse::<usize>().ok()? {
        reader.next_row().ok()?;
    }
    Some(reader.fields.get(column.unwrap_or(0))?.raw.as_ptr().addr() - text.as_ptr().addr())
}

#[derive(Clone)]
struct Field<'a> {
    /// With its quotes still on.
    raw: &'a str,
    /// How a quote is written within them, if it has them.
    escape: Option<&'static str>,
}

impl Field<'_> {
    fn value(&self) -> Cow<'_, str> {
        let Some(escape) = self.escape else {
            return self.raw.into();
        };
        let quoted = self.raw.trim_matches(' ');
        quoted[1..quoted.len() - 1].replace(escape, "\"").replace("\r\n", "\n").into()
    }
}

#[derive(Clone)]
struct Reader<'a> {
    text: &'a str,
    at: usize,
    delimiter: u8,
    /// The header has a space after each delimiter, so those in the rows are no part of a value.
    is_padded: bool,
    /// Of the current row.
    fields: Vec<Field<'a>>,
}

impl<'a> Reader<'a> {
    fn open(text: &'a str, options: &Options) -> Result<Self, Problem> {
        let (declared, at) = match text.as_bytes() {
            // Excel's way to name the delimiter.
            [b's', b'e', b'p', b'=', delimiter @ ..=0x7F, b'\r' | b'\n', ..] => (Some(*delimiter), 6),
            _ => (None, 0),
        };
        let with = |delimiter| Self { text, at, delimiter, is_padded: false, fields: Vec::new() };
        match options.delimiter.as_deref().map(str::as_bytes) {
            Some(&[delimiter]) if !b"\"\r\n".contains(&delimiter) => return Ok(with(delimiter)),
            Some(_) => {
                return Err(Problem::at(text, 0, "`delimiter` must be one ASCII character, and no quote or line end"));
            }
            None => {}
        }
        if let Some(delimiter) = declared {
            return Ok(with(delimiter));
        }
        let samples = DELIMITERS.map(|delimiter| (delimiter, with(delimiter).widths()));
        let is_even = |widths: &[usize]| widths.iter().all(|width| *width == widths[0]);
        let splitting = samples.iter().filter(|(_, widths)| widths.first().is_some_and(|&width| width > 1));
        if let Some((delimiter, _)) = splitting.max_by_key(|(_, widths)| (is_even(widths), widths[0])) {
            return Ok(with(*delimiter));
        }
        if samples.iter().any(|(_, widths)| widths.len() > 2 && widths[1] > 1 && is_even(&widths[1..])) {
            Err(Problem::at(text, at, format!("{TITLE}. If the file has one column, set `delimiter`")))
        } else {
            Ok(with(b','))
        }
    }

    /// The number of fields in each of the first rows; 0 for one that is broken.
    fn widths(mut self) -> Vec<usize> {
        let mut widths = Vec::new();
        while widths.len() < SAMPLE && widths.last() != Some(&0) {
            match self.next_row() {
                Ok(Some(_)) => widths.push(self.fields.len()),
                Ok(None) => break,
                Err(_) => widths.push(0),
            }
        }
        widths
    }

    /// Reads the next row that is not blank, and gives its offset.
    fn next_row(&mut self) -> Result<Option<usize>, Problem> {
        while self.at < self.text.len() {
            let start = self.at;
            self.fields.clear();
            while self.next_field()? {}
            if self.fields.iter().any(|field| !field.raw.trim_ascii().is_empty()) {
                return Ok(Some(start));
            }
        }
        self.fields.clear();
        Ok(None)
    }

    /// Reads a field, and tells whether the row has another.
    fn next_field(&mut self) -> Result<bool, Problem> {
        let bytes = self.text.as_bytes();
        let first = self.past_spaces(self.at);
        let start = if self.is_padded { first } else { self.at };
        let quoted = if bytes.get(first) == Some(&b'"') { self.quoted(first)? } else { None };
        let (mut end, escape) = quoted.map_or((start, None), |(end, escape)| (end, Some(escape)));
        while !self.ends_field(end) {
            end += 1;
        }
        self.fields.push(Field { raw: &self.text[start..end], escape });
        self.at = end + 1;
        Ok(bytes.get(end) == Some(&self.delimiter))
    }

    /// Where a field that opens with a quote ends, and its escape. `None` if that quote is only text.
    fn quoted(&self, start: usize) -> Result<Option<(usize, &'static str)>, Problem> {
        let bytes = self.text.as_bytes();
        let next_quote = |from: usize| memchr::memchr(b'"', &bytes[from..]).map(|offset| from + offset + 1);
        let mut end = Some(start);
        while let Some(quote) = end.filter(|&end| bytes.get(end) == Some(&b'"')) {
            end = next_quote(quote + 1);
        }
        if let Some(end) = end.filter(|&end| self.ends_field(self.past_spaces(end))) {
            return Ok(Some((end, "\"\"")));
        }
        // Spark and MySQL put a backslash before a quote.
        let mut unescaped = next_quote(start + 1);
        while let Some(after) = unescaped.filter(|&after| bytes[after - 2] == b'\\') {
            unescaped = next_quote(after);
        }
        if let Some(end) = unescaped.filter(|&end| self.ends_field(end)) {
            return Ok(Some((end, "\\\"")));
        }
        match end {
            // Most writers of TSV never quote, and after a space a quote need not open a field.
            _ if start > self.at && !self.is_padded => Ok(None),
            Some(end) if self.delimiter == b'\t' && !self.text[start..end].contains('\n') => Ok(None),
            Some(_) => Err(Problem::at(
                self.text,
                start,
                "text follows the end of this quoted field; close it, or double the quotes inside it",
            )),
            None => Err(Problem::at(self.text, start, "this quote never closes")),
        }
    }

    fn past_spaces(&self, at: usize) -> usize {
        let spaces = self.text.as_bytes().iter().skip(at).take_while(|&&byte| byte == b' ' && self.delimiter != b' ');
        at + spaces.count()
    }

    fn ends_field(&self, at: usize) -> bool {
        self.text.as_bytes().get(at).is_none_or(|&byte| byte == self.delimiter || byte == b'\n' || byte == b'\r')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_never_panics_and_what_parses_is_rectangular() {
        let options = Options::for_tests();
        let seeds =
            ["a,b\n1,\"x,\"\"y\"\"\nz\"\r\n", "a, b\né, \"c\\\"d\" \n", "sep=;\na;b\n1;2\n", "a\tb\n\"x\" y\t2\n"];
        let mut valid = 0;
        for text in fuzz::texts(&seeds, &[",", ";", " ", "\"\"", "\\\"", "sep=", "|"], 30_000) {
            locate(&text, &options, &["0".into(), "b".into()]);
            let Ok(Parsed { table: Some(table), .. }) = parse(&text, &options) else { continue };
            assert_eq!(table.records().count(), table.rows, "{text:?}");
            let widths: HashSet<_> = table.records().map(|row| row.as_object().unwrap().len()).collect();
            assert!(widths.len() <= 1, "{text:?}");
            valid += 1;
        }
        assert!(valid > 3000, "{valid}");
    }
}
