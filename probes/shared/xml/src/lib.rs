//! Reads XML for `file-parse`, `svg-parse` and `http-head`. External entities are never loaded.

mod value;

use std::collections::HashMap;

use donegate_probe::{Error, Finding, Result, text};
use roxmltree::{Document, Node, ParsingOptions};
pub use value::Names;

/// Nesting that the recursive readers of a tree have stack for.
const MAX_DEPTH: usize = 512;
/// How much text entities may add to a document.
const MAX_EXPANSION: u64 = 32 << 20;

/// Decodes by the byte order mark, else by the declaration, else as UTF-8.
pub fn decode(bytes: Vec<u8>) -> std::result::Result<String, String> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]).into_owned();
    let declaration = start.strip_prefix("<?xml").and_then(|rest| rest.split("?>").next());
    let label = declaration.and_then(|rest| rest.split_once("encoding")?.1.split(['"', '\'']).nth(1));
    text::decode_labelled(bytes, label.unwrap_or("utf-8"))
}

/// The document, or the finding that says why it is not well-formed.
pub fn parse(text: &str) -> Result<std::result::Result<Document<'_>, Finding>> {
    if expansion(text) > MAX_EXPANSION {
        return Err(Error::TooLarge(format!("its entities expand to over {} MiB", MAX_EXPANSION >> 20)));
    }
    let document = match Document::parse_with_options(text, ParsingOptions { allow_dtd: true, ..Default::default() }) {
        Ok(document) => document,
        Err(error) => return Ok(Err(explain(&error, text))),
    };
    let mut open = Vec::new();
    for element in document.descendants().filter(Node::is_element) {
        let parent = element.parent().map(|parent| parent.id());
        while open.last().is_some_and(|&last| Some(last) != parent) {
            open.pop();
        }
        open.push(element.id());
        if open.len() > MAX_DEPTH {
            return Err(Error::TooLarge(format!("elements nest more than {MAX_DEPTH} deep")));
        }
    }
    Ok(Ok(document))
}

fn explain(error: &roxmltree::Error, text: &str) -> Finding {
    use roxmltree::Error::{UnclosedRootNode, UnexpectedEndOfStream, UnknownEntityReference};
    let (line, column) = match error {
        UnclosedRootNode | UnexpectedEndOfStream => text::position(text, text.trim_end().len()),
        _ => (error.pos().row as usize, error.pos().col as usize),
    };
    if let Some(why) = text::code_fence(text).or_else(|| text::lfs_pointer(text.as_bytes())) {
        return Finding::fail("syntax", "well-formed XML", why).at("", 1, 1);
    }
    let hint = match error {
        UnknownEntityReference(name, _) => match HTML_ENTITIES.iter().find(|(known, _)| known == name) {
            Some((_, code)) => format!("; XML has no &{name};, so write &#{code};"),
            None => "; write the character itself, or its number as in &#160;".into(),
        },
        _ => String::new(),
    };
    Finding::fail("syntax", "well-formed XML", format!("{error}{hint}")).at("", line, column)
}

/// The ones that most often stray into XML.
const HTML_ENTITIES: [(&str, u32); 8] = [
    ("nbsp", 160),
    ("copy", 169),
    ("reg", 174),
    ("times", 215),
    ("ndash", 8211),
    ("mdash", 8212),
    ("hellip", 8230),
    ("rarr", 8594),
];

/// Estimates what entities add. The parser bounds their nesting, but not one
/// long entity that is used very often.
fn expansion(text: &str) -> u64 {
    let mut values = HashMap::new();
    for declaration in text.split("<!ENTITY").skip(1) {
        let name = declaration.split_whitespace().next().unwrap_or_default();
        let value = declaration.find(['"', '\'']).and_then(|start| {
            let (quote, rest) = declaration[start..].split_at(1);
            rest.split(quote).next()
        });
        values.entry(name).or_insert(value.unwrap_or_default());
    }
    if values.is_empty() {
        return 0;
    }
    let added = |text: &str, sizes: &HashMap<&str, u64>| {
        let names = text.split('&').skip(1).filter_map(|rest| Some(rest.split_once(';')?.0));
        names.filter_map(|name| sizes.get(name)).fold(0, |sum: u64, &size| sum.saturating_add(size))
    };
    // One round for each level that the parser allows.
    let sizes = (0..10).fold(HashMap::new(), |sizes, _| {
        values.iter().map(|(&name, value)| (name, added(value, &sizes).saturating_add(value.len() as u64))).collect()
    });
    added(text, &sizes)
}
