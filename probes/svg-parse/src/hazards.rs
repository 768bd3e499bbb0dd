//! Scripts and outside resources in an image.

use donegate_probe::{Finding, text};
use roxmltree::{Document, Node};

use crate::at;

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
    let lower = css.to_ascii_lowercase();
    let start = lower.find("@import").or_else(|| {
        let names_namespace =
            |start: usize| lower[..start].rsplit([';', '}']).next().is_some_and(|rule| rule.contains("@namespace"));
        let target = |start: usize| lower[start + 4..].split(')').next().unwrap_or_default();
        lower
            .match_indices("url(")
            .map(|(start, _)| start)
            .find(|&start| is_external(target(start)) && !names_namespace(start))
    })?;
    Some(text::excerpt(css[start..].split(';').next()?, 100))
}

fn is_external(url: &str) -> bool {
    let url = url.trim_matches([' ', '\t', '\n', '"', '\'']);
    !(url.is_empty() || url.starts_with('#') || url.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:")))
}
