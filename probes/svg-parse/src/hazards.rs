//! Scripts and outside resources in an image.

use donegate_probe::{Finding, text};
use roxmltree::{Document, Node};

use crate::at;

const QUOTES: [char; 2] = ['"', '\''];

pub fn scripts(document: &Document<'_>) -> Finding {
    first(document, "no_scripts", "no script", script_in)
}

pub fn external(document: &Document<'_>) -> Finding {
    first(document, "no_external", "nothing loaded from outside", loaded_by)
}

fn script_in(node: Node<'_, '_>) -> Option<String> {
    let name = node.tag_name().name().to_ascii_lowercase();
    if matches!(name.as_str(), "script" | "handler" | "iframe" | "object" | "embed") {
        return Some(format!("<{name}>"));
    }
    let attribute = node.attributes().find(|attribute| runs_script(attribute.name(), attribute.value()))?;
    Some(format!("{}=\"{}\"", attribute.name(), text::excerpt(attribute.value(), 60)))
}

fn runs_script(attribute: &str, value: &str) -> bool {
    let is_handler = |name: &str| name.to_ascii_lowercase().starts_with("on");
    let sets_handler = attribute == "attributeName" && is_handler(value);
    let takes_url = ["href", "src", "action", "formaction", "to", "from", "by", "values"].contains(&attribute);
    // Browsers drop tabs and line breaks from a URL before they read its scheme.
    let runs = |url: &str| url.replace(|c: char| c <= ' ', "").to_ascii_lowercase().starts_with("javascript:");
    is_handler(attribute) || sets_handler || takes_url && value.split(';').any(runs)
}

fn loaded_by(node: Node<'_, '_>) -> Option<String> {
    if let Some(instruction) = node.pi() {
        return (instruction.target == "xml-stylesheet").then(|| "<?xml-stylesheet?>".into());
    }
    if node.is_text() && node.parent()?.tag_name().name() == "style" {
        return loaded_by_css(node.text()?);
    }
    node.attributes().find_map(|attribute| match attribute.name() {
        // A link loads nothing until it is followed.
        "href" if node.tag_name().name() == "a" => None,
        "href" | "src" | "srcset" | "poster" | "data" => {
            is_external(attribute.value()).then(|| text::excerpt(attribute.value(), 100))
        }
        _ => loaded_by_css(attribute.value()),
    })
}

fn first(
    document: &Document<'_>,
    name: &str,
    expected: &str,
    hazard: impl Fn(Node<'_, '_>) -> Option<String>,
) -> Finding {
    let found = document.descendants().find_map(|node| Some(at(Finding::fail(name, expected, hazard(node)?), node)));
    found.unwrap_or_else(|| Finding::pass(name, expected))
}

fn loaded_by_css(css: &str) -> Option<String> {
    if !css.contains(['(', '@']) {
        return None;
    }
    let start = first_load(&css.to_ascii_lowercase())?;
    Some(text::excerpt(css[start..].split(';').next()?, 100))
}

/// Where CSS, in lower case, first loads something from outside.
fn first_load(css: &str) -> Option<usize> {
    // For each open bracket, whether a string directly inside it is a URL.
    let mut takes_url: Vec<bool> = Vec::new();
    let mut in_namespace = false;
    let mut start = 0;
    while let Some(token) = first_token(&css[start..]) {
        let before = &css[..start];
        let mut url = None;
        match token {
            "@" if css[start..].starts_with("@import") => return Some(start),
            "@" => in_namespace = css[start..].starts_with("@namespace"),
            ";" | "{" | "}" => in_namespace = false,
            "(" => takes_url.push(before.ends_with("url") || before.ends_with("image-set")),
            ")" => {
                takes_url.pop();
            }
            _ if token.starts_with(QUOTES) && takes_url.last() == Some(&true) => url = Some(token),
            _ => url = token.strip_prefix("url(").map(|target| target.trim_end_matches(')')),
        }
        if !in_namespace && url.is_some_and(is_external) {
            return Some(start);
        }
        start += token.len();
    }
    None
}

/// A comment, a string, a `url()` without quotes, an escape, or else one character.
fn first_token(css: &str) -> Option<&str> {
    let first = css.chars().next()?;
    let length = if let Some(comment) = css.strip_prefix("/*") {
        comment.find("*/").map_or(css.len(), |end| end + "/**/".len())
    } else if QUOTES.contains(&first) {
        length_through(css, &[first, '\n'])
    } else if css.strip_prefix("url(").is_some_and(|target| !target.trim_start().starts_with(QUOTES)) {
        length_through(css, &[')'])
    } else if first == '\\' {
        css.chars().take(2).map(char::len_utf8).sum()
    } else {
        first.len_utf8()
    };
    Some(&css[..length])
}

/// From the first character through the next of `ends` that is not escaped, or all that there is.
fn length_through(css: &str, ends: &[char]) -> usize {
    let mut is_escaped = false;
    for (index, character) in css.char_indices().skip(1) {
        if !is_escaped && ends.contains(&character) {
            return index + character.len_utf8();
        }
        is_escaped = !is_escaped && character == '\\';
    }
    css.len()
}

fn is_external(url: &str) -> bool {
    let url = url.trim_matches([' ', '\t', '\n', '"', '\'']);
    !(url.is_empty() || url.starts_with('#') || url.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:")))
}
