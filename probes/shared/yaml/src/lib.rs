//! Reads YAML 1.2 into JSON values, for `file-parse` and `tool-log`.

mod scalar;

use std::collections::{HashMap, HashSet};

use granit_parser::{Event, Marker, Parser, ScalarStyle, Span, StrInput, StructureStyle, options};
use serde_json::{Map, Value};

/// Nesting that the recursive readers of a tree have stack for.
const MAX_DEPTH: usize = 512;
/// How many bytes of values anchors and aliases may copy.
const MAX_COPIED: usize = 128 << 20;

#[derive(Debug)]
pub enum Error {
    Syntax { message: String, line: usize, column: usize },
    TooLarge(String),
}

/// Every document in the text.
pub fn parse(text: &str, allow_duplicates: bool) -> Result<Vec<Value>, Error> {
    let mut reader = Reader {
        text,
        events: events(text),
        in_block: false,
        in_flow: false,
        anchors: HashMap::new(),
        size: 0,
        copied: 0,
        allow_duplicates,
    };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(documents),
            (Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. }, _) => {
                reader.anchors.clear()
            }
            (event, span) => documents.push(reader.node(event, span, 0)?),
        }
    }
}

/// Like libyaml and PyYAML, it takes a bracket or a quoted line that is indented too little.
fn events(text: &str) -> Parser<'_, StrInput<'_>> {
    Parser::new_from_str_with_options(text, options! { block_nesting_limit: 2 * MAX_DEPTH })
}

struct Reader<'a> {
    text: &'a str,
    events: Parser<'a, StrInput<'a>>,
    /// Whether a collection of that style is around the current node.
    in_block: bool,
    in_flow: bool,
    /// Each anchored value with its size.
    anchors: HashMap<usize, (Value, usize)>,
    /// Roughly the bytes that the values so far take.
    size: usize,
    copied: usize,
    allow_duplicates: bool,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Error> {
        let next = self.events.next_event().unwrap_or(Ok((Event::stream_end(), Span::default())));
        next.map_err(|error| syntax(error.info(), *error.marker()))
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Value, Error> {
        if depth > MAX_DEPTH {
            return Err(Error::TooLarge(format!("it nests more than {MAX_DEPTH} deep")));
        }
        let before = self.size;
        self.size += 64;
        let (value, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                self.check_margin(style, span)?;
                self.size += value.len();
                (scalar::resolve(&value, style, tag.as_deref()), anchor_id)
            }
            Event::SequenceStart { style, anchor_id, .. } => {
                (self.within(style, |reader| reader.sequence(depth))?, anchor_id)
            }
            Event::MappingStart { style, anchor_id, .. } => {
                (self.within(style, |reader| reader.mapping(depth))?, anchor_id)
            }
            Event::Alias { anchor_id: anchor, .. } => {
                let size = self.anchors.get(&anchor).map_or(0, |(_, size)| *size);
                self.size += size;
                self.copy(size)?;
                let value = self.anchors.get(&anchor).map(|(value, _)| value.clone());
                return value
                    .ok_or_else(|| syntax("an alias of no finished anchor in its document".into(), span.start));
            }
            _ => return Err(syntax("the document ends early".into(), span.start)),
        };
        if anchor != 0 {
            self.copy(self.size - before)?;
            self.anchors.insert(anchor, (value.clone(), self.size - before));
        }
        Ok(value)
    }

    fn within<T>(&mut self, style: StructureStyle, read: impl FnOnce(&mut Self) -> T) -> T {
        let was_in_block = self.in_block;
        let was_in_flow = self.in_flow;
        self.in_block |= style == StructureStyle::Block;
        self.in_flow |= style == StructureStyle::Flow;
        let value = read(self);
        self.in_block = was_in_block;
        self.in_flow = was_in_flow;
        value
    }

    /// A nested value at the margin is more likely a bracket or a quote that was left open, and
    /// has swallowed the next key.
    fn check_margin(&self, style: ScalarStyle, span: Span) -> Result<(), Error> {
        let is_quoted = matches!(style, ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. });
        let Some(range) =
            span.byte_range().filter(|range| self.in_block && (self.in_flow || is_quoted) && !range.is_empty())
        else {
            return Ok(());
        };
        let goes_on_at_margin =
            self.text[range.clone()].lines().skip(1).any(|line| line.len() > 1 && !line.starts_with(' '));
        let before = self.text[..range.start].trim_end_matches('\t');
        if goes_on_at_margin || self.in_flow && before.ends_with('\n') {
            return Err(syntax(
                "this value is not indented; indent it with spaces, or close the bracket or quote above".into(),
                span.start,
            ));
        }
        Ok(())
    }

    fn copy(&mut self, size: usize) -> Result<(), Error> {
        self.copied += size;
        if self.copied > MAX_COPIED {
            Err(Error::TooLarge(format!("its aliases expand to over {} MiB", MAX_COPIED >> 20)))
        } else {
            Ok(())
        }
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, Error> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(items.into()),
                (event, span) => items.push(self.node(event, span, depth + 1)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, Error> {
        let (mut table, mut merged) = (Map::new(), Vec::new());
        let mut seen = HashSet::new();
        loop {
            let (event, span) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break;
            }
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = self.node(event, span, depth + 1)?;
            let (event, value_span) = self.next()?;
            match self.node(event, value_span, depth + 1)? {
                Value::Array(tables) if is_merge => merged.extend(tables),
                value @ Value::Object(_) if is_merge => merged.push(value),
                // `1` and `"1"` are two keys, though JSON can hold only one.
                _ if !self.allow_duplicates && !seen.insert(key.to_string()) => {
                    return Err(syntax(format!("duplicate key {key}"), span.start));
                }
                value => {
                    table.insert(key.as_str().map_or_else(|| key.to_string(), Into::into), value);
                }
            }
        }
        // Merge keys left the standard with 1.1, but the tools that people use kept them.
        for source in merged {
            let Value::Object(source) = source else { continue };
            for (key, value) in source {
                table.entry(key).or_insert(value);
            }
        }
        Ok(table.into())
    }
}

fn syntax(message: String, at: Marker) -> Error {
    Error::Syntax { message, line: at.line(), column: at.col() + 1 }
}

/// The line and column of the value at these steps into a document.
pub fn locate(text: &str, document: usize, steps: &[String]) -> Option<(usize, usize)> {
    let mut events = events(text).map_while(Result::ok);
    events.by_ref().filter(|(event, _)| matches!(event, Event::DocumentStart { .. })).nth(document)?;
    let mut here = events.next()?;
    for step in steps {
        match here.0 {
            Event::SequenceStart { .. } => {
                here = events.next()?;
                for _ in 0..step.parse().ok()? {
                    here = next_sibling(&here.0, &mut events)?;
                }
            }
            Event::MappingStart { .. } => {
                here = events.next()?;
                while here.0.scalar().is_none_or(|(key, _)| key != step) {
                    let value = next_sibling(&here.0, &mut events)?;
                    here = next_sibling(&value.0, &mut events)?;
                }
                here = events.next()?;
            }
            _ => break,
        }
    }
    Some((here.1.start.line(), here.1.start.col() + 1))
}

fn next_sibling<'a>(
    first: &Event<'a>,
    events: &mut impl Iterator<Item = (Event<'a>, Span)>,
) -> Option<(Event<'a>, Span)> {
    let nesting = |event: &Event<'_>| match event {
        Event::SequenceStart { .. } | Event::MappingStart { .. } => 1,
        Event::SequenceEnd { .. } | Event::MappingEnd { .. } => -1,
        _ => 0,
    };
    let mut depth = nesting(first);
    while depth > 0 {
        depth += nesting(&events.next()?.0);
    }
    events.next().filter(|_| depth == 0)
}
