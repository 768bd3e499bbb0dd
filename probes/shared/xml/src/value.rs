//! A document as a JSON value: `<a n="1"><b>x</b></a>` is `{"a": {"@n": "1", "b": "x"}}`.
//! Repeated elements make a list, and text beside them is `#text`.

use std::collections::{BTreeMap, BTreeSet};

use donegate_probe::Typing;
use roxmltree::{Attribute, Document, Node};
use serde_json::{Map, Value};

/// The key for each name in a document. That is its local name, unless two namespaces share it.
pub struct Names(BTreeMap<String, Spaces>);

/// The namespaces that a local name occurs in, each with its prefix.
#[derive(Default)]
struct Spaces {
    prefixes: BTreeMap<String, Option<String>>,
    /// The first one with no prefix, which keeps the plain name.
    plain: Option<String>,
}

struct Name<'a> {
    /// With an `@` for an attribute.
    local: String,
    space: &'a str,
}

impl Names {
    pub fn of(document: &Document<'_>) -> Self {
        let mut names: BTreeMap<String, Spaces> = BTreeMap::new();
        for element in document.descendants().filter(Node::is_element) {
            for Name { local, space } in element.attributes().map(Name::of_attribute).chain([Name::of(element)]) {
                let is_default = !local.starts_with('@') && element.default_namespace() == Some(space);
                let spaces = names.entry(local).or_default();
                if !spaces.prefixes.contains_key(space) {
                    let prefix = element.lookup_prefix(space).filter(|_| !is_default);
                    if spaces.plain.is_none() && prefix.is_none() {
                        spaces.plain = Some(space.into());
                    }
                    spaces.prefixes.insert(space.into(), prefix.map(Into::into));
                }
            }
        }
        Self(names)
    }

    /// With the prefixed name for each key that needs none, and the plain name for keys that all need one.
    pub fn typing(&self) -> Typing {
        let mut aliases = BTreeMap::new();
        for (local, spaces) in self.0.iter().filter(|(_, spaces)| spaces.plain.is_none()) {
            let prefixed = spaces.prefixes.values().flatten().map(|prefix| qualified(&format!("{prefix}:"), local));
            if spaces.prefixes.len() == 1 {
                aliases.extend(prefixed.map(|name| (name, vec![local.clone()])));
            } else {
                aliases.insert(local.clone(), Vec::from_iter(BTreeSet::from_iter(prefixed)));
            }
        }
        Typing::Xml(aliases)
    }

    pub fn value(&self, document: &Document<'_>) -> Value {
        let root = document.root_element();
        Map::from_iter([(self.key(Name::of(root)), self.element_value(root))]).into()
    }

    /// The byte offset of the element at these steps into the value.
    pub fn locate(&self, document: &Document<'_>, steps: &[String]) -> Option<usize> {
        let mut found = vec![document.root()];
        for step in steps.iter().take_while(|step| !step.starts_with(['@', '#'])) {
            let is_named = |child: &Node<'_, '_>| child.is_element() && self.key(Name::of(*child)) == *step;
            found = match step.parse::<usize>() {
                Ok(index) => vec![*found.get(index)?],
                Err(_) => found.first()?.children().filter(is_named).collect(),
            };
        }
        Some(found.first()?.range().start)
    }

    fn key(&self, Name { local, space }: Name<'_>) -> String {
        let spaces = &self.0[&local];
        if spaces.prefixes.len() == 1 || spaces.plain.as_deref() == Some(space) {
            return local;
        }
        match &spaces.prefixes[space] {
            Some(prefix) => qualified(&format!("{prefix}:"), &local),
            None => qualified(&format!("{{{space}}}"), &local),
        }
    }

    fn element_value(&self, element: Node<'_, '_>) -> Value {
        let attributes = element.attributes().map(|each| (self.key(Name::of_attribute(each)), each.value().into()));
        let mut table: Map<_, _> = attributes.collect();
        for child in element.children().filter(Node::is_element) {
            let (key, value) = (self.key(Name::of(child)), self.element_value(child));
            match table.get_mut(&key) {
                Some(Value::Array(siblings)) => siblings.push(value),
                Some(first) => *first = Value::Array(vec![first.take(), value]),
                None => {
                    table.insert(key, value);
                }
            }
        }
        let text: String = element.children().filter(Node::is_text).filter_map(|child| child.text()).collect();
        if table.is_empty() {
            return text.trim().into();
        }
        if !text.trim().is_empty() {
            table.insert("#text".into(), text.trim().into());
        }
        table.into()
    }
}

impl<'a> Name<'a> {
    fn of(element: Node<'a, '_>) -> Self {
        let name = element.tag_name();
        Self { local: name.name().into(), space: name.namespace().unwrap_or_default() }
    }

    fn of_attribute(attribute: Attribute<'a, '_>) -> Self {
        Self { local: format!("@{}", attribute.name()), space: attribute.namespace().unwrap_or_default() }
    }
}

fn qualified(qualifier: &str, local: &str) -> String {
    match local.strip_prefix('@') {
        Some(attribute) => format!("@{qualifier}{attribute}"),
        None => format!("{qualifier}{local}"),
    }
}
