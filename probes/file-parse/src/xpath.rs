//! The `xpath` option.

use std::collections::{BTreeMap, BTreeSet};

use donegate_probe::{Error, Finding, Matcher, Result, Typing, options::XPath, text};
use regex::Regex;
use serde_json::{Number, Value};
use uppsala::{Document, NodeId, Parser, XPathEvaluator, XPathValue};

pub fn check(text: &str, rules: &BTreeMap<XPath, Matcher>) -> Result<Vec<Finding>> {
    if rules.is_empty() {
        return Ok(Vec::new());
    }
    // It is well-formed, and within our bounds on depth and entities.
    let parser = Parser::new().with_max_depth(1024).with_max_entity_expansion(64 << 20);
    let mut document =
        parser.parse(text).map_err(|error| Error::Unavailable(format!("XPath cannot read it: {error}")))?;
    let prefixes = simplify_names(&mut document);
    document.prepare_xpath();
    // Fuel bounds the work.
    let mut evaluator = XPathEvaluator::new().with_max_node_visits(usize::MAX);
    for (prefix, space) in &prefixes {
        evaluator.add_namespace(prefix, space.as_deref().unwrap_or_default());
    }

    let mut findings = Vec::new();
    for (path, matcher) in rules {
        // The evaluator would take it to match nothing.
        let unusable = prefixes_in(path).into_iter().find_map(|prefix| match prefixes.get(prefix) {
            None if prefix != "xml" => Some(format!("no prefix `{prefix}` in the document")),
            Some(None) => Some(format!("`{prefix}` is not the one name of one namespace; use local-name()")),
            _ => None,
        });
        if let Some(why) = unusable {
            findings.push(Finding::fail(&**path, matcher.to_string(), why));
            continue;
        }
        let value = evaluator.evaluate(&document, document.root(), path);
        findings.push(match value.map_err(|error| Error::Invalid(format!("{path} is no XPath 1.0: {error}")))? {
            XPathValue::NodeSet(nodes) => check_nodes(path, matcher, &document, &nodes),
            XPathValue::Boolean(flag) => matcher.check(path, &flag.into()),
            XPathValue::String(text) => matcher.check_text(path, &text),
            XPathValue::Number(number) => match Number::from_f64(number) {
                Some(_) if number.fract() == 0.0 && number.abs() < 1e15 => matcher.check(path, &(number as i64).into()),
                Some(number) => matcher.check(path, &number.into()),
                None => Finding::fail(&**path, matcher.to_string(), number.to_string()),
            },
        });
    }
    Ok(findings)
}

fn check_nodes(path: &str, matcher: &Matcher, document: &Document<'_>, nodes: &[NodeId]) -> Finding {
    let value = |node| Value::from(XPathValue::NodeSet(vec![node]).to_string_value(document).trim());
    match nodes.iter().find(|&&node| !matcher.matches_as(&value(node), &Typing::Text)) {
        Some(&miss) => matcher.check_as(path, &value(miss), &Typing::Text).at(
            "",
            document.node_line(miss),
            document.node_column(miss),
        ),
        None if nodes.is_empty() => matcher.check_optional(path, None),
        None => Finding::new(path, true, matcher.to_string(), text::count(nodes.len(), "node")),
    }
}

/// Gives the namespace of each prefix, unless it would miss a name there. An element with no prefix
/// leaves its default namespace: in XPath 1.0, `//url` would otherwise find nothing in a sitemap.
fn simplify_names(document: &mut Document<'_>) -> BTreeMap<String, Option<String>> {
    let (mut prefixes, mut left) = (BTreeMap::new(), BTreeSet::new());
    for node in document.descendants(document.root()) {
        let Some(element) = document.element_mut(node) else { continue };
        for (prefix, space) in element.namespace_declarations.iter().filter(|(prefix, _)| !prefix.is_empty()) {
            prefixes
                .entry(prefix.to_string())
                .or_insert_with(|| Some(space.to_string()))
                .take_if(|first| first != space);
        }
        if element.name.prefix.is_none() {
            left.extend(element.name.namespace_uri.take());
        }
    }
    for space in prefixes.values_mut() {
        space.take_if(|space| left.contains(space.as_str()));
    }
    prefixes
}

fn prefixes_in(path: &str) -> BTreeSet<&str> {
    let names = Regex::new(r#"'[^']*'|"[^"]*"|[\w.-]+::|([\w.-]+):"#).expect("a valid regex");
    names.captures_iter(path).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}
